package pscr

import (
	"fmt"
	"slices"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/workload"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/gpu"
)

// MaxLength is the most elements in a block row.
const MaxLength = 1 << 26

// A Problem is one solve in two dimensions.
type Problem struct {
	// N counts the block rows, and Length the doubles in each.
	N, Length        int
	MaxSumA, MaxSumB int
	// SolveEfficiency is the share of the GPU's rates that tridiagonal solves reach.
	SolveEfficiency float64
}

// Schedule plans the solve on a given number of GPUs, each with its own range of rows.
//
// A segment within one range needs only a vector to or from the left neighbour. One
// that spans several ranges is shared by their GPUs, which allgather its rows and
// reduce its sums. GPUs beyond the number of finest segments stay idle.
func (p Problem) Schedule(device topology.GPU, ranks int) (*workload.Schedule, error) {
	plan, err := NewPlan(p.N, p.MaxSumA, p.MaxSumB)
	if err != nil {
		return nil, err
	}
	if p.Length < 1 || p.Length > MaxLength || !(p.SolveEfficiency > 0) {
		return nil, fmt.Errorf("a row has from 1 to %d elements and the solves an efficiency above zero, not %d and %g", MaxLength, p.Length, p.SolveEfficiency)
	}
	s := spread{Problem: p, plan: plan, starts: plan.ranges(ranks), timer: gpu.NewLaunch(device), schedule: workload.NewSchedule(ranks)}
	for stage, step := range plan.stages {
		s.step(stage, step)
	}
	return s.schedule, nil
}

// ranges returns the first row of each GPU that has any, and then n. A range is some
// segments of one step, each with its upper boundary. That step is the coarsest whose
// segments divide evenly, or nearly so, since the finer ones need no collective.
func (p *Plan) ranges(gpus int) []int32 {
	const plenty = 16 // segments for each GPU; one more is at most 6% more work
	step := p.Steps()
	for segments := 1; step > 1 && segments%gpus != 0 && segments < plenty*gpus; segments *= radix {
		step--
	}
	bounds := slices.Compact(slices.Clone(p.boundaries[step]))
	segments := len(bounds) - 1
	starts := make([]int32, min(gpus, segments)+1)
	for i := range starts {
		starts[i] = min(bounds[i*segments/(len(starts)-1)]+1, int32(p.rows))
	}
	return starts
}

type spread struct {
	Problem
	plan     *Plan
	starts   []int32
	timer    *gpu.Launch
	schedule *workload.Schedule
}

func (s *spread) bytes(vectors int) sim.Bytes { return 8 * sim.Bytes(vectors*s.Length) }

func (s *spread) owner(row int32) int {
	next, _ := slices.BinarySearch(s.starts, row+1)
	return next - 1
}

// A border is a segment that may involve several GPUs. The first of its group is the
// one that holds its sums.
type border struct {
	segment
	group patterns.Group
}

// borders returns the active segments that hold a GPU's first row.
func (s *spread) borders(shares []share) (all []border) {
	for i, h := range shares {
		var b border
		s.plan.segment(&b.segment, h.step, h.from)
		if b.eliminates > 0 && (i == 0 || shares[i-1].from != h.from) {
			first := s.owner(b.lo + 1)
			b.group = patterns.Range(first, 1, s.owner(b.hi-1)-first+1)
			all = append(all, b)
		}
	}
	return all
}

func (s *spread) step(stage Stage, step int) {
	shares := make([]share, len(s.starts)-1)
	for rank := range shares {
		shares[rank] = s.plan.share(step, s.starts[rank], s.starts[rank+1])
	}
	borders := s.borders(shares)
	// A few vectors cross a large group, so the fewest rounds are best.
	allgather, reduce := collective.Find(collective.Allgather, "bruck"), collective.Find(collective.Reduce, "tree")
	round := func(exchange func(b *border, first int)) {
		s.schedule.Round()
		for i := range borders {
			exchange(&borders[i], borders[i].group.Rank(0))
		}
	}
	round(func(b *border, first int) {
		if stage == BackSubstitution && b.lo >= 0 {
			s.schedule.Send(s.owner(b.lo), first, s.bytes(1))
		}
	})
	round(func(b *border, _ int) { s.schedule.Collective(allgather, s.bytes(len(b.inputs(stage))), b.group) })

	sums, updates := make([]workload.Kernels, len(shares)), make([]workload.Kernels, len(shares))
	var launches []Launch
	for rank := range shares {
		launches = shares[rank].appendLaunches(launches[:0], stage)
		for _, l := range launches {
			k := &sums[rank]
			if l.Kernel == Update {
				k = &updates[rank]
			}
			s.launch(k, s.timer, &shares[rank], l)
		}
		s.schedule.Launch(rank, &sums[rank])
	}

	round(func(b *border, first int) {
		vectors := len(b.outputs(stage))
		s.schedule.Collective(reduce, s.bytes(vectors), b.group)
		// The reduce does additions that one GPU would do in its later passes.
		sums[first].Flops += float64((b.group.Size() - 1) * vectors * s.Length)
	})
	round(func(b *border, first int) {
		for _, row := range b.outputs(stage) {
			s.schedule.Send(first, s.owner(row), s.bytes(1))
		}
	})
	for rank := range updates {
		if len(updates[rank].Times) > 0 {
			s.schedule.Launch(rank, &updates[rank])
		}
	}
}
