package msccl

import (
	"cmp"
	"fmt"
	"slices"

	"simrun/patterns/collective"
	"simrun/sim"
)

// orders is how many orders of execution are tried. A race shows only in some.
const orders = 4

// Check runs the schedule on the names of its chunks. It fails unless the schedule ends and,
// if a kind is given, each rank then holds the result of that collective.
func (s *Schedule) Check(kind *collective.Kind) error {
	if _, err := s.connect(); err != nil {
		return err
	}
	if kind != nil && *kind >= collective.Allgather && s.chunks%s.Ranks() != 0 {
		return fmt.Errorf("nchunksperloop is %d, which %v cannot divide among %d ranks", s.chunks, kind, s.Ranks())
	}
	for order := range orders {
		for _, inPlace := range []bool{true, false} {
			if inPlace && !s.inPlace || !inPlace && !s.outOfPlace {
				continue
			}
			t := s.newTrial(kind, inPlace)
			err := t.run(order)
			if err == nil && kind != nil {
				err = t.judge()
			}
			if err != nil && order > 0 {
				return fmt.Errorf("%w; that is in one order of its blocks, so a dependency is missing", err)
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// A value is what a chunk holds: nothing (0), one input chunk (its number from 1), or a sum.
type value int32

type sum struct {
	// print adds up those of the inputs in it, so that equal sums have equal prints.
	print uint64
	a, b  value
}

// A trial is one run.
type trial struct {
	*Schedule
	kind *collective.Kind
	// inputs is how many chunks each rank gives, and sums holds the values after those.
	inputs  int
	sums    []sum
	buffers []map[byte][]value
	flying  map[connection][][]value
}

func (s *Schedule) newTrial(kind *collective.Kind, inPlace bool) *trial {
	t := &trial{Schedule: s, kind: kind, inputs: s.chunks, flying: map[connection][][]value{}}
	if kind == nil {
		return t
	}
	share, outputs := s.chunks/s.Ranks(), s.chunks
	switch *kind {
	case collective.Allgather:
		t.inputs = share
	case collective.ReduceScatter:
		outputs = share
	}
	for rank, g := range s.gpus {
		in, out := make([]value, t.inputs), make([]value, outputs)
		switch {
		case !inPlace:
		case t.inputs < outputs:
			in = out[rank*share:][:share]
		case t.inputs > outputs:
			out = in[rank*share:][:share]
		default:
			out = in
		}
		for chunk := range in {
			in[chunk] = t.input(rank, chunk)
		}
		t.buffers = append(t.buffers, map[byte][]value{'i': in, 'o': out, 's': make([]value, g.scratch)})
	}
	return t
}

func (t *trial) input(rank, chunk int) value { return value(1 + rank*t.inputs + chunk) }

func (t *trial) firstSum() value { return t.input(t.Ranks(), 0) }

func (t *trial) print(v value) uint64 {
	if v >= t.firstSum() {
		return t.sums[v-t.firstSum()].print
	}
	return sim.Hash(0, uint64(v))
}

func (t *trial) add(a, b value) value {
	t.sums = append(t.sums, sum{t.print(a) + t.print(b), a, b})
	return t.firstSum() + value(len(t.sums)-1)
}

type blockID struct{ rank, id int }

// run takes each block as far as it can go. The first order takes the blocks as they are
// listed, the second backwards, and the others at random and a step at a time.
func (t *trial) run(order int) error {
	next, waiting := make([][]int, t.Ranks()), map[blockID][]blockID{}
	receivers := map[connection]blockID{}
	var ready []blockID
	for rank, g := range t.gpus {
		next[rank] = make([]int, len(g.blocks))
		for id := range g.blocks {
			ready = append(ready, blockID{rank, id})
		}
	}
	for dice := sim.NewSeed(1, order).Stream(0); len(ready) > 0; {
		pick := [...]int{0, len(ready) - 1, dice.IntN(len(ready))}[min(order, 2)]
		at := ready[pick]
		ready[pick] = ready[0]
		ready = ready[1:]
		b, i := &t.gpus[at.rank].blocks[at.id], &next[at.rank][at.id]
		if *i == len(b.steps) {
			continue
		}
		s, in, out := &b.steps[*i], connection{b.receive, at.rank, b.channel}, connection{at.rank, b.send, b.channel}
		if other := (blockID{at.rank, s.afterBlock}); s.afterBlock >= 0 && next[at.rank][s.afterBlock] <= s.afterStep {
			waiting[other] = append(waiting[other], at)
			continue
		}
		if s.receives && len(t.flying[in]) == 0 {
			receivers[in] = at
			continue
		}
		if err := t.perform(at.rank, s, in, out); err != nil {
			return err
		}
		*i++
		ready = append(ready, at)
		if s.publishes {
			ready, waiting[at] = append(ready, waiting[at]...), nil
		}
		if receiver, waits := receivers[out]; waits && s.sends {
			ready = append(ready, receiver)
			delete(receivers, out)
		}
	}
	return t.stuck(next)
}

func (t *trial) stuck(next [][]int) error {
	for rank, g := range t.gpus {
		for id, b := range g.blocks {
			if next[rank][id] == len(b.steps) {
				continue
			}
			s := b.steps[next[rank][id]]
			awaited := fmt.Sprintf("a message from rank %d", b.receive)
			if s.afterBlock >= 0 && next[rank][s.afterBlock] <= s.afterStep {
				awaited = fmt.Sprintf("step %d of block %d", s.afterStep, s.afterBlock)
			}
			return fmt.Errorf("line %d: the schedule is stuck in a cycle of waits, in which step %d of block %d on rank %d awaits %s", s.line, next[rank][id], id, rank, awaited)
		}
	}
	return nil
}

func (t *trial) perform(rank int, s *step, in, out connection) (err error) {
	var values []value
	if s.receives {
		values, t.flying[in] = t.flying[in][0], t.flying[in][1:]
	}
	chunksOf := func(o operand) []value {
		if buffer := t.buffers[rank][o.buffer]; o.offset+s.count <= len(buffer) {
			return buffer[o.offset:][:s.count]
		}
		err = fmt.Errorf("line %d: rank %d uses chunk %d of its buffer %q, which has %d", s.line, rank, o.offset+s.count-1, string(o.buffer), len(t.buffers[rank][o.buffer]))
		return nil
	}
	take := func(wanted bool, o operand) {
		if !wanted || t.kind == nil {
			return
		}
		own := chunksOf(o)
		if values == nil {
			values = slices.Clone(own)
			return
		}
		for i, v := range own {
			values[i] = t.add(values[i], v)
		}
	}
	take(s.readsSource, s.source)
	take(s.readsDestination, s.destination)
	if s.writes && t.kind != nil {
		copy(chunksOf(s.destination), values)
	}
	if s.sends {
		t.flying[out] = append(t.flying[out], values)
	}
	return err
}

// wanted returns the ranks whose chunk, with some number, makes up an output chunk.
func (t *trial) wanted(rank, chunk, root int) (first, end, from int) {
	share := t.chunks / t.Ranks()
	switch *t.kind {
	case collective.Broadcast:
		return root, root + 1, chunk
	case collective.Allgather:
		return chunk / share, chunk/share + 1, chunk % share
	case collective.Alltoall:
		return chunk / share, chunk/share + 1, rank*share + chunk%share
	case collective.ReduceScatter:
		return 0, t.Ranks(), rank*share + chunk
	}
	return 0, t.Ranks(), chunk
}

// judge compares the outputs. No attribute names a root, so any will do.
func (t *trial) judge() error {
	totals := make([]uint64, t.inputs)
	for v := value(1); v < t.firstSum(); v++ {
		totals[int(v-1)%t.inputs] += t.print(v)
	}
	root := 0
	if v := t.buffers[0]['o'][0]; v > 0 && v < t.firstSum() {
		root = int(v-1) / t.inputs
	}
	// wrong returns a rank's first wrong chunk, or -1, and how many are right.
	wrong := func(rank int) (first, right int) {
		first = -1
		for chunk, v := range t.buffers[rank]['o'] {
			from, end, number := t.wanted(rank, chunk, root)
			want := totals[number]
			if end == from+1 {
				want = t.print(t.input(from, number))
			}
			if t.print(v) == want {
				right++
			} else if first < 0 {
				first = chunk
			}
		}
		return first, right
	}
	ranks := make([]int, t.Ranks())
	for rank := range ranks {
		ranks[rank] = rank
	}
	if *t.kind == collective.Reduce {
		ranks = []int{slices.MaxFunc(ranks, func(a, b int) int { _, x := wrong(a); _, y := wrong(b); return cmp.Compare(x, y) })}
	}
	for _, rank := range ranks {
		if chunk, _ := wrong(rank); chunk >= 0 {
			return fmt.Errorf("it is a wrong %v: chunk %d of rank %d ends up %s", t.kind, chunk, rank, t.fault(rank, chunk, root))
		}
	}
	return nil
}

// fault says how an output chunk is wrong.
func (t *trial) fault(rank, chunk, root int) string {
	times := make([]float64, int(t.firstSum())+len(t.sums))
	times[t.buffers[rank]['o'][chunk]] = 1
	for i, s := range slices.Backward(t.sums) {
		times[s.a] += times[int(t.firstSum())+i]
		times[s.b] += times[int(t.firstSum())+i]
	}
	if times[0] > 0 {
		return "with data that was never written"
	}
	first, end, number := t.wanted(rank, chunk, root)
	fault := ""
	for v := value(1); v < t.firstSum(); v++ {
		owner, own := int(v-1)/t.inputs, int(v-1)%t.inputs
		switch belongs := owner >= first && owner < end && own == number; {
		case !belongs && times[v] > 0:
			return fmt.Sprintf("with input chunk %d of rank %d, which does not belong there", own, owner)
		case belongs && times[v] > 1:
			return fmt.Sprintf("with input chunk %d of rank %d %g times", own, owner, times[v])
		case belongs && times[v] == 0:
			fault = cmp.Or(fault, fmt.Sprintf("without input chunk %d of rank %d", own, owner))
		}
	}
	return fault
}
