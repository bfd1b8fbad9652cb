package training

import (
	"slices"

	"simrun/patterns/graph"
	"simrun/sim"
	"simrun/topology/network"
)

// The names of nodes. The first ones are those of the causes.
const (
	forwardName = int32(Causes) + iota
	backwardName
	optimizerName
)

var names = []string{
	TensorComm: "tp comm", ContextComm: "cp comm", ExpertComm: "ep comm", PipelineComm: "pp comm", Bubble: "bubble", DataComm: "dp comm",
	forwardName: "forward", backwardName: "backward", optimizerName: "optimizer",
}

// pauseLane is one that nothing else uses.
const pauseLane = network.DeviceLane + 1

// A stageWriter writes the program of one stage at one price.
type stageWriter struct {
	*Run
	*timer
	builder *graph.Builder
	stage   int
	// As in a framework, one stream computes, one sends to other stages, and one serves the buckets.
	main, sends, buckets graph.Stream
	// name is that of the kernels being added, and tag the last that a call was given.
	name int32
	tag  int64
	// gathered has the node that brings each bucket's weights, by chunk.
	gathered [][]graph.ID
}

func (r *Run) program(b *graph.Builder, stage, replica int) *graph.Program {
	stream := graph.Stream{Builder: b}
	p := &stageWriter{
		Run: r, timer: r.job.timer(r.price(stage, replica)), builder: b, stage: stage,
		main: stream, sends: stream, buckets: stream, gathered: make([][]graph.ID, r.layout[VirtualStages]),
	}
	// In a run of steps, gathering the new weights is what the next forward pass overlaps.
	if r.Overlap.DP == OverlapAll {
		p.gather()
	}
	for t := range r.turns(stage) {
		p.receive(t)
		p.pass(t)
		p.send(t)
	}
	for local := r.layout[VirtualStages] - 1; local >= 0 && r.Overlap.DP == OverlapNone; local-- {
		for _, b := range slices.Backward(r.chunkAt(stage, local).buckets) {
			p.call(&p.main, b.reduce, 0)
		}
	}
	p.main.Add(graph.Node{Op: graph.Join}, p.buckets.Last)
	p.name = optimizerName
	p.unfold(&p.main, r.update(stage), 1)
	if r.Overlap.DP < OverlapAll {
		p.gather()
	}
	program, _ := b.Program() // nodes wait only for earlier ones
	return program
}

func (p *stageWriter) gather() {
	for local := range p.gathered {
		for _, b := range p.chunkAt(p.stage, local).buckets {
			p.call(&p.buckets, b.gather, p.main.Last)
			p.gathered[local] = append(p.gathered[local], p.buckets.Last)
		}
	}
}

// pass goes bucket by bucket where their collectives overlap it: in the first forward pass and the last backward.
func (p *stageWriter) pass(t turn) {
	c := p.chunkAt(p.stage, t.local)
	p.name = forwardName
	if t.back {
		p.name = backwardName
	}
	switch {
	case c.buckets != nil && p.Overlap.DP == OverlapAll && !t.back && t.microBatch == 0 && p.layout[ZeroStage] > 0:
		p.add(p.opening(c, t.back), 0)
		for i, b := range c.buckets {
			p.main.Add(graph.Node{Op: graph.Join}, p.gathered[t.local][i])
			p.add(b.forward, p.overlapLoss(b.gather, p.total(b.forward)))
		}
	case c.buckets != nil && p.Overlap.DP > OverlapNone && t.back && t.microBatch == p.microBatches-1 && p.layout[ZeroStage] < 2:
		p.add(p.opening(c, t.back), 0)
		for _, b := range slices.Backward(c.buckets) {
			p.add(b.backward, p.overlapLoss(b.reduce, p.total(b.backward)))
			p.call(&p.buckets, b.reduce, p.main.Last)
		}
	case t.back:
		p.add(c.backward, 0)
	default:
		p.add(c.forward, 0)
	}
}

// add appends a work whose kernels take so much longer in all.
func (p *stageWriter) add(w *work, longer sim.Time) {
	times := p.of(w)
	if !p.folded {
		p.unfold(&p.main, w, stretchBy(longer, times[Compute]))
		return
	}
	p.kernel(&p.main, times[Compute].Add(longer))
	for cause := Compute + 1; cause < Causes; cause++ {
		p.pause(&p.main, cause, times[cause])
	}
}

func stretchBy(longer, length sim.Time) float64 { return 1 + float64(longer)/float64(max(length, 1)) }

// unfold appends each of a work's kernels, so many times as long, and each of its calls.
func (p *stageWriter) unfold(s *graph.Stream, w *work, stretch float64) {
	alone := p.withoutOverhead(w)
	overhead := p.overhead(w, alone.Total())
	once := func(s *graph.Stream) {
		beside := *s
		p.call(&beside, w.calls, 0)
		if alone[Compute] == 0 {
			p.kernel(s, overhead.Scale(stretch))
		}
		stretch := stretch * stretchBy(overhead, alone[Compute])
		p.kernel(s, w.kernel.Scale(stretch))
		p.pause(s, ExpertComm, w.waiting)
		for _, inner := range w.inner {
			p.unfold(s, inner, stretch)
		}
		switch {
		case len(w.calls) == 0:
		case alone.Total() == 0 && overhead == 0:
			*s = beside
		default:
			s.Add(graph.Node{Op: graph.Join}, beside.Last)
		}
	}
	if w.repeats <= 1 {
		once(s)
		return
	}
	s.Last = p.builder.Repeat(w.repeats, 0, func() { once(&graph.Stream{Builder: p.builder}) }, s.Last)
}

func (p *stageWriter) kernel(s *graph.Stream, length sim.Time) {
	if length > 0 {
		s.Add(graph.Node{Op: graph.Kernel, Lane: network.DeviceLane, Amount: int64(length), Name: p.name})
	}
}

func (p *stageWriter) pause(s *graph.Stream, cause Cause, length sim.Time) {
	if length > 0 {
		s.Add(graph.Node{Op: graph.Pause, Lane: pauseLane, Amount: int64(length), Name: int32(cause)})
	}
}

// call appends collectives, which also wait for another node. Rehearsed ones on the same groups go as one.
func (p *stageWriter) call(s *graph.Stream, calls []collective, after graph.ID) {
	for len(calls) > 0 {
		first, n := calls[0], 1
		for n < len(calls) && calls[n].over == first.over && !p.live[first.over] {
			n++
		}
		p.tag++
		node := graph.Node{Op: graph.Call, Peer: p.callee(first, p.calls(calls[:n]), false), Tag: p.tag, Name: int32(first.over.cause())}
		if first.over == ends { // the two stages count their calls differently
			node.Tag = 0
		}
		s.Add(node, after)
		calls = calls[n:]
	}
}

// messageTag names the message that a turn sends, or with an offset of a chunk the one that it awaits.
func (p *stageWriter) messageTag(t turn, chunk int) int64 {
	const aboveCalls = 1 << 30
	tag := aboveCalls + 2*int64(t.microBatch*len(p.chunks)+chunk)
	if t.back {
		tag++
	}
	return tag
}

func (p *stageWriter) send(t turn) {
	for _, c := range p.Step.send(p.stage, t.local, t.back) {
		stream := &p.main
		if !p.sendsBlock() {
			stream = &p.sends
			stream.Add(graph.Node{Op: graph.Join}, p.main.Last)
		}
		node := graph.Node{Op: graph.Call, Tag: p.messageTag(t, t.local*p.grid.stages+p.stage), Name: int32(PipelineComm)}
		if p.live[c.over] {
			node.Peer = p.callee(c, 0, false)
		} else { // the time passes here, and an empty message tells the receiver
			p.pause(stream, PipelineComm, p.price(c))
			node.Op, node.Mode, node.Peer = graph.Send, graph.Relative|graph.Detached, p.offset(p.grid.peer(c.over, p.stage))
		}
		stream.Add(node)
	}
}

func (p *stageWriter) receive(t turn) {
	from := t.local*p.grid.stages + p.stage - 1
	if t.back {
		from += 2
	}
	if from < 0 || from == len(p.chunks) {
		return
	}
	stage := from % p.grid.stages
	c := p.Step.send(stage, from/p.grid.stages, t.back)[0]
	node := graph.Node{Op: graph.Recv, Mode: graph.Relative, Peer: p.offset(stage), Tag: p.messageTag(t, from), Name: int32(Bubble)}
	if p.live[c.over] {
		node.Op, node.Mode, node.Peer = graph.Call, 0, p.callee(c, 0, true)
	}
	p.main.Add(node)
}

// offset returns the distance in ranks to another stage.
func (p *stageWriter) offset(stage int) int32 { return int32((stage - p.stage) * p.grid.below) }
