package phases

import (
	"math"
	"slices"

	"simrun/lb"
	"simrun/patterns"
	"simrun/sim"
)

// Traffic is what objects receive before they work, in each phase: Neighbours, Recorded
// or Experts. Nothing is sent inside a GPU.
type Traffic interface {
	// machine returns the traffic's machine for a run.
	machine(r *Run) trafficMachine
	// peers returns what so many objects send each other in a phase, if anything.
	peers(phase, objects int) lb.Traffic
}

type trafficMachine interface {
	patterns.Machine
	// plan prepares a phase, before which objects may have moved.
	plan(moved bool)
	// waits estimates how long each GPU would wait for it under an assignment, and varies
	// says whether that changes from phase to phase.
	waits(p *lb.Problem, assignment []int32) []float64
	varies() bool
}

// Neighbours has the objects stand in a ring, in order, and each send Size bytes
// to those up to Reach places away on either side. What one GPU has for another
// goes in one message.
type Neighbours struct {
	Reach int
	Size  sim.Bytes
}

func (n Neighbours) machine(r *Run) trafficMachine { return &neighbours{run: r} }

func (n Neighbours) peers(_, objects int) lb.Traffic {
	return lb.Ring(objects, n.Reach, float64(n.Size))
}

// Recorded gives the traffic of each phase. What one GPU has for another goes in one message.
type Recorded func(phase int) lb.Traffic

func (Recorded) machine(r *Run) trafficMachine { return &neighbours{run: r, recorded: true} }

func (t Recorded) peers(phase, _ int) lb.Traffic { return t(phase) }

// neighbours carries the traffic between peers.
type neighbours struct {
	run      *Run
	recorded bool
	exchange
}

func (n *neighbours) varies() bool { return n.recorded }

func (n *neighbours) plan(moved bool) {
	if moved || n.varies() {
		n.connect(n.run.parts, n.run.assignment, &n.run.held)
		n.finish()
	}
}

func (n *neighbours) waits(p *lb.Problem, assignment []int32) []float64 {
	var e exchange
	var held lists
	held.hold(p, assignment)
	e.connect(p, assignment, &held)
	return e.waits(n.run.Topology, 0)
}

// connect makes the messages of the traffic between peers.
func (e *exchange) connect(p *lb.Problem, assignment []int32, held *lists) {
	var peers []lb.Peer
	e.begin(len(p.GPUs))
	for from := range int32(len(p.GPUs)) {
		for _, i := range held.of(int(from)) {
			peers = p.Traffic(i, peers[:0])
			for _, peer := range peers {
				if to := p.PEs[assignment[peer.Object]].GPU; to != from && peer.Out > 0 {
					e.add(from, to, sim.Bytes(min(math.Ceil(peer.Out), lb.MaxBytes)))
				}
			}
		}
	}
}

func (n *neighbours) String() string { return "the exchange between neighbours" }

func (n *neighbours) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason == patterns.Begin {
		n.issue(c, n.out.of(c.Member()), n.in.of(c.Member()), false)
	}
}

// Experts has every rank share Size bytes out among all objects in proportion to
// their loads, as tokens go to the experts of a mixture-of-experts model.
type Experts struct {
	Size sim.Bytes
}

func (e Experts) machine(r *Run) trafficMachine {
	return &experts{Experts: e, run: r}
}

func (Experts) peers(int, int) lb.Traffic { return nil }

type experts struct {
	Experts
	run *Run
	// shares holds what each GPU gets from every rank.
	shares []sim.Bytes
}

func (e *experts) varies() bool { return true }

func (e *experts) plan(bool) { e.shares = e.shareOut(e.run.parts, e.run.assignment) }

func (e *experts) shareOut(p *lb.Problem, assignment []int32) []sim.Bytes {
	loads, shares := make([]float64, len(p.GPUs)), make([]sim.Bytes, len(p.GPUs))
	var total float64
	for i, pe := range assignment {
		loads[p.PEs[pe].GPU] += p.Objects[i].GPULoad + p.Objects[i].CPULoad
	}
	for _, load := range loads {
		total += load
	}
	for gpu, load := range loads {
		if load > 0 {
			shares[gpu] = sim.Bytes(math.Round(float64(e.Size) * (load / total)))
		}
	}
	return shares
}

// waits is the same for all, since all send to the GPU that gets most.
func (e *experts) waits(p *lb.Problem, assignment []int32) []float64 {
	n, prices := len(p.GPUs), e.run.prices
	near := min(n, e.run.Topology.DomainSize())
	perByte := max(float64(near-1)*prices.Near, float64(n-near)*prices.Far)
	return slices.Repeat([]float64{float64(slices.Max(e.shareOut(p, assignment))) * perByte}, n)
}

func (e *experts) String() string { return "the traffic to the experts" }

func (e *experts) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason != patterns.Begin {
		return
	}
	me, n := c.Member(), c.Size()
	for i := 1; i < n; i++ {
		if to := (me + i) % n; e.shares[to] > 0 {
			c.Send(to, 0, e.shares[to])
		}
		if e.shares[me] > 0 {
			c.Recv((me-i+n)%n, 0)
		}
	}
}
