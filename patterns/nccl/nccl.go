// Package nccl models NVIDIA's collective library. It picks an algorithm, a
// protocol and a count of channels by NCCL's own rules, and runs the choice with
// the algorithms of package collective, as messages that pay the protocol's costs.
//
// The rules are fixed, and the Costs are what calibration fits to a cluster. A
// node is a set of ranks that reach each other without a NIC.
package nccl

import (
	"slices"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
	"simrun/topology"
)

// An Operation is what one of the nccl-tests programs times.
type Operation uint8

// The operations. Member 0 is the root of those that have one, and in SendRecv
// each member sends to the next.
const (
	Allreduce               = Operation(collective.Allreduce)
	Broadcast               = Operation(collective.Broadcast)
	Reduce                  = Operation(collective.Reduce)
	Allgather               = Operation(collective.Allgather)
	ReduceScatter           = Operation(collective.ReduceScatter)
	Alltoall                = Operation(collective.Alltoall)
	SendRecv      Operation = 100
	Gather        Operation = 101
	Scatter       Operation = 102
)

// Operations lists them all.
var Operations = []Operation{Allreduce, Broadcast, Reduce, Allgather, ReduceScatter, Alltoall, SendRecv, Gather, Scatter}

func (o Operation) String() string {
	if o >= SendRecv {
		return [...]string{"sendrecv", "gather", "scatter"}[o-SendRecv]
	}
	return collective.Kind(o).String()
}

// PointToPoint reports whether NCCL runs the operation as a group of sends and
// receives, for which it has no choice of algorithm.
func (o Operation) PointToPoint() bool { return o == Alltoall || o >= SendRecv }

// BusFactor is bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
func (o Operation) BusFactor(ranks int) float64 {
	switch o {
	case SendRecv:
		return 1
	case Gather, Scatter:
		o = Alltoall
	}
	return collective.Kind(o).BusFactor(ranks)
}

// Synchronizes reports whether no rank can leave the operation before all have entered.
func (o Operation) Synchronizes() bool { return o < SendRecv && !o.Rooted() }

// Rooted reports whether the operation is a broadcast or a reduce.
func (o Operation) Rooted() bool { return collective.Kind(o).Rooted() }

// An Algorithm is one of NCCL's. The zero value leaves the choice to NCCL.
type Algorithm uint8

// The algorithms. Between nodes, NVLS is NCCL's NVLS tree.
const (
	Ring Algorithm = iota + 1
	Tree
	NVLS
	PAT
	// In these three the fabric's switches reduce. A node's GPUs feed them by a chain,
	// directly, or through the node's switch.
	CollNetChain
	CollNetDirect
	CollNetNVLS
	// Direct is that of the point-to-point operations.
	Direct
	// Custom is an algorithm that NCCL does not have: see Config.Stack.
	Custom
)

// Algorithms lists those that NCCL chooses among.
var Algorithms = []Algorithm{Ring, Tree, NVLS, PAT, CollNetChain, CollNetDirect, CollNetNVLS}

func (a Algorithm) collNet() bool { return a >= CollNetChain && a <= CollNetNVLS }

// inSwitch reports whether a node's switch does the channels' work.
func (a Algorithm) inSwitch() bool { return a == NVLS || a == CollNetNVLS }

func (a Algorithm) String() string {
	return [...]string{"auto", "ring", "tree", "nvls", "pat", "collnet-chain", "collnet-direct", "collnet-nvls", "direct", "custom"}[a]
}

// A Protocol is how data is handed over. The zero value leaves the choice to NCCL.
type Protocol uint8

// The protocols. The first two send flags with the data, and Simple synchronises
// apart from it.
const (
	LL Protocol = iota + 1
	LL128
	Simple
)

func (p Protocol) String() string { return [...]string{"auto", "ll", "ll128", "simple"}[p] }

// Config describes the library on one cluster.
type Config struct {
	Costs
	// These pick the constants by which NCCL ranks its options.
	Generation Generation
	Host       Host
	Version    Version
	// CollNet lets the fabric's switches reduce, as NCCL_COLLNET_ENABLE does.
	CollNet bool
	// These force what NCCL would otherwise choose, unless they are zero. Chunk is
	// that of one channel.
	Algorithm Algorithm
	Protocol  Protocol
	Channels  int
	Chunk     sim.Bytes
	// Excluded holds what NCCL may not choose.
	Excluded Exclusions
	// NICsPerGPU bounds how many NICs one GPU uses. Zero is all that it has.
	NICsPerGPU int
	// Exact sends every message of a long ring or pipeline, and not many of them as one.
	Exact bool
	// Jitter is the mean of the delays that messages meet. Chunks that follow each other
	// more closely than that are not sent as one, unless they are very many.
	Jitter sim.Time
}

// Exclusions marks algorithms and protocols.
type Exclusions struct {
	Algorithms [Direct]bool
	Protocols  [Simple + 1]bool
}

// Exclude marks the algorithms and the protocols that have these names.
func Exclude(names ...string) (e Exclusions) {
	for _, a := range Algorithms {
		e.Algorithms[a] = slices.Contains(names, a.String())
	}
	for p := LL; p <= Simple; p++ {
		e.Protocols[p] = slices.Contains(names, p.String())
	}
	return e
}

// A Call is a patterns.Machine that runs an operation on any group. It keeps its
// plan for each group, so it serves one simulation at a time.
type Call struct {
	Config
	Operation Operation
	// Size is as nccl-tests counts it.
	Size sim.Bytes
	// Shares, if set, make an all-to-all uneven: each member sends member i that share of Size
	// or, if the call is Transposed, gets that share from it.
	Shares     []float64
	Transposed bool

	// custom, if set, runs with its options in the place of NCCL's algorithms.
	custom   *collective.Algorithm
	options  collective.Options
	prepared map[patterns.Group]*prepared
}

type prepared struct {
	price
	machine patterns.Machine
	group   patterns.Group
}

func (call *Call) String() string { return "NCCL's " + call.Operation.String() }

// Synchronizes implements patterns.Synchronizer.
func (call *Call) Synchronizes() bool { return call.Operation.Synchronizes() }

// React launches the kernel, and then runs the algorithm.
func (call *Call) React(c *patterns.Context, w patterns.Wake) {
	s := c.State()
	if c.Size() == 1 || w.Reason == patterns.Done || s.Step > 0 {
		return
	}
	p := call.prepare(c)
	switch {
	case p == nil:
	case w.Reason == patterns.Begin:
		// The next call cannot begin before the host has launched this one everywhere.
		if p.floor > 0 {
			c.PauseUntil(c.Now().Add(p.floor)).Notify(0)
		}
		c.PauseUntil(c.Now().Add(p.base).Add(p.ends))
		c.Compute(p.base)
	default:
		s.Step++
		c.Call(p.machine, p.group).Using(c.Protocol(p.protocol))
	}
}

func (call *Call) prepare(c *patterns.Context) *prepared {
	if p := call.prepared[c.Group()]; p != nil {
		return p
	}
	plan, err := call.Plan(c.Topology(), patterns.ShapeOf(c.Topology(), c.Group()))
	if err != nil {
		c.Fail(err)
		return nil
	}
	if call.prepared == nil {
		call.prepared = map[patterns.Group]*prepared{}
	}
	order := call.ordered(c.Topology(), c.Group())
	if call.Shares != nil { // they follow the members to their new places
		plan.uneven = make([]float64, order.Size())
		for place := range plan.uneven {
			member, _ := c.Group().Member(order.Rank(place))
			plan.uneven[place] = call.Shares[member]
		}
	}
	p := &prepared{plan.price(&call.Costs), plan.machine(&call.Costs, plan.bulk && c.MayBulk()), order}
	call.prepared[c.Group()] = p
	return p
}

// ordered returns the group as NCCL goes through it: node by node however it was
// listed, from the root on if there is one.
func (call *Call) ordered(t *topology.Topology, g patterns.Group) patterns.Group {
	if call.custom != nil || call.Operation == SendRecv {
		return g
	}
	var ranks []int
	for _, member := range slices.Concat(patterns.LayoutOf(t, g).ByDomain...) {
		ranks = append(ranks, g.Rank(int(member)))
	}
	if !call.Operation.Synchronizes() {
		root := slices.Index(ranks, g.Rank(0))
		ranks = slices.Concat(ranks[root:], ranks[:root])
	}
	return patterns.List(ranks...)
}
