package scenario

import (
	"errors"
	"fmt"
	"slices"

	"simrun/internal/table"
	"simrun/patterns"
	"simrun/patterns/sequence"
)

// A groupChoice is one way to divide the ranks.
type groupChoice struct {
	label   string
	groups  func(gpusPerNode int) sequence.Groups
	highest int // of the ranks that it names
}

var (
	groupNames = names("all", "node", "rail")
	groupRanks = listsOf(integers(0, patterns.MaxRanks-1))
	// A list of ranks is one value but a list of names is an axis, so the key's one
	// value is a list of choices.
	groupChoices = valueType[[]groupChoice]{
		name: "group", lists: 1, parse: parseGroupChoices,
		cell: func(choices []groupChoice) table.Cell { return table.Label(choices[0].label) },
	}
	stepGroupKey = newKey("pattern.step.*.group", groupChoices, `"all"`,
		"Who runs the step together: `\"all\"`, each `\"node\"`, each `\"rail\"` (the GPUs at one place in their nodes), "+
			"each set of `{ size = 4, stride = 8 }`, or one list of ranks.").only(whenSequence)
)

func parseGroupChoices(v value) ([]groupChoice, error) {
	items := []value{v}
	if v.form == listForm && len(v.items) > 0 && !slices.ContainsFunc(v.items, func(item value) bool { return item.form != textForm }) {
		items = v.items
	}
	choices := make([]groupChoice, len(items))
	for i, item := range items {
		var err error
		switch {
		case item.form == textForm:
			choices[i], err = parseNamedGroups(item)
		case item.form == tableForm && !isRange(item):
			choices[i], err = parseStridedGroups(item)
		case item.form >= listForm:
			choices[i], err = parseListedGroup(item)
		default:
			err = fmt.Errorf("%.60s could be a size or a rank; write { size = %[1]s } or [%[1]s]", item)
		}
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(choices[:i], func(c groupChoice) bool { return c.label == choices[i].label }) {
			return nil, fmt.Errorf("the list has %s twice; leave one out", choices[i].label)
		}
	}
	return choices, nil
}

func parseNamedGroups(v value) (groupChoice, error) {
	name, err := groupNames.parse(v)
	if err != nil {
		return groupChoice{}, fmt.Errorf("%w, or a table such as { size = 4, stride = 8 }, or a list of ranks", err)
	}
	return groupChoice{label: name, groups: func(gpusPerNode int) sequence.Groups {
		switch name {
		case "node":
			return sequence.Strided(gpusPerNode, 1)
		case "rail":
			return sequence.Strided(0, gpusPerNode)
		}
		return sequence.Groups{}
	}}, nil
}

func parseStridedGroups(v value) (groupChoice, error) {
	size, stride := 0, 1
	for _, f := range v.fields {
		n, err := counts.parse(f.value)
		switch {
		case f.name != "size" && f.name != "stride":
			return groupChoice{}, fmt.Errorf("a group has no %q; write size, stride or both", f.name)
		case err != nil:
			return groupChoice{}, fmt.Errorf("%s: %w", f.name, err)
		case f.name == "size":
			size = n
		default:
			stride = n
		}
	}
	label := fmt.Sprintf("stride %d", stride)
	if size > 0 {
		label = fmt.Sprintf("size %d %s", size, label)
	}
	return groupChoice{label: label, groups: func(int) sequence.Groups { return sequence.Strided(size, stride) }}, nil
}

func parseListedGroup(v value) (groupChoice, error) {
	ranks, err := groupRanks.parse(v)
	if err != nil {
		return groupChoice{}, err
	}
	if len(ranks) == 0 {
		return groupChoice{}, errors.New("the list is empty; give it a rank")
	}
	sorted := slices.Sorted(slices.Values(ranks))
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			return groupChoice{}, fmt.Errorf("the list has rank %d twice; leave one out", sorted[i])
		}
	}
	only := sequence.Only(patterns.List(ranks...))
	return groupChoice{groupRanks.cell(ranks).String(), func(int) sequence.Groups { return only }, sorted[len(sorted)-1]}, nil
}

func readStepGroups(r *reader, p *Point) sequence.Groups {
	choices := stepGroupKey.get(r)
	choice := choices[0]
	if len(choices) > 1 {
		name := r.scoped(stepGroupKey.name)
		if r.find(name).isAxis {
			stepGroupKey.refuse(r, "a list of names is an axis already; write them beside the other groups, not in a list of their own")
			return sequence.Groups{}
		}
		choice = choices[r.branch(name, len(choices))]
		r.relabel(name, table.Label(choice.label))
	}
	if choice.highest >= p.Ranks {
		stepGroupKey.refuse(r, fmt.Sprintf("rank %d is not among a point's %d ranks; write ranks up to %d, or start the sweep higher",
			choice.highest, p.Ranks, p.Ranks-1))
		return sequence.Groups{}
	}
	return choice.groups(p.Cluster.GPUsPerNode)
}
