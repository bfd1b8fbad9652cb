// Package sequence builds the graph of steps that follow one another, on all ranks or
// on groups of them. A step may run in the background and be waited for later, which
// is how a training step hides its gradient allreduces behind its backward pass. Steps
// that send to the next group and receive from the last make a pipeline.
package sequence

import (
	"cmp"
	"fmt"
	"slices"

	"simrun/patterns"
	"simrun/patterns/graph"
	"simrun/sim"
	"simrun/topology/network"
)

// A Step is one entry of a sequence. It runs a Machine, a kernel of some Time, a
// Transfer or further Steps. With none of those it only waits.
type Step struct {
	// Machine returns what runs on each group of a size.
	Machine  func(members int) patterns.Machine
	Time     sim.Time
	Transfer *Transfer
	Steps    []Step
	// Groups says who takes part. The other ranks skip the step.
	Groups Groups
	// Only picks some of the groups by their numbers, where -1 is the last. Nil is all.
	Only []int
	// Repeat runs the step that many times back to back. Zero means once.
	Repeat int
	// Background lets a rank go on to the next step at once.
	Background bool
	// After lists the earlier background steps of the same list, by index, that a rank
	// finishes before it begins this one.
	After []int
	// Name, if set, has the step's time reported.
	Name string
	// Title stands for the Name in explanations and timelines.
	Title string
}

// A Transfer is a message from each member of a group to the like member of the group
// Offset ahead. A rank that has no such peer skips it.
type Transfer struct {
	// Receives makes the step the receiving end, from the group Offset behind.
	Receives bool
	Offset   int
	Size     sim.Bytes
}

// New returns a machine for one simulation, to be run on all ranks, that goes
// through the steps repeat times. A rank finishes the background steps of a list
// before it leaves the list or begins it again.
func New(steps []Step, repeat int) *Run {
	r := &Run{root: Step{Steps: steps, Repeat: repeat}}
	r.name(&r.root)
	return r
}

// name goes through the steps in the order of list.
func (r *Run) name(s *Step) {
	r.graph.Names = append(r.graph.Names, cmp.Or(s.Title, s.Name))
	for i := range s.Steps {
		r.name(&s.Steps[i])
	}
}

// Executor implements graph.Machine.
func (r *Run) Executor() *graph.Run { return &r.graph }

// A Run is a sequence's machine.
type Run struct {
	root Step
	// steps holds each step before those within it. A node's Name is its index.
	steps    []*step
	graph    graph.Run
	profile  *graph.Profile
	machines map[[2]int]patterns.Machine // by step and members
}

type step struct {
	*Step
	index int32
	inner []*step
	// roles is nil if all ranks do the same.
	roles roles
	ranks int // that take part
}

// Prepare builds the graph for a given number of ranks, which the first reaction would otherwise
// do. It fails if sends and receives do not pair up.
func (r *Run) Prepare(ranks int) error {
	r.steps, r.machines = nil, map[[2]int]patterns.Machine{}
	cast := newCast(ranks)
	root := r.list(&r.root, cast)
	if slices.ContainsFunc(r.steps, func(s *step) bool { return s.Name != "" }) {
		r.profile = graph.NewProfile(ranks, len(r.steps))
		r.graph.Watcher = r.profile
	}
	programs, sizes := map[int32]*graph.Program{}, map[int32]int{}
	for _, class := range cast.classes {
		sizes[class]++
	}
	var b graph.Builder
	r.graph.Graph, r.graph.Resolve = make(graph.Graph, ranks), r.resolve
	for rank, class := range cast.classes {
		if programs[class] == nil {
			root.add(&b, rank, sizes[class], 0)
			programs[class], _ = b.Program() // steps wait only for earlier ones
		}
		r.graph.Graph[rank] = programs[class]
	}
	return root.checkTransfers(ranks)
}

func (r *Run) list(s *Step, c *cast) *step {
	listed := &step{Step: s, index: int32(len(r.steps)), roles: c.rolesIn(s)}
	r.steps = append(r.steps, listed)
	for i := range s.Steps {
		listed.inner = append(listed.inner, r.list(&s.Steps[i], c))
	}
	return listed
}

// add appends a rank's part in the step, for all the ranks that are alike, and returns its end.
func (s *step) add(b *graph.Builder, rank, alike int, after graph.ID) graph.ID {
	s.ranks += alike
	n := graph.Node{Name: s.index}
	switch {
	case s.inner != nil:
		return b.Repeat(max(s.Repeat, 1), s.index, func() { s.addInner(b, rank, alike) }, after)
	case s.Machine != nil:
		n.Op, n.Peer, n.Tag = graph.Call, s.index, int64(s.index)
	case s.Transfer != nil:
		n.Op, n.Mode, n.Peer, n.Amount = graph.Send, graph.Relative, s.roles[rank], int64(s.Transfer.Size)
		if s.Transfer.Receives {
			n.Op = graph.Recv
		}
	case s.Time > 0:
		n.Op, n.Lane, n.Amount = graph.Kernel, network.DeviceLane, int64(s.Time)
	}
	if s.Repeat <= 1 || n.Op == graph.Join {
		return b.Add(n, after)
	}
	return b.Repeat(s.Repeat, 0, func() { b.Add(n) }, after)
}

func (s *step) addInner(b *graph.Builder, rank, alike int) {
	host, background := graph.Stream{Builder: b}, map[int]graph.ID{}
	for i, next := range s.inner {
		if !next.roles.include(rank) {
			continue
		}
		for _, earlier := range next.After {
			if background[earlier] != 0 {
				host.Add(graph.Node{Op: graph.Join}, background[earlier])
				delete(background, earlier)
			}
		}
		if end := next.add(b, rank, alike, host.Last); next.Background {
			background[i] = end
		} else {
			host.Last = end
		}
	}
}

func (r *Run) resolve(c *patterns.Context, n *graph.Node) (patterns.Machine, patterns.Group) {
	s := r.steps[n.Peer]
	group, _ := s.Groups.Of(c.Rank(), c.Size())
	key := [2]int{int(n.Peer), group.Size()}
	if r.machines[key] == nil {
		r.machines[key] = s.Machine(group.Size())
	}
	return r.machines[key], group
}

// React implements patterns.Machine.
func (r *Run) React(c *patterns.Context, w patterns.Wake) {
	if r.steps == nil {
		if err := r.Prepare(c.Size()); err != nil {
			c.Fail(err)
		}
	}
	r.graph.React(c, w)
}

// Label implements patterns.Labelled.
func (r *Run) Label(rank int, token uint32) string {
	n := r.graph.Graph[rank].Node(graph.ID(token))
	return fmt.Sprintf("the step %q, from rank %d", cmp.Or(r.steps[n.Name].Name, "receive"), rank+int(n.Peer))
}

// A StepTime is the seconds that a named step took, as a mean over the ranks that run it.
// Exposed is the part that nothing hid: see graph.StepTime.
type StepTime struct {
	Name           string
	Total, Exposed float64
}

// Times returns those of the named steps, once the run has ended.
func (r *Run) Times() (times []StepTime) {
	for _, s := range r.steps {
		if s.Name != "" {
			scale := float64(max(s.ranks, 1)) * float64(sim.Second)
			times = append(times, StepTime{s.Name, r.profile.Of(s.index).Total / scale, r.exposed(s) / scale})
		}
	}
	return times
}

func (r *Run) exposed(s *step) float64 {
	sum := r.profile.Of(s.index).Exposed
	for _, inner := range s.inner {
		sum += r.exposed(inner)
	}
	return sum
}
