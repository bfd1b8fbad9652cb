// This program is simrun with an allreduce and a balancer of its own. Copy it to a new
// module that has `replace simrun => PATH` in its go.mod, run `go mod tidy`, and try
//
//	go run . dgx-h100 --set 'pattern.algorithm=[example-doubling, ring]' --set 'sweep.nnodes=[1, 2, 4]'
//	go run . load-balancing --set 'balancer.strategy=[example-greedy, descent]'
package main

import (
	"cmp"
	"context"
	"errors"
	"math/bits"
	"slices"

	"simrun"
	"simrun/lb"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
)

func main() {
	r := simrun.Builtin()
	r.Algorithms = append(r.Algorithms, collective.Define(collective.Allreduce, "example-doubling", newDoubling))
	r.Balancers = append(r.Balancers, lb.Define("example-greedy", false, greedy))
	simrun.Main(r)
}

// doubling is recursive doubling: in round k, a rank swaps its buffer with the rank whose
// number differs in bit k, and adds the two.
type doubling struct{ buffer patterns.Span }

// newDoubling has no use for the layout, which says who shares a node or a NIC.
func newDoubling(size sim.Bytes, _ patterns.Layout) patterns.Machine {
	return doubling{patterns.Span{Size: size}}
}

// React is called when a rank begins, and whenever all that it has issued is done. The
// rank ends when it issues nothing.
func (d doubling) React(c *patterns.Context, _ patterns.Wake) {
	if bits.OnesCount(uint(c.Size())) != 1 {
		c.Fail(errors.New("it needs a power of two of ranks"))
		return
	}
	for s := c.State(); !c.Waiting() && 1<<s.Step < c.Size(); s.Step++ {
		peer := c.Member() ^ 1<<s.Step
		// Carry says what the message holds. From that, simrun checks the result and
		// charges for the additions.
		c.Send(peer, 0, d.buffer.Size).Carry(d.buffer, patterns.Combine)
		c.Recv(peer, 0)
	}
}

// greedy takes the objects from the heaviest down, and gives each to the PE where it would
// end first. It returns the PE of each object.
func greedy(ctx context.Context, p *lb.Problem, _ lb.Options) ([]int32, error) {
	assignment, loads := p.Assignment(), p.Loads(p.Assignment())
	add := func(o *lb.Object, pe int32, sign float64) {
		gpu, cpu := p.Times(o, pe)
		loads.GPU[p.PEs[pe].GPU] += sign * gpu
		loads.PE[pe] += sign * cpu
	}
	var movable []int
	for i := range p.Objects {
		if o := &p.Objects[i]; !o.Pinned {
			add(o, o.PE, -1)
			movable = append(movable, i)
		}
	}
	weight := func(i int) float64 { return max(p.Objects[i].GPULoad, p.Objects[i].CPULoad) }
	slices.SortStableFunc(movable, func(a, b int) int { return cmp.Compare(weight(b), weight(a)) })

	for _, i := range movable {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		o, best := &p.Objects[i], []float64(nil)
		for pe, core := range p.PEs {
			gpu, cpu := p.Times(o, int32(pe))
			// The PE's own load decides among those of one GPU.
			ends := [...]float64{max(loads.GPU[core.GPU]+gpu, loads.PE[pe]+cpu), loads.PE[pe]}
			if !core.Unavailable && (best == nil || slices.Compare(ends[:], best) < 0) {
				assignment[i], best = int32(pe), append(best[:0], ends[:]...)
			}
		}
		add(o, assignment[i], 1)
	}
	return assignment, nil
}
