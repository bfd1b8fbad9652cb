package trace

import (
	"fmt"
	"slices"

	"simrun/patterns"
	"simrun/patterns/graph"
	"simrun/patterns/nccl"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/gpu"
	"simrun/topology/network"
)

// Options say how a trace is replayed.
type Options struct {
	// Collective returns the machine of an operation, for any group. If it is nil, all
	// keep their recorded times.
	Collective func(o Operation, size sim.Bytes) patterns.Machine
	// Overlap lets Gated calls of different groups run at once.
	Overlap bool
}

// Graph returns the ranks' programs on a GPU.
func (t *Trace) Graph(device topology.GPU) graph.Graph {
	g, programs := make(graph.Graph, len(t.parts)), map[*Work]*graph.Program{}
	for rank, p := range t.parts {
		if len(p.Sized) == 0 {
			programs[p.Work] = p.Program
		} else if programs[p.Work] == nil {
			programs[p.Work] = p.Program.Clone()
			for _, s := range p.Sized {
				programs[p.Work].Node(s.ID).Amount = int64(sim.Seconds(gpu.Saturated(device, gpu.Work{Flops: s.Flops, Bytes: s.Bytes})))
			}
		}
		g[rank] = programs[p.Work]
	}
	return g
}

// A Replay is the machine that takes one simulation through a trace.
type Replay struct {
	graph.Run
	trace    *Trace
	options  Options
	machines map[Use]patterns.Machine
	queues   map[queueKey]*queue
	// stirred holds the queues that the present reaction has changed.
	stirred []*queue
	// open holds the calls that each rank has begun and not ended.
	open [][]int32
}

// Replay returns a machine that runs the trace's Graph.
func (t *Trace) Replay(g graph.Graph, o Options) *Replay {
	r := &Replay{trace: t, options: o, machines: map[Use]patterns.Machine{}, queues: map[queueKey]*queue{}, open: make([][]int32, len(g))}
	r.Run = graph.Run{Graph: g, Names: t.names, Lanes: laneNames, Resolve: r.resolve, Tag: r.tag, Gate: r.gate}
	return r
}

var laneNames = func() []string {
	names := make([]string, 256)
	for i := range streams {
		names[StreamLane(i)] = fmt.Sprint("GPU stream ", i+1)
	}
	names[network.HostLane], names[network.DeviceLane], names[HostLane] = "collectives", "GPU", "host"
	return names
}()

// callOf returns a node's call and its team.
func (r *Replay) callOf(rank int, n *graph.Node) (*Call, *team) {
	p := &r.trace.parts[rank]
	call := &p.Calls[n.Peer]
	return call, p.teams[call.Group]
}

func (r *Replay) tag(c *patterns.Context, n *graph.Node) int64 {
	call, team := r.callOf(c.Rank(), n)
	if team.joint(call.Number) == nil {
		return -int64(n.Peer) - 1
	}
	return int64(sim.Hash(uint64(team.index), uint64(call.Number)))
}

func (r *Replay) resolve(c *patterns.Context, n *graph.Node) (patterns.Machine, patterns.Group) {
	rank := c.Rank()
	r.open[rank] = append(r.open[rank], n.Peer)
	call, team := r.callOf(rank, n)
	j, own := team.joint(call.Number), r.trace.parts[rank].Rank
	switch {
	case r.options.Collective != nil && team.simulable(j):
		use := Use{Operation: j.operation, Size: j.size}
		if r.machines[use] == nil {
			r.machines[use] = r.options.Collective(j.operation, j.size)
		}
		if own.Clocked && own.Groups[call.Group].Channel != 0 { // NCCL's send waits for its receive
			return together{r.machines[use]}, team.ranks
		}
		return r.machines[use], team.ranks
	case j == nil || j.left < j.entered: // some member left before the last had entered
		return hold(call.End - call.Start), c.Group()
	}
	// A recorded time includes the wait for the others, which the replay finds anew.
	return together{hold(r.trace.starts[own] + call.End - j.entered)}, team.ranks
}

// hold takes a time, whatever the network does.
type hold sim.Time

func (h hold) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason == patterns.Begin {
		c.PauseUntil(c.Instant().Add(sim.Time(h))).OnLane(IdleLane)
	}
}

// together runs a machine, if any, once all members have come.
type together struct{ patterns.Machine }

func (t together) React(c *patterns.Context, _ patterns.Wake) {
	s := c.State()
	s.Step++
	if s.Step == 1 {
		c.Meet()
	} else if s.Step == 2 && t.Machine != nil {
		c.Call(t.Machine, c.Group())
	}
}

// Direct returns a Gather or a Scatter that costs only its messages.
func Direct(o Operation, size sim.Bytes) patterns.Machine { return &direct{o == nccl.Scatter, size} }

type direct struct {
	scatters bool
	size     sim.Bytes
}

func (d *direct) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason != patterns.Begin {
		return
	}
	pass := func(peer, owner int, sends bool) {
		if sends {
			c.Send(peer, 0, patterns.Span{Size: d.size}.Piece(owner, c.Size()).Size)
		} else {
			c.Recv(peer, 0)
		}
	}
	if c.Member() > 0 {
		pass(0, c.Member(), !d.scatters)
		return
	}
	for member := 1; member < c.Size(); member++ {
		pass(member, member, d.scatters)
	}
}

// Resources implements patterns.Provisioned.
func (r *Replay) Resources() (lanes, ports int) {
	lanes, ports = r.Run.Resources()
	return max(lanes, IdleLane+1), ports
}

// Awaits implements patterns.Diagnosed.
func (r *Replay) Awaits(rank int) string {
	p := r.trace.parts[rank]
	if len(r.open[rank]) == 0 {
		return "its turn, in " + p.File
	}
	return fmt.Sprintf("the other members of %s in %s", r.trace.describe(p.Rank, p.Calls[slices.Min(r.open[rank])]), p.File)
}
