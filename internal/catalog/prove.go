package catalog

import (
	"context"
	"fmt"
	"math"
	"math/bits"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
	"simrun/topology"
)

// mostProven bounds the ranks of a correctness check, which can cost their cube.
const mostProven = 256

// prove has a registered algorithm checked for each size and count of ranks at which it
// is to be timed. A larger group is halved until it can be afforded. The check also counts
// the messages, from which those of the whole group are estimated.
func (c *collectiveChoice) prove(r *Reader, p *experiment.Point, a *collective.Algorithm) {
	estimate := c.Traffic
	c.Traffic = func(size sim.Bytes, s patterns.Shape) collective.Traffic {
		ranks := s.Ranks
		for ranks > mostProven {
			ranks = sim.CeilDiv(ranks, 2)
		}
		if ranks < s.Ranks && bits.OnesCount(uint(ranks)) == 1 && bits.OnesCount(uint(s.Ranks)) > 1 {
			ranks-- // many an algorithm is right only for a power of two
		}
		if ranks < s.Ranks {
			r.Note("%v is checked for correctness on at most %d ranks; a larger count is halved until it fits", a, mostProven)
		}
		variant := fmt.Sprint(a.Kind, a, size, ranks, p.Topology.DomainSize(), p.Cluster.NIC.PerNode)
		messages, _ := config.Remember(r, algorithmKey.KeyInfo, variant, func() (int64, error) { return audit(a, p.Cluster, ranks, size) })
		each, growth := float64(messages)/float64(ranks), float64(s.Ranks)/float64(ranks)
		if each < float64(ranks)/2 { // it is no ring, and sends to few of the others
			growth = math.Log2(float64(s.Ranks+1)) / math.Log2(float64(ranks+1))
		}
		t := estimate(size, s)
		t.Messages = each * growth * float64(s.Ranks)
		return t
	}
}

func audit(a *collective.Algorithm, c topology.Cluster, ranks int, size sim.Bytes) (messages int64, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it panicked: %v", cause)
		}
		if err != nil {
			err = fmt.Errorf("%v fails its check on %d ranks: %w", a, ranks, err)
		}
	}()
	t, err := topology.New(c, ranks)
	if err != nil {
		return 0, err
	}
	return collective.Audit(context.Background(), t, 1, a.Kind, size, a.New(collective.Options{Size: size}))
}
