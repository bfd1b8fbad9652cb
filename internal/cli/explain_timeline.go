package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/output"
	"simrun/internal/report/explain"
	"simrun/internal/report/figure"
	"simrun/internal/report/timeline"
)

// timelineFiles are the timelines that explain is asked to write.
type timelineFiles struct {
	trace, gantt, rankList string

	ranks       []int
	folderAt    func(dir string, inputs ...string) output.Dir
	inputs      []string
	ganttFormat string
	survey      *timeline.Survey
}

func timelineFlags(cmd *cobra.Command) *timelineFiles {
	t := &timelineFiles{folderAt: outputFlag(cmd)}
	cmd.Flags().StringVar(&t.trace, "trace", "", "write the timeline to `FILE`, as JSON for ui.perfetto.dev")
	cmd.Flags().StringVar(&t.gantt, "gantt", "", "draw the timeline in `FILE`, which ends in .pdf, .png, .svg or .tex")
	cmd.Flags().StringVar(&t.rankList, "ranks", "", "limit the timeline to a `LIST` such as 0-7,64 (default: as many as fit)")
	return t
}

// prepare checks the flags before anything is simulated. It returns what must
// watch the first run, if anything.
func (t *timelineFiles) prepare(p *experiment.Point, inputs []string) (_ *timeline.Survey, err error) {
	switch {
	case t.trace+t.gantt == "" && t.rankList != "":
		return nil, input.Bad(errors.New("--ranks chooses the ranks of a timeline; add --trace FILE or --gantt FILE"))
	case t.trace+t.gantt == "":
		return nil, nil
	case slices.Contains([]string{".toml", ".goal", ".csv"}, filepath.Ext(t.trace)):
		return nil, input.Bad(fmt.Errorf("--trace would write JSON to %s; name a file such as trace.json", t.trace))
	}
	t.ganttFormat = figureFormat(t.gantt)
	if t.gantt != "" && t.ganttFormat == "" {
		return nil, input.Bad(fmt.Errorf("--gantt: end %s in .pdf, .png, .svg or .tex", t.gantt))
	}
	t.ranks, err = parseRanks(t.rankList, p.Ranks)
	if err != nil {
		return nil, input.Bad(fmt.Errorf("--ranks: %w", err))
	}
	t.inputs = inputs
	for _, path := range []string{t.trace, t.gantt} {
		if err := t.folderAt(filepath.Dir(path), inputs...).Check(filepath.Base(path)); err != nil && path != "" {
			return nil, err
		}
	}
	t.survey = timeline.NewSurvey(p.Ranks)
	return t.survey, nil
}

// parseRanks reads a list such as "0-7,64", and returns its ranks in order.
func parseRanks(list string, ranks int) (chosen []int, err error) {
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.Atoi(strings.TrimSpace(from))
		last, errLast := strconv.Atoi(strings.TrimSpace(to))
		switch {
		case cmp.Or(errFirst, errLast) != nil || first > last:
			return nil, fmt.Errorf("%.60q is not a rank or a range; write a list like 0-7,64", item)
		case last >= ranks:
			return nil, fmt.Errorf("there is no rank %d; write ranks from 0 to %d", last, ranks-1)
		}
		for rank := first; rank <= last; rank++ {
			chosen = append(chosen, rank)
		}
		slices.Sort(chosen)
		chosen = slices.Compact(chosen)
	}
	return chosen, nil
}

func (t *timelineFiles) write(cmd *cobra.Command, e *explain.Explanation, set int) error {
	p := e.Point
	one := func(path string, most timeline.Limit, encode func(*timeline.Timeline) ([]output.File, error)) error {
		if path == "" {
			return nil
		}
		ranks := t.ranks
		if ranks == nil {
			ranks = t.survey.Choose(e.Latest, most)
			if left := t.survey.LeftOut(ranks, most); left != "" {
				cmd.PrintErrf("simrun: %s has room for %s; --ranks chooses others\n", path, left)
			}
		}
		line := t.survey.Timeline(p.Topology, e.Critical, ranks, most)
		if _, _, err := p.Single(cmd.Context(), set, line.Watchers()); err != nil {
			return err
		}
		if line.Cut {
			cmd.PrintErrf("simrun: %s ends early, at its limit of %d events; choose fewer ranks or a smaller point\n", path, most.Events)
		}
		files, err := encode(line)
		if err != nil {
			return err
		}
		return t.folderAt(filepath.Dir(path), t.inputs...).Write(files...)
	}
	err := one(t.trace, timeline.PerfettoLimit, func(line *timeline.Timeline) ([]output.File, error) {
		var out bytes.Buffer
		err := line.WritePerfetto(&out, p.Workload.Name+": "+p.Label())
		return []output.File{{Name: filepath.Base(t.trace), Data: out.Bytes()}}, err
	})
	if err != nil {
		return err
	}
	return one(t.gantt, timeline.GanttLimit, func(line *timeline.Timeline) ([]output.File, error) {
		gantt := line.Gantt()
		gantt.Notes = slices.Insert(gantt.Notes, 0, e.Caption())
		files, err := figure.Files(gantt, fileStem(t.gantt), []string{t.ganttFormat}, func(text string) { cmd.PrintErrln("simrun:", text) })
		if err != nil {
			return nil, err
		}
		return namedAs(t.gantt, files[0], files[1]), nil
	})
}
