package pscr

import (
	"math/bits"

	"simrun/patterns/workload"
	"simrun/topology/gpu"
)

// localLength is the longest tridiagonal system that fits in a work group's memory.
const localLength = 512

// solveLaunches returns how many launches solve tridiagonal systems of a length:
// pscrCL takes 6 at 1024, 8 at 2048 and 10 at 4096.
func solveLaunches(length int) int {
	if length <= localLength {
		return 1
	}
	return 4 + 2*bits.Len(uint((length-1)/localLength))
}

// work returns the flops and bytes of a group for each element of a vector.
func (p Problem) work(l Launch, g Group) (flops, bytes int) {
	switch {
	case l.Kernel == Build:
		return 2*len(g.Reads) - 1, 8 * (len(g.Reads) + 1)
	case l.Kernel == Solve && p.Length > localLength:
		return 20, 100
	case l.Kernel == Solve:
		return 20, 16
	case l.Kernel == Update && l.Stage == Reduction:
		return 4, 32
	case l.Kernel == Update:
		return 0, 16
	case l.Kernel == Sum && g.Count > 0:
		return 2 * g.Count, 8 * (g.Count + 1)
	case g.Count > 1:
		return g.Count - 1, 8 * (g.Count + 1)
	}
	return 0, 0
}

// launch adds one of a share's launches to k.
func (p Problem) launch(k *workload.Kernels, timer *gpu.Launch, h *share, l Launch) {
	parts, scale := 1, float64(p.Length)
	if l.Kernel == Solve {
		parts = solveLaunches(p.Length)
		scale /= float64(parts) * p.SolveEfficiency
	}
	total := 0
	timer.Begin(1)
	h.runs(l, func(g Group, count int) {
		flops, bytes := p.work(l, g)
		timer.Add(count, gpu.Work{Flops: scale * float64(flops), Bytes: scale * float64(bytes)})
		total += count * flops
	})
	d := timer.End()
	k.Add(d, l.Groups, float64(total*p.Length))
	for range parts - 1 {
		k.Add(d, l.Groups, 0)
	}
}
