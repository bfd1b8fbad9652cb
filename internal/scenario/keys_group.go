package scenario

import (
	"errors"
	"fmt"
	"slices"

	"simrun/internal/table"
	"simrun/patterns"
	"simrun/patterns/sequence"
	"simrun/topology"
)

// A groupChoice is one way to divide the ranks.
type groupChoice struct {
	label   string
	groups  func(t *topology.Topology) sequence.Groups
	highest int // of the ranks that it names
	// span is how many ranks lie from the first of a strided group to its last.
	span int
}

var (
	groupNames = names("all", "node", "domain", "rail")
	groupRanks = listsOf(integers(0, patterns.MaxRanks-1))
	// A list of ranks is one value but a list of names is an axis, so the key's one
	// value is a list of choices.
	groupChoices = valueType[[]groupChoice]{
		name: "group", lists: 1, parse: parseGroupChoices,
		cell: func(choices []groupChoice) table.Cell { return table.Label(choices[0].label) },
	}
	stepGroupKey = newKey("pattern.step.*.group", groupChoices, `"all"`,
		"Who runs the step together: `\"all\"`, each `\"node\"`, each NVLink `\"domain\"`, each `\"rail\"` (the GPUs at one place in their nodes), "+
			"each set of `{ size = 4, stride = 8 }`, which `within = \"domain\"` or `\"node\"` keeps inside those, or one list of ranks.").only(whenSequence)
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
	return groupChoice{label: name, groups: func(t *topology.Topology) sequence.Groups {
		if name == "rail" {
			return sequence.Strided(0, t.Cluster.GPUsPerNode)
		}
		return sequence.Groups{}.Within(ranksIn(name, t))
	}}, nil
}

// ranksIn returns the ranks of a node or a domain, and 0 for any other name.
func ranksIn(part string, t *topology.Topology) int {
	switch part {
	case "node":
		return t.Cluster.GPUsPerNode
	case "domain":
		return t.DomainSize()
	}
	return 0
}

func parseStridedGroups(v value) (groupChoice, error) {
	size, stride, within := 0, 1, ""
	for _, f := range v.fields {
		var err error
		switch f.name {
		case "size":
			size, err = counts.parse(f.value)
		case "stride":
			stride, err = counts.parse(f.value)
		case "within":
			within, err = names("node", "domain").parse(f.value)
		default:
			return groupChoice{}, fmt.Errorf("a group has no %q; write size, stride or within", f.name)
		}
		if err != nil {
			return groupChoice{}, fmt.Errorf("%s: %w", f.name, err)
		}
	}
	choice := groupChoice{label: fmt.Sprintf("stride %d", stride), groups: func(t *topology.Topology) sequence.Groups {
		return sequence.Strided(size, stride).Within(ranksIn(within, t))
	}}
	if size > 0 {
		choice.label, choice.span = fmt.Sprintf("size %d %s", size, choice.label), (size-1)*stride+1
	}
	if within != "" {
		choice.label += " within " + within
	}
	return choice, nil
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
	return groupChoice{label: groupRanks.cell(ranks).String(), groups: func(*topology.Topology) sequence.Groups { return only }, highest: sorted[len(sorted)-1]}, nil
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
	groups := choice.groups(p.Topology)
	if choice.span > 0 && choice.span <= p.Topology.DomainSize() && slices.ContainsFunc(p.shapesOf(groups), func(c groupClass) bool { return c.Domains > 1 }) {
		p.notes = append(p.notes, fmt.Sprintf(`%s: some groups of %s cross from one NVLink domain of %d GPUs to the next; add within = "domain" to keep them inside`,
			table.Printable(r.scoped(stepGroupKey.name)), choice.label, p.Topology.DomainSize()))
	}
	return groups
}

// A groupClass is the groups of a step that have one shape.
type groupClass struct {
	patterns.Shape
	count int
}

// shapesOf goes through the groups once for all the steps that have them.
func (p *Point) shapesOf(groups sequence.Groups) []groupClass {
	classes := p.shapes[groups]
	if classes != nil {
		return classes
	}
	for g := range groups.All(p.Ranks) {
		shape := patterns.ShapeOf(p.Topology, g)
		i := slices.IndexFunc(classes, func(c groupClass) bool { return c.Shape == shape })
		if i < 0 {
			i, classes = len(classes), append(classes, groupClass{Shape: shape})
		}
		classes[i].count++
	}
	if p.shapes == nil {
		p.shapes = map[sequence.Groups][]groupClass{}
	}
	p.shapes[groups] = classes
	return classes
}
