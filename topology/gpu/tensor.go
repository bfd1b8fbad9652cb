package gpu

import (
	"simrun/sim"
	"simrun/topology"
)

// Tensor times the kernels of deep learning: matrix products on tensor cores, fused
// attention, and kernels that only stream through memory.
type Tensor struct {
	Device topology.GPU
	// Peak16 is the dense rate of 16-bit products. PeakNarrow is that of the Narrow ones,
	// whose inputs have NarrowBytes each.
	Peak16, PeakNarrow sim.Flops
	NarrowBytes        float64
	Efficiency
}

// Efficiency says how far kernels fall short of the device's peaks.
type Efficiency struct {
	// Matmul is the share of the peak that a very large product reaches. A narrow product
	// reaches Narrow times that share of its own peak.
	Matmul, Narrow float64
	// Ramp is the inner dimension at which a tile spends half its time starting and ending.
	Ramp float64
	// Tail is the part of a wave of tiles for which the device is idle, as a product ends.
	Tail float64
	// Attention is the share of the 16-bit peak that fused attention reaches at length.
	Attention float64
	// Elementwise is the share of the memory's bandwidth that other kernels reach.
	Elementwise float64
}

// Perfect is the Efficiency of a calculation by hand.
var Perfect = Efficiency{Matmul: 1, Narrow: 1, Attention: 1, Elementwise: 1}

// A Product is a Batch of products of Rows by Inner and Inner by Columns.
type Product struct {
	Batch, Rows, Inner, Columns float64
	Narrow                      bool
}

// Flops counts a multiplication and an addition as two.
func (p Product) Flops() float64 { return 2 * p.Batch * p.Rows * p.Inner * p.Columns }

// An SM works on one tile of the result at a time.
const tileElements = 128 * 256

// Product returns how long p takes. A short inner dimension and a small result both lower its rate.
func (t *Tensor) Product(p Product) sim.Time {
	rate, width := float64(t.Peak16)*t.Matmul, 2.0
	if p.Narrow {
		rate, width = float64(t.PeakNarrow)*t.Matmul*t.Narrow, t.NarrowBytes
	}
	results := float64(p.Batch * p.Rows * p.Columns)
	idle := float64(t.Tail * tileElements * float64(t.Device.SMs))
	inputs := float64(p.Batch * p.Inner * (p.Rows + p.Columns) * width)
	return max(sim.Seconds(2*(results+idle)*(p.Inner+t.Ramp)/rate), t.Stream(inputs+2*results, 1))
}

// Fused returns how long a fused attention kernel takes over some flops, where each query
// meets so many keys of some width.
func (t *Tensor) Fused(flops, keys, width float64) sim.Time {
	return sim.Seconds(flops * (1 + t.Ramp/keys) * (1 + t.Ramp/16/width) / (float64(t.Peak16) * t.Attention))
}

// Stream returns how long it takes to read and write some bytes, at a share of the memory's bandwidth.
func (t *Tensor) Stream(bytes, share float64) sim.Time {
	if t.Device.MemoryBandwidth == 0 {
		return 0
	}
	return sim.Seconds(bytes / (share * float64(t.Device.MemoryBandwidth)))
}
