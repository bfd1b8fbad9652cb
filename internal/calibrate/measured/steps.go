package measured

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"simrun/internal/catalog"
	"simrun/internal/table"
	"simrun/sim"
)

const (
	stepTime = "step_s"
	// MaxSteps bounds the rows of a table.
	MaxSteps = 100_000
)

// stepMarks are columns of which a table of steps has at least two, and one of collectives none.
var stepMarks = []string{stepTime, "global_batch", "micro_batch", "seq", "hidden", "layers", "tp", "pp"}

var stepColumns = catalog.StepColumns()

// A Step is one training run.
type Step struct {
	catalog.Step
	// Seconds and PeakBytes are zero if they were not measured.
	Seconds, PeakBytes float64
	// Ran and OutOfMemory are both false if the table does not say how the run ended.
	Ran, OutOfMemory bool
	// Fields has the row as it was written.
	Fields []table.Field
}

func (c *collector) addStep(r *csvRecord) error {
	number := func(column string) float64 {
		if r.text(column) == "" {
			return 0
		}
		x := r.number(column, "", 0)
		if !(x >= 0 && x < 1e9) {
			r.err = cmp.Or(r.err, fmt.Errorf("%s: %.40q is not from 0 to a billion", column, r.text(column)))
		}
		return x
	}
	whole := func(column string) int {
		if r.text(column) == "" {
			return 0
		}
		return r.whole(column, "", 0)
	}
	s := Step{Seconds: number(stepTime), PeakBytes: number("peak_mem_gib") * float64(sim.GiB), Step: catalog.Step{
		Label: fmt.Sprint("line ", r.line), Settings: map[string]string{}, Model: r.text("model"), GPU: r.text("gpu"),
		GPUs: whole("gpus"), Nodes: cmp.Or(whole("nodes"), c.Nodes), GPUsPerNode: cmp.Or(whole("gpus_per_node"), c.GPUsPerNode), NICs: whole("nics_per_node"),
		Memory: number("gpu_mem_gb"), NICRate: number("nic_gbps"), NodeRate: number("node_gbps"),
	}}
	oom, err := strconv.ParseBool(cmp.Or(strings.TrimSuffix(r.text("oom"), ".0"), "false"))
	if err != nil {
		r.err = cmp.Or(r.err, fmt.Errorf("oom: %.40q is not a flag; write 1 or true for a run that ran out of memory, and else 0 or false", r.text("oom")))
	}
	s.OutOfMemory, s.Ran = oom, !oom && (s.Seconds > 0 || r.text("oom") != "")
	for column := range stepColumns {
		if text := r.text(column); text != "" {
			s.Settings[column] = strings.TrimSuffix(text, ".0") // as a data frame writes a column that has blanks
		}
	}
	r.fillUnused(s.Settings)
	dp := whole("dp")
	product, open := s.degrees(dp)
	if len(open) == 0 {
		s.GPUs = cmp.Or(s.GPUs, product)
	}
	s.GPUs = cmp.Or(s.GPUs, s.Nodes*s.GPUsPerNode)
	// The search does not know dp, so it must settle the degrees that are open.
	if product > 0 && (len(open) == 1 || product == s.GPUs) {
		for _, column := range open {
			s.Settings[column] = strconv.Itoa(max(s.GPUs/product, 1))
		}
		product, open = s.degrees(dp)
	}
	switch {
	case r.err != nil:
		return r.err
	case s.GPUs == 0:
		return missing("gpus", "")
	case dp > 0 && len(open) > 0:
		return fmt.Errorf("dp = %d does not settle %s; give them values, or leave dp blank too", dp, strings.Join(open, " and "))
	case product != 0 && product != s.GPUs:
		return fmt.Errorf("tp x cp x pp x dp is %d, but gpus is %d; make them agree", product, s.GPUs)
	case r.text("nodes") != "" && s.Nodes*s.GPUsPerNode > 0 && s.GPUs > s.Nodes*s.GPUsPerNode:
		return fmt.Errorf("%d nodes of %d GPUs cannot hold gpus = %d; make them agree", s.Nodes, s.GPUsPerNode, s.GPUs)
	case s.Settings["hidden"]+s.Settings["preset"]+s.Model == "":
		return errors.New("the row has no model; give it the columns layers, hidden and heads, or a preset's name in a column named model")
	case s.Settings["seq"] == "" || s.Settings["global_batch"] == "":
		return errors.New("a step needs a value in each of the columns seq and global_batch")
	case len(c.Steps) == MaxSteps:
		return fmt.Errorf("the table passes the limit of %d steps", MaxSteps)
	}
	s.Fields = r.fields()
	c.Steps = append(c.Steps, s)
	return nil
}

// degrees multiplies dp by those of tp, cp and pp that the row gives, and lists those left to the search.
func (s *Step) degrees(dp int) (product int, open []string) {
	product = dp
	for _, column := range []string{"tp", "cp", "pp"} {
		if text := s.Settings[column]; text == "" || strings.EqualFold(text, "auto") {
			open = append(open, column)
		} else {
			degree, _ := strconv.Atoi(text) // if it is no number, its key says so
			product *= degree
		}
	}
	return product, open
}

// fillUnused sets to 1 the kinds of parallelism that have no column, if any other kind has one.
func (r *csvRecord) fillUnused(settings map[string]string) {
	kinds := []string{"tp", "cp", "pp", "ep", "virtual_stages"}
	listed := func(column string) bool { _, has := r.columns[columnName(column)]; return has }
	for _, column := range kinds {
		if !listed(column) && (listed("dp") || slices.ContainsFunc(kinds, listed)) {
			settings[column] = "1"
		}
	}
}

// fields keeps as a number each cell that would be written back unchanged.
func (r *csvRecord) fields() (fields []table.Field) {
	for _, name := range r.names {
		if columnName(name) == "" {
			continue
		}
		f, text := table.Field{Name: strings.TrimSpace(name)}, r.text(name)
		if x, err := strconv.ParseFloat(text, 64); err == nil && x >= 0 && x < 1e18 && table.Number.Of(x).Exact() == text {
			f.Cell = table.Number.Of(x)
		} else if text != "" {
			f.Cell = table.Label(text)
		}
		fields = append(fields, f)
	}
	return fields
}
