package explain

import (
	"fmt"
	"strings"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/output"
	"simrun/internal/table"
)

// Selection returns the flags that narrow a scenario to one of its points.
func Selection(s *experiment.Scenario, p *experiment.Point) string {
	var flags []string
	add := func(key, value string) {
		flag := table.Printable(key + "=" + value)
		if strings.ContainsFunc(flag, func(r rune) bool { return strings.ContainsRune(" !\"#$&'()*;<>?[\\]`{|}~", r) }) {
			flag = output.ShellQuote(flag)
		}
		flags = append(flags, "--set "+flag)
	}
	for _, axis := range p.Axes {
		if axis.Name == config.JobAxis {
			axis.Name = "sweep.jobs"
		}
		switch axis.Unit {
		case table.Empty:
		case table.Text:
			value := axis.Text
			if strings.HasPrefix(value, "[") {
				value = strings.ReplaceAll(value, " ", ",")
			}
			add(axis.Name, value)
		case table.Number:
			add(axis.Name, axis.Exact())
		default:
			add(axis.Name, strings.ReplaceAll(axis.String(), " ", ""))
		}
	}
	if p.File != "" {
		add("pattern.file", p.File)
	}
	for _, other := range s.Points {
		if other.Ranks == p.Ranks || !p.Swept {
			continue
		}
		if p.Ranks == p.Nodes*p.Cluster.GPUsPerNode {
			add("sweep.nnodes", fmt.Sprint(p.Nodes))
		} else {
			add("sweep.ranks", fmt.Sprint(p.Ranks))
		}
		break
	}
	return strings.Join(flags, " ")
}
