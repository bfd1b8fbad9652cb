package training

import "simrun/sim"

// An Axis is a kind of parallelism that takes GPUs of its own.
type Axis uint8

// The axes.
const (
	TensorAxis Axis = iota
	ContextAxis
	DataAxis
	PipelineAxis
)

func (a Axis) String() string { return [...]string{"tp", "cp", "dp", "pp"}[a] }

// An Order has each axis once. Ranks count along the first fastest.
type Order [4]Axis

// MegatronOrder keeps tensor parallelism nearest, and the pipeline's stages furthest apart.
var MegatronOrder = Order{TensorAxis, ContextAxis, DataAxis, PipelineAxis}

// A dimension divides the ranks into the groups on which some collectives run.
type dimension uint8

const (
	tensor dimension = iota
	contexts
	expert
	expertTensor
	// data has the ranks with the same weights, and expertData those with the same experts.
	data
	expertData
	// The groups of these are pairs: a rank with its counterpart in the next stage, in the stage
	// before, or at the other end of the pipeline.
	onward
	backward
	ends
	dimensions
)

// acrossStages reports whether the groups are those pairs.
func (d dimension) acrossStages() bool { return d >= onward }

func (d dimension) cause() Cause {
	return [...]Cause{TensorComm, ContextComm, ExpertComm, ExpertComm, DataComm, DataComm, PipelineComm, PipelineComm, DataComm}[d]
}

// A grid says where the ranks lie. Each has a stage, and a place among that stage's ranks.
type grid struct {
	stages, places int
	// below is the distance in ranks from one stage to the next.
	below int
	// A dimension within a stage counts along one or two runs of places.
	runs [onward][2]run
}

type run struct{ stride, size int }

func (j *Job) grid(l Layout) grid {
	g := grid{stages: l[PP], places: j.Ranks / l[PP]}
	sizes, stride := [...]int{l[TP], l[CP], j.DP(l)}, 1
	var axes [PipelineAxis]run
	for _, a := range j.Order {
		if a == PipelineAxis {
			g.below = stride
			continue
		}
		axes[a] = run{stride, sizes[a]}
		stride *= sizes[a]
	}
	one, experts := run{1, 1}, j.ExpertTP*l[EP]
	g.runs = [...][2]run{
		tensor: {axes[TensorAxis], one}, contexts: {axes[ContextAxis], one}, data: {axes[ContextAxis], axes[DataAxis]},
		expertTensor: {{1, j.ExpertTP}, one}, expert: {{j.ExpertTP, l[EP]}, one}, expertData: {{experts, g.places / experts}, one},
	}
	if both := &g.runs[data]; both[0].stride > both[1].stride {
		both[0], both[1] = both[1], both[0]
	}
	return g
}

func (g *grid) rank(stage, place int) int {
	return place%g.below + g.below*(stage+g.stages*(place/g.below))
}

func (g *grid) locate(rank int) (stage, place int) {
	return rank / g.below % g.stages, rank%g.below + g.below*(rank/g.below/g.stages)
}

// size counts the members of a dimension's groups.
func (g *grid) size(d dimension) int {
	if d.acrossStages() {
		return min(g.stages, 2)
	}
	return g.runs[d][0].size * g.runs[d][1].size
}

// leader returns the first place of the group that has a place.
func (g *grid) leader(d dimension, place int) int {
	if d.acrossStages() {
		return place
	}
	for _, r := range g.runs[d] {
		place -= place / r.stride % r.size * r.stride
	}
	return place
}

// peer returns the other stage of a pair.
func (g *grid) peer(d dimension, stage int) int {
	switch d {
	case onward:
		return (stage + 1) % g.stages
	case backward:
		return (stage + g.stages - 1) % g.stages
	}
	return g.stages - 1 - stage
}

// members returns the ranks of the group that has a place in a stage. In a pair the sender is first.
func (g *grid) members(d dimension, stage, place int) []int {
	if d == ends {
		stage = 0
	}
	if d.acrossStages() {
		return []int{g.rank(stage, place), g.rank(g.peer(d, stage), place)}
	}
	ranks, first, inner, outer := make([]int, g.size(d)), g.leader(d, place), g.runs[d][0], g.runs[d][1]
	for i := range ranks {
		ranks[i] = g.rank(stage, first+i%inner.size*inner.stride+i/inner.size*outer.stride)
	}
	return ranks
}

// replicas numbers, for each place, the set of places that its layers' collectives tie it to.
// Replicas meet only to exchange weights and gradients.
func (g *grid) replicas() (of []int, count int) {
	sets := newUnions(g.places)
	for place := range g.places {
		for d := range data {
			sets.join(place, g.leader(d, place))
		}
	}
	return sets.numbers()
}

// unions are disjoint sets. Each element holds a lower one of its set, or itself.
type unions []int

func newUnions(n int) unions {
	u := sim.Flat[int](n, n)
	for i := range u {
		u[i] = i
	}
	return u
}

func (u unions) root(i int) int {
	for u[i] != i {
		u[i], i = u[u[i]], u[i]
	}
	return i
}

func (u unions) join(a, b int) {
	a, b = u.root(a), u.root(b)
	u[max(a, b)] = min(a, b)
}

// numbers returns each element's set, counting the sets in order of their first elements.
func (u unions) numbers() (of []int, count int) {
	of = make([]int, len(u))
	for i := range u {
		if root := u.root(i); root < i {
			of[i] = of[root]
		} else {
			of[i], count = count, count+1
		}
	}
	return of, count
}
