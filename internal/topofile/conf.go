package topofile

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	confKey     = regexp.MustCompile(`(?:^|\s)([A-Za-z_]+)\s*=`)
	confInclude = regexp.MustCompile(`(?i)^Include\s+(.+)`)
	confKeys    = []string{"switchname", "blockname", "ringname", "nodes", "switches", "linkspeed", "blocksizes"}
	// Only scontrol prints these. It may print any others too.
	printedKeys = []string{"level", "blockindex", "aggregatedblock", "ringindex"}
)

// readConf reads topology.conf, or what `scontrol show topology` prints.
func (r *reader) readConf(path, text string) ([]*Topology, error) {
	t := &Topology{}
	if err := r.addLines(t, []string{filepath.Clean(path)}, text); err != nil {
		return nil, err
	}
	if t.IsFlat() {
		return nil, errors.New("no line has a SwitchName, a BlockName or a RingName")
	}
	return []*Topology{t}, nil
}

// addLines reads the last of a chain of files that include one another.
func (r *reader) addLines(t *Topology, chain []string, text string) error {
	var whole strings.Builder
	for number, line := range strings.Split(text+"\n", "\n") {
		line, _, _ = strings.Cut(line, "#")
		line, continued := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`)
		whole.WriteString(line)
		if continued {
			continue
		}
		line = strings.TrimSpace(whole.String())
		whole.Reset()
		var err error
		if included := confInclude.FindStringSubmatch(line); included != nil {
			err = r.include(t, chain, strings.Trim(included[1], `"`))
		} else if line != "" {
			err = r.addLine(t, line)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", number+1, err)
		}
	}
	return nil
}

func (r *reader) include(t *Topology, chain []string, path string) error {
	const mostFiles = 4096
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(chain[len(chain)-1]), path)
	}
	r.files++
	switch {
	case slices.Contains(chain, path):
		return fmt.Errorf("%s includes itself, in a loop; remove one Include", path)
	case len(chain) == maxDepth || r.files > mostFiles:
		return fmt.Errorf("the includes pass the limit of %d levels or %d files; join some of the files", maxDepth, mostFiles)
	}
	return r.withText(path, func(text string) error { return r.addLines(t, append(chain, path), text) })
}

func (r *reader) addLine(t *Topology, line string) error {
	values, printed, err := parsePairs(line)
	nodes := values["nodes"]
	switch {
	case err != nil:
		return err
	case values["switchname"] != "":
		if printed && values["switches"] != "" { // scontrol repeats the nodes of all switches below
			nodes = ""
		}
		return r.add(&t.Switches, values["switchname"], nodes, values["switches"])
	case values["aggregatedblock"] != "":
		return nil
	case values["blockname"] != "":
		return r.add(&t.Blocks, values["blockname"], nodes, "")
	case values["ringname"] != "":
		return r.add(&t.Grids, values["ringname"], nodes, "")
	case values["blocksizes"] != "":
		return nil
	}
	return fmt.Errorf("%.60q has no SwitchName, BlockName or RingName; begin the line with one", line)
}

// parsePairs returns a line's values by their keys in lower case, and whether scontrol printed it.
func parsePairs(line string) (values map[string]string, printed bool, err error) {
	keys := confKey.FindAllStringSubmatchIndex(line, -1)
	if len(keys) == 0 || keys[0][0] != 0 {
		return nil, false, fmt.Errorf("%.60q does not begin with Key=value; write a line like SwitchName=s0 Nodes=n[0-3]", line)
	}
	values = map[string]string{}
	for i, at := range keys {
		name, end := line[at[2]:at[3]], len(line)
		if i+1 < len(keys) {
			end = keys[i+1][0]
		}
		key := strings.ToLower(name)
		if _, repeated := values[key]; repeated {
			return nil, false, fmt.Errorf("%.60s is there twice; give each switch or block its own line", name)
		}
		values[key] = strings.TrimSuffix(strings.Trim(line[at[1]:end], "\" \t"), "(null)")
		printed = printed || slices.Contains(printedKeys, key)
		if !slices.Contains(confKeys, key) {
			err = fmt.Errorf("%.60s is not a key of topology.conf; write SwitchName, BlockName, RingName, Nodes, Switches, LinkSpeed or BlockSizes", name)
		}
	}
	if printed {
		err = nil
	}
	return values, printed, err
}
