package phases

import (
	"math"

	"simrun/patterns"
	"simrun/sim"
)

// Traffic is what objects receive before they work, in each phase: Neighbours or
// Experts. Nothing is sent inside a GPU.
type Traffic interface {
	// machine returns the traffic's machine for a run.
	machine(r *Run) trafficMachine
}

type trafficMachine interface {
	patterns.Machine
	// plan prepares a phase, before which objects may have moved.
	plan(moved bool)
}

// Neighbours has the objects stand in a ring, in order, and each send Size bytes
// to those up to Reach places away on either side. What one GPU has for another
// goes in one message.
type Neighbours struct {
	Reach int
	Size  sim.Bytes
}

func (n Neighbours) machine(r *Run) trafficMachine { return &neighbours{Neighbours: n, run: r} }

type neighbours struct {
	Neighbours
	run *Run
	exchange
}

func (n *neighbours) plan(moved bool) {
	if !moved {
		return
	}
	r, count := n.run, len(n.run.assignment)
	n.begin(len(r.ranks))
	for from := range r.ranks {
		for _, i := range r.held.of(from) {
			for d := 1; d <= min(n.Reach, count-1); d++ {
				for _, j := range [...]int{int(i) + d, int(i) - d + count} {
					if to := r.Problem.PEs[r.assignment[j%count]].GPU; int(to) != from {
						n.add(int32(from), to, n.Size)
					}
				}
			}
		}
	}
	n.finish()
}

func (n *neighbours) String() string { return "the exchange between neighbours" }

func (n *neighbours) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason == patterns.Begin {
		n.issue(c, false)
	}
}

// Experts has every rank share Size bytes out among all objects in proportion to
// their loads, as tokens go to the experts of a mixture-of-experts model.
type Experts struct {
	Size sim.Bytes
}

func (e Experts) machine(r *Run) trafficMachine {
	return &experts{Experts: e, run: r, shares: make([]sim.Bytes, len(r.ranks))}
}

type experts struct {
	Experts
	run *Run
	// shares holds what each GPU gets from every rank.
	shares []sim.Bytes
}

func (e *experts) plan(bool) {
	r := e.run
	loads := make([]float64, len(r.ranks))
	var total float64
	for gpu := range loads {
		for _, i := range r.held.of(gpu) {
			loads[gpu] += r.Problem.Objects[i].GPULoad + r.Problem.Objects[i].CPULoad
		}
		total += loads[gpu]
	}
	for gpu, load := range loads {
		e.shares[gpu] = 0
		if load > 0 {
			e.shares[gpu] = sim.Bytes(math.Round(float64(e.Size) * (load / total)))
		}
	}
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
