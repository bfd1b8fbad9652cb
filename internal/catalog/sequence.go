package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/table"
	"simrun/patterns"
	"simrun/patterns/sequence"
	"simrun/sim"
)

const (
	whenSequence   = `with kind = "sequence"`
	mostNamedSteps = 100
)

var (
	repeatKey = newKey("pattern.repeat", config.Integers(1, 1_000_000), "1", "How many times the sequence runs or, in a step, that step.").
			Only(whenSequence + ", and not to a `wait` step")
	stepKindKey = newKey("pattern.step.*.kind", config.Texts, "(`\"sequence\"` if it has steps of its own, else `\"compute\"`)",
		"`compute`, `wait`, `send`, `receive`, `sequence`, or a collective or point-to-point kind, whose keys the step then takes.").Only(whenSequence)
	stepTimeKey = newKey("pattern.step.*.time", config.Times, `"1ms"`, "How long the GPU computes.").
			Only(`to a step with kind = "compute"`)
	stepBackgroundKey = newKey("pattern.step.*.background", config.Flags, "false", "Whether a rank goes on to the next step without waiting for this one.").
				Only(whenSequence + ", and not to a `wait` step")
	stepOnlyKey = newKey("pattern.step.*.only", config.ListsOf(config.Integers(-patterns.MaxRanks, patterns.MaxRanks-1)), "(all)",
		"The groups that run the step, by their numbers from 0, where -1 is the last. The others skip it.").Only(whenSequence)
	stepAfterKey = newKey("pattern.step.*.after", config.ListsOf(config.Texts), "(none; for a `wait` step, all)",
		"Earlier background steps of the same list, by name, that a rank finishes before it begins this one.").Only(whenSequence)
)

// A stepReader reads the steps of one point, and adds up what they cost.
type stepReader struct {
	*Reader
	point *experiment.Point
	cost  experiment.Workload
	// runs counts the steps that all ranks take, and foreground the most messages of one.
	runs, foreground float64
	named            int
	transfers        bool
}

func readSequence(r *Reader, p *experiment.Point) experiment.Workload {
	const secondsForStep = 200e-9
	s, repeat := &stepReader{Reader: r, point: p}, repeatKey.Get(r)
	steps := s.readSteps(float64(repeat), nil)
	switch {
	case len(steps) == 0:
		kindKey.Refuse(r, `a sequence needs steps; write a [[pattern.step]] table for each, with its kind`)
	case s.runs > MaxMessages:
		repeatKey.Refuse(r, fmt.Sprintf("the ranks would take %.2g steps, past the limit of %.0g in a point; repeat them less often", s.runs, MaxMessages))
	case s.transfers && !r.Failed():
		if err := sequence.New(steps, repeat).Prepare(p.Ranks); err != nil {
			kindKey.Refuse(r, err.Error()+"; give each send a receive with the same group and offset, as often")
		}
	}
	w := s.cost
	w.Kernels, w.InFlight, w.Seconds = true, w.InFlight+s.foreground, w.Seconds+s.runs*secondsForStep
	w.Start = func(context.Context, sim.Seed) (experiment.Instance, error) {
		run := sequence.New(steps, repeat)
		return experiment.Instance{Machine: run, Report: func(_ patterns.Result, sample *experiment.Sample) {
			for _, t := range run.Times() {
				names := stepColumns(t.Name)
				sample.Metrics = append(sample.Metrics,
					table.Field{Name: names[0], Cell: table.Seconds.Of(t.Total)}, table.Field{Name: names[1], Cell: table.Seconds.Of(t.Exposed)})
			}
		}}, nil
	}
	return w
}

// readSteps reads those within the present step, given how often that runs in all, and its groups.
func (s *stepReader) readSteps(times float64, outer *sequence.Groups) (steps []sequence.Step) {
	var names []string
	var background []int
	for name := range s.Steps() {
		step := s.readStep(times, outer, names, background)
		if !numbered(name) {
			step.Name, step.Title = s.reported(name), name
		}
		if step.Background {
			background = append(background, len(steps))
		}
		steps, names = append(steps, step), append(names, name)
	}
	return steps
}

// numbered reports whether a step was given no name.
func numbered(name string) bool { return strings.Trim(name, "0123456789-") == "" }

// reported returns the name of a step that gets columns of its own, or "".
func (s *stepReader) reported(name string) string {
	s.named++
	if s.named == mostNamedSteps+1 {
		s.Note("only the first %d named steps have their times in the table", mostNamedSteps)
	}
	if s.named > mostNamedSteps {
		return ""
	}
	s.cost.Columns = append(s.cost.Columns, stepColumns(name)...)
	return name
}

func stepColumns(name string) []string {
	return []string{"step." + name + "_s", "step." + name + ".exposed_s"}
}

func (s *stepReader) readStep(times float64, outer *sequence.Groups, earlier []string, background []int) (step sequence.Step) {
	kinds := append([]string{"compute", "wait", "send", "receive"}, s.catalog.operations...)
	if s.HasSteps() {
		kinds = []string{"sequence"}
	}
	kind, p := config.Pick(s, stepKindKey, kinds...), s.point
	step.Groups, step.After = readStepGroups(s.Reader, p, kind == "send" || kind == "receive", outer), readStepAfter(s.Reader, earlier)
	step.Only = readStepOnly(s.Reader, p, step.Groups)
	if kind == "wait" {
		if !stepAfterKey.IsSet(s) {
			step.After = slices.Clip(background)
		}
		return step
	}
	step.Repeat, step.Background = repeatKey.Get(s), stepBackgroundKey.Get(s)
	times *= float64(step.Repeat)
	s.runs += times * float64(p.Ranks)
	switch kind {
	case "compute":
		step.Time = stepTimeKey.Get(s)
	case "sequence":
		step.Steps = s.readSteps(times, &step.Groups)
	case "receive":
		step.Transfer, s.transfers = &sequence.Transfer{Receives: true, Offset: exchangeOffsetKey.Get(s)}, true
	case "send":
		step.Transfer, s.transfers = &sequence.Transfer{Offset: exchangeOffsetKey.Get(s), Size: readPayload(s.Reader, 8)}, true
		s.addCost(experiment.Workload{Messages: 1, InFlight: 1}, float64(p.Ranks), times, step.Background)
	default:
		step.Machine, step.Title = s.readOperation(s.catalog.patterns[kind], step, times), kind
	}
	return step
}

// readOperation reads a step for each shape that its groups have.
func (s *stepReader) readOperation(pattern Pattern, step sequence.Step, times float64) func(members int) patterns.Machine {
	starts, seed := map[int]func(context.Context, sim.Seed) (experiment.Instance, error){}, sim.NewSeed(s.point.Seed, 0)
	for _, class := range s.shapesOf(s.point, step.Groups) {
		w := pattern.Operation(s.Reader, s.point, class.Shape)
		starts[class.Ranks] = w.Start
		s.addCost(w, float64(class.count), times, step.Background)
	}
	return func(members int) patterns.Machine {
		instance, err := starts[members](context.Background(), seed)
		if err != nil {
			return failure{err}
		}
		return instance.Machine
	}
}

// A failure is a machine that ends the simulation.
type failure struct{ error }

func (f failure) React(c *patterns.Context, _ patterns.Wake) { c.Fail(f.error) }

func (s *stepReader) addCost(w experiment.Workload, groups, times float64, background bool) {
	c := &s.cost
	c.Messages, c.Seconds, c.Bytes = c.Messages+times*groups*w.Messages, c.Seconds+times*groups*w.Seconds, c.Bytes+groups*w.Bytes
	if background {
		c.InFlight += groups * w.InFlight
	} else {
		s.foreground = max(s.foreground, groups*w.InFlight)
	}
}

func readStepAfter(r *Reader, earlier []string) (after []int) {
	names, _ := stepAfterKey.Lookup(r)
	for _, name := range names {
		switch i := slices.Index(earlier, name); {
		case i >= 0:
			after = append(after, i)
		case len(earlier) > 0:
			stepAfterKey.Refuse(r, fmt.Sprintf("no earlier step is named %q; write %s", name, input.Either(earlier)))
		default:
			stepAfterKey.Refuse(r, fmt.Sprintf("no earlier step is named %q; leave this out", name))
		}
	}
	return after
}
