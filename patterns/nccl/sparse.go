package nccl

import (
	"simrun/patterns"
	"simrun/sim"
)

// filledBlocks counts the blocks of a ring allreduce that hold data, if so few do that the
// ring is the faster for it. Otherwise it returns 0. Under LL nobody waits for an empty block.
func (p *Plan) filledBlocks() int {
	const most = 32 // with more, the gain is under 3%
	least := sim.Bytes(16)
	if p.Version.before(20, 0) {
		least = 512
	}
	blocks := max(1, sim.CeilDiv(p.size, least))
	if p.operation != Allreduce || p.Algorithm != Ring || p.Protocol != LL || p.launched > 1 || p.chunks > 1 || blocks > sim.Bytes(min(most, p.Ranks-2)) {
		return 0
	}
	return int(blocks)
}

// A sparseRing is a ring allreduce that sends only its filled blocks. Block b sets out
// from member b. A member is done once they have passed it for the last time, so in a
// loop the next call follows them round the ring.
//
// State.Step counts a member's turns: one for each block in its first lap, and one in its second.
type sparseRing struct{ *Plan }

func (r *sparseRing) String() string { return "NCCL's ring allreduce" }

func (r *sparseRing) React(c *patterns.Context, _ patterns.Wake) {
	s, me, n := c.State(), c.Member(), c.Size()
	for last := Allreduce.steps(n); !c.Waiting() && int(s.Step) <= 2*r.filled; s.Step++ {
		if s.Step > 0 {
			if block, hops := r.turn(me, int(s.Step)-1); hops < last {
				piece, effect := patterns.Span{Size: r.size}.Piece(block, r.filled), patterns.Replace
				if hops < n-1 {
					effect = patterns.Combine
				}
				c.Send((me+1)%n, hops, piece.Size).Carry(piece, effect)
			}
		}
		if _, hops := r.turn(me, int(s.Step)); hops > 0 && hops <= last {
			c.Recv((me+n-1)%n, hops-1)
		}
	}
}

// turn returns the block that a member has at one of its turns, and the hops that it has made by then.
func (r *sparseRing) turn(member, turn int) (block, hops int) {
	block = (min(member, r.filled-1) + 3*r.filled - turn) % r.filled
	return block, (member-block+r.Ranks)%r.Ranks + turn/r.filled*r.Ranks
}
