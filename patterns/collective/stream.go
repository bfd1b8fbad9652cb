package collective

import (
	"simrun/patterns"
	"simrun/sim"
)

// Streamed is New for a long pipeline, at the cost of a few chunks. All of the
// buffer but its last bytes goes at once, as one message on each connection, which
// is how a full pipeline loads the links. The last bytes follow in chunks, and take as long
// as filling and emptying the pipeline does.
//
// The algorithm is the double binary tree, one in switches, or the ring of a broadcast or a
// reduce. The machine is for timing: Check cannot follow its data.
func (a *Algorithm) Streamed(o Options, last sim.Bytes) patterns.Machine {
	bulk, tail, streamed := o, o, *a
	bulk.Size, bulk.Chunk, tail.Size = o.Size-last, 0, last
	streamed.plan = func(j job) patterns.Machine { return &stream{*a.plan(j).(*strands), a.New(tail)} }
	return streamed.New(bulk)
}

type stream struct {
	pipelines strands
	tail      patterns.Machine
}

func (s *stream) String() string { return s.pipelines[0].machine.(*pipeline).name }

func (s *stream) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason == patterns.Begin {
		for number, one := range s.pipelines {
			one.machine.(*pipeline).openAll(c, number, uint8(one.channel))
		}
	}
	// The tail follows as soon as the member's connections are free.
	if state := c.State(); state.Step == 0 && w.Reason != patterns.Done && !c.Waiting() {
		state.Step++
		c.Call(s.tail, c.Group())
	}
}

// openAll issues all of a member's legs at once. Only its sends count as joined.
func (p *pipeline) openAll(c *patterns.Context, number int, channel uint8) {
	for place := p.first[c.Member()]; place < p.first[c.Member()+1]; place++ {
		at := &p.cursors[place]
		tag := number<<8 | int(at.tag)
		for i := range at.peers {
			if at.does&sends == 0 {
				c.Recv(p.peer(at, i), tag).Notify(0)
				continue
			}
			c.Send(p.peer(at, i), tag, p.piece(0, at, c.Member(), i).Size).Via(at.via).On(channel)
		}
	}
}
