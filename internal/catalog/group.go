package catalog

import (
	"errors"
	"fmt"
	"slices"

	"simrun/internal/config"
	"simrun/internal/experiment"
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
	span     int
	byDomain bool
}

var (
	groupNames = config.Names("all", "node", "domain", "rail")
	groupRanks = config.ListsOf(config.Integers(0, patterns.MaxRanks-1))
	// A list of ranks is one value but a list of names is an axis, so the key's one
	// value is a list of choices.
	groupChoices = config.Type[[]groupChoice]{
		Name: "group", Lists: 1, Parse: parseGroupChoices,
		Cell: func(choices []groupChoice) table.Cell { return table.Label(choices[0].label) },
	}
	stepGroupKey = newKey("pattern.step.*.group", groupChoices, `"all"`,
		"Who runs the step together: `\"all\"`, each `\"node\"`, each NVLink `\"domain\"`, each `\"rail\"` (the GPUs at one place in their nodes), "+
			"each set of `{ size = 4, stride = 8 }`, which `within = \"domain\"` or `\"node\"` keeps inside those, or one list of ranks. "+
			"A step inside another has that one's by default. For `send` and `receive`, the default is each rank by itself.").Only(whenSequence)
)

func parseGroupChoices(v config.Value) ([]groupChoice, error) {
	items := []config.Value{v}
	if v.Form == config.ListForm && len(v.Items) > 0 && !slices.ContainsFunc(v.Items, func(item config.Value) bool { return item.Form != config.TextForm }) {
		items = v.Items
	}
	choices := make([]groupChoice, len(items))
	for i, item := range items {
		var err error
		switch {
		case item.Form == config.TextForm:
			choices[i], err = parseNamedGroups(item)
		case item.Form == config.TableForm && !config.IsRange(item):
			choices[i], err = parseStridedGroups(item)
		case item.Form >= config.ListForm:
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

func parseNamedGroups(v config.Value) (groupChoice, error) {
	name, err := groupNames.Parse(v)
	if err != nil {
		return groupChoice{}, fmt.Errorf("%w, or a table such as { size = 4, stride = 8 }, or a list of ranks", err)
	}
	return groupChoice{label: name, byDomain: name == "domain", groups: func(t *topology.Topology) sequence.Groups {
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
		return ranksInDomain(t)
	}
	return 0
}

// ranksInDomain is 0 unless the ranks fill one domain after another, each but the last as far.
func ranksInDomain(t *topology.Topology) int {
	if t.Packed() {
		return t.DomainSize()
	}
	l := patterns.LayoutOf(t, patterns.Range(0, 1, t.Ranks()))
	for i, ranks := range l.ByDomain {
		if slices.ContainsFunc(ranks, func(rank int32) bool { return int(rank)/l.PerDomain != i }) {
			return 0
		}
	}
	return l.PerDomain
}

func parseStridedGroups(v config.Value) (groupChoice, error) {
	size, stride, within := 0, 1, ""
	for _, f := range v.Fields {
		var err error
		switch f.Name {
		case "size":
			size, err = counts.Parse(f.Value)
		case "stride":
			stride, err = counts.Parse(f.Value)
		case "within":
			within, err = config.Names("node", "domain").Parse(f.Value)
		default:
			return groupChoice{}, fmt.Errorf("a group has no %q; write size, stride or within", f.Name)
		}
		if err != nil {
			return groupChoice{}, fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	choice := groupChoice{label: fmt.Sprintf("stride %d", stride), byDomain: within == "domain", groups: func(t *topology.Topology) sequence.Groups {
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

func parseListedGroup(v config.Value) (groupChoice, error) {
	ranks, err := groupRanks.Parse(v)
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
	return groupChoice{label: groupRanks.Cell(ranks).String(), groups: func(*topology.Topology) sequence.Groups { return only }, highest: sorted[len(sorted)-1]}, nil
}

// readStepGroups returns who runs a step. Outer is nil, or the groups of the step that holds it.
func readStepGroups(r *Reader, p *experiment.Point, isTransfer bool, outer *sequence.Groups) sequence.Groups {
	switch {
	case stepGroupKey.IsSet(r):
	case isTransfer:
		return sequence.Strided(1, 1)
	case outer != nil:
		return *outer
	}
	choice := config.Choose(r, stepGroupKey.KeyInfo, stepGroupKey.Get(r), func(c groupChoice) string { return c.label })
	if choice.byDomain && ranksIn("domain", p.Topology) == 0 {
		stepGroupKey.Refuse(r, `this placement does not give each NVLink domain an equal run of ranks; list placement.nodes domain by domain, or write "node"`)
	}
	if choice.highest >= p.Ranks {
		stepGroupKey.Refuse(r, fmt.Sprintf("rank %d is not among a point's %d ranks; write ranks up to %d, or start the sweep higher",
			choice.highest, p.Ranks, p.Ranks-1))
		return sequence.Groups{}
	}
	groups := choice.groups(p.Topology)
	if choice.span > 0 && choice.span <= p.Topology.DomainSize() && slices.ContainsFunc(r.shapesOf(p, groups), func(c groupClass) bool { return c.Domains > 1 }) {
		r.Note(`%s: some groups of %s cross from one NVLink domain of %d GPUs to the next; add within = "domain" to keep them inside`,
			table.Printable(r.Scoped(stepGroupKey.Name)), choice.label, p.Topology.DomainSize())
	}
	return groups
}

// readStepOnly refuses a number that names no group, since no rank would run that part.
func readStepOnly(r *Reader, p *experiment.Point, groups sequence.Groups) []int {
	numbers, given := stepOnlyKey.Lookup(r)
	if !given || r.Failed() {
		return numbers
	}
	count := 0
	for range groups.All(p.Ranks) {
		count++
	}
	switch {
	case groups == sequence.Groups{} && !stepGroupKey.IsSet(r):
		stepOnlyKey.Refuse(r, `this picks among the step's groups, and all ranks are one group; add group = { size = 1 } to pick ranks, or group = "node" to pick nodes`)
	case slices.ContainsFunc(numbers, func(n int) bool { return n < -count || n >= count }):
		stepOnlyKey.Refuse(r, fmt.Sprintf("on %d ranks the step's last group is number %d; write numbers from %d to %[2]d, or start the sweep higher", p.Ranks, count-1, -count))
	}
	return numbers
}

// A groupClass is the groups of a step that have one shape.
type groupClass struct {
	patterns.Shape
	count int
}

// shapesOf goes through the groups once for all the steps that have them.
func (r *Reader) shapesOf(p *experiment.Point, groups sequence.Groups) []groupClass {
	classes := r.shapes[groups]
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
	if r.shapes == nil {
		r.shapes = map[sequence.Groups][]groupClass{}
	}
	r.shapes[groups] = classes
	return classes
}
