package scenario

import (
	"fmt"
	"maps"
	"slices"

	"simrun/internal/input"
	"simrun/patterns"
	"simrun/patterns/sequence"
	"simrun/sim"
)

const whenSequence = `with kind = "sequence"`

var (
	repeatKey = newKey("pattern.repeat", integers(1, 1_000_000), "1", "How many times the sequence runs or, in a step, that step.").
			only(whenSequence + ", and not to a `wait` step")
	stepKindKey = newKey("pattern.step.*.kind", texts, `("compute")`,
		"`compute`, `wait`, or a collective or point-to-point kind, whose keys the step then takes.").only(whenSequence)
	stepTimeKey = newKey("pattern.step.*.time", times, `"1ms"`, "How long the GPU computes.").
			only(`to a step with kind = "compute"`)
	stepBackgroundKey = newKey("pattern.step.*.background", flags, "false", "Whether a rank goes on to the next step without waiting for this one.").
				only(whenSequence + ", and not to a `wait` step")
	stepAfterKey = newKey("pattern.step.*.after", listsOf(texts), "(none; for a `wait` step, all)",
		"Earlier background steps, by name, that a rank finishes before it begins this one.").only(whenSequence)
)

func init() { kinds.add("sequence", readSequence) }

// A sequenceStep is a step whose machines are yet to be made.
type sequenceStep struct {
	sequence.Step
	name string
	// workloads has one for each size of the step's groups.
	workloads map[int]Workload
}

func readSequence(r *reader, p *Point) Workload {
	const secondsForStep = 200e-9
	readSize(r, p)
	repeat := repeatKey.get(r)
	w := Workload{Name: "sequence"}
	var steps []sequenceStep
	var foreground, runs float64
	r.steps(func(name string) {
		step, cost := readSequenceStep(r, p, name, steps)
		steps = append(steps, step)
		times := float64(repeat) * float64(max(step.Repeat, 1))
		runs += times * float64(p.Ranks)
		w.Messages, w.Seconds, w.Bytes = w.Messages+times*cost.Messages, w.Seconds+times*cost.Seconds, w.Bytes+cost.Bytes+float64(p.Ranks)
		if w.Random = w.Random || cost.Random; step.Background {
			w.InFlight += cost.InFlight
		} else {
			foreground = max(foreground, cost.InFlight)
		}
	})
	switch {
	case len(steps) == 0:
		kinds.refuse(r, `a sequence needs steps; write a [[pattern.step]] table for each, with its kind`)
	case runs > MaxMessages:
		repeatKey.refuse(r, fmt.Sprintf("the ranks would take %.2g steps, past the limit of %.0g in a point; repeat them less often", runs, MaxMessages))
	}
	w.InFlight, w.Seconds = w.InFlight+foreground, w.Seconds+runs*secondsForStep
	w.Start = func(seed sim.Seed) (Instance, error) { return startSequence(steps, repeat, seed) }
	return w
}

// readSequenceStep returns a step, and what it costs to run once on all its groups.
func readSequenceStep(r *reader, p *Point, name string, earlier []sequenceStep) (step sequenceStep, cost Workload) {
	kind := pick(r, stepKindKey, append([]string{"compute", "wait"}, slices.Sorted(maps.Keys(operationReaders))...)...)
	step.name, step.Groups, step.After = name, readStepGroups(r, p), readStepAfter(r, earlier, kind == "wait")
	if kind == "wait" {
		return step, cost
	}
	step.Repeat, step.Background = repeatKey.get(r), stepBackgroundKey.get(r)
	if kind == "compute" {
		step.Time = stepTimeKey.get(r)
		return step, cost
	}
	step.workloads = map[int]Workload{}
	for _, class := range p.shapesOf(step.Groups) {
		w, groups := operationReaders[kind](r, p, class.Shape), float64(class.count)
		step.workloads[class.Ranks] = w
		cost.Messages, cost.InFlight = cost.Messages+groups*w.Messages, cost.InFlight+groups*w.InFlight
		cost.Seconds, cost.Bytes, cost.Random = cost.Seconds+groups*w.Seconds, cost.Bytes+groups*w.Bytes, cost.Random || w.Random
	}
	return step, cost
}

func readStepAfter(r *reader, earlier []sequenceStep, usuallyAll bool) (after []int) {
	names, given := stepAfterKey.lookup(r)
	for _, name := range names {
		i := slices.IndexFunc(earlier, func(s sequenceStep) bool { return s.name == name })
		if i >= 0 {
			after = append(after, i)
			continue
		}
		advice := "leave this out"
		if len(earlier) > 0 {
			advice = "write " + input.Either(r.given.steps[:len(earlier)])
		}
		stepAfterKey.refuse(r, fmt.Sprintf("no earlier step is named %q; %s", name, advice))
	}
	for i := 0; usuallyAll && !given && i < len(earlier); i++ {
		if earlier[i].Background {
			after = append(after, i)
		}
	}
	return after
}

func startSequence(planned []sequenceStep, repeat int, seed sim.Seed) (Instance, error) {
	steps := make([]sequence.Step, len(planned))
	for i, step := range planned {
		if steps[i] = step.Step; step.workloads == nil {
			continue
		}
		machines := map[int]patterns.Machine{}
		for _, members := range slices.Sorted(maps.Keys(step.workloads)) {
			instance, err := step.workloads[members].Start(seed)
			if err != nil {
				return Instance{}, err
			}
			machines[members] = instance.Machine
		}
		steps[i].Machine = func(members int) patterns.Machine { return machines[members] }
	}
	return Instance{Machine: sequence.New(steps, repeat)}, nil
}
