package msccl

import (
	"simrun/patterns/collective"
	"simrun/patterns/graph"
	"simrun/patterns/nccl"
	"simrun/sim"
)

// Options say how a schedule is run.
type Options struct {
	// Size is as nccl-tests counts it.
	Size sim.Bytes
	// Protocol sets the slices.
	Protocol nccl.Protocol
	// Copy and Combine are what a block pays for its local steps.
	Copy, Combine sim.PerByte
	// Queued says that the network model sends a rank's messages one at a time, so that a
	// block need not wait for its send.
	Queued bool
}

// largestSlices holds the payload that a block passes on at once: one of its connection's
// eight slots, or four of them under Simple.
var largestSlices = [...]sim.Bytes{nccl.LL: 32 * sim.KiB, nccl.LL128: 576_000, nccl.Simple: 2 * sim.MiB}

// slices returns how many a chunk is cut into, and their size.
func (s *Schedule) slices(o Options) (count, size sim.Bytes) {
	chunk := sim.CeilDiv(o.Size, sim.Bytes(s.chunks))
	count = max(1, sim.CeilDiv(chunk, largestSlices[o.Protocol]))
	return count, sim.CeilDiv(chunk, count)
}

// Traffic estimates what one run costs to simulate. The count of messages is exact.
func (s *Schedule) Traffic(o Options) collective.Traffic {
	const secondsForStep, bytesForStep = 100e-9, 150
	count, _ := s.slices(o)
	t := collective.Traffic{Messages: float64(count) * float64(s.sends), Seconds: secondsForStep * float64(count) * float64(s.steps), Bytes: bytesForStep * float64(s.steps)}
	t.InFlight = float64(s.sends)
	if o.Queued {
		t.InFlight = t.Messages
	}
	return t
}

// Graph returns that of a schedule that has passed its check. Each block repeats its whole
// program for each slice, and waits for the same round of the others.
func (s *Schedule) Graph(o Options) graph.Graph {
	connections, _ := s.connect()
	combined := map[*step]bool{}
	for _, e := range connections {
		for i, receive := range e.receives {
			combined[e.sends[i]] = receive.readsSource
		}
	}
	rounds, slice := s.slices(o)
	g := make(graph.Graph, s.Ranks())
	var b graph.Builder
	for rank, own := range s.gpus {
		type wait struct {
			id graph.ID
			*step
		}
		var waits []wait
		ends := make([][]graph.ID, len(own.blocks)) // the node that ends each step, or 0 before the first
		for id := range own.blocks {
			block, line := &own.blocks[id], graph.Stream{Builder: &b}
			b.Repeat(int(rounds), 0, func() {
				for i := range block.steps {
					st := &block.steps[i]
					if st.afterBlock >= 0 && st.afterBlock != id {
						waits = append(waits, wait{line.Add(graph.Node{Op: graph.Await}), st})
					}
					block.add(&line, st, slice*sim.Bytes(st.count), combined[st], o)
					ends[id] = append(ends[id], line.Last)
				}
			})
		}
		for _, w := range waits {
			if from := ends[w.afterBlock][w.afterStep]; from != 0 {
				b.Signal(w.id, from)
			}
		}
		g[rank], _ = b.Program() // the check has found no cycle
	}
	return g
}

func (b *block) add(line *graph.Stream, s *step, size sim.Bytes, combined bool, o Options) {
	message := graph.Node{Amount: int64(size), Tag: int64(b.channel), Channel: uint8(b.channel), Line: int32(s.line)}
	if s.receives {
		message.Op, message.Peer = graph.Recv, int32(b.receive)
		line.Add(message)
	}
	switch {
	case s.sends:
		message.Op, message.Peer = graph.Send, int32(b.send)
		if combined {
			message.Mode |= graph.Combines
		}
		if o.Queued {
			message.Mode |= graph.Detached
		}
		line.Add(message)
	case s.readsDestination:
		line.Add(graph.Node{Op: graph.Pause, Amount: int64(o.Combine.Time(size))})
	case s.writes && !s.receives:
		line.Add(graph.Node{Op: graph.Pause, Amount: int64(o.Copy.Time(size))})
	}
}
