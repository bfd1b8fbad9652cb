package nccl

import (
	"math"
	"math/bits"

	"simrun/sim"
)

// This file is the rule by which NCCL 2.30 ranks its options. Its constants are
// NCCL's, in microseconds and GB/s, and none of them enters a simulated time.

type byProtocol [3]float64

func (b byProtocol) of(p Protocol) float64 { return b[p-1] }

type latencies struct{ base, nvlink, pcie, network byProtocol }

var (
	ringLatencies = latencies{byProtocol{6.6, 14, 8.4}, byProtocol{0.6, 1.9, 3.4}, byProtocol{1, 2.5, 5.7}, byProtocol{2.7, 4, 14}}
	treeLatencies = latencies{byProtocol{6.8, 14, 8.4}, byProtocol{0.6, 1.25, 4}, byProtocol{1, 1.9, 4}, byProtocol{5, 8.5, 14}}

	// By generation, and then for one, two and more nodes. Volta's are estimates.
	llCaps        = [4][3]float64{{39, 39, 20.4}, {87.7, 39, 20.4}, {141, 39, 20.4}, {282, 39, 20.4}}
	treeCaps      = [4][3]float64{{26.5, 18.5, 10}, {24, 23.6, 17.8}, {38.7, 41.4, 36}, {70, 42.8, 24}}
	treeLL128Caps = [4][3]float64{{20, 20, 20}, {20, 20, 20}, {36.7, 36.7, 29}, {55.6, 31.67, 20}}
	nvlsTreeCaps  = [4][3]float64{Hopper: {0, 57.7, 45.5}, Blackwell: {0, 96, 80}}
	ringLL128Caps = [4]float64{20, 20, 36.7, 40}

	// Tenths of a tree's bandwidth, for each power of two from 64 B on.
	treeTenths = [3][23]float64{
		{10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10},
		{10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10},
		{9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9},
	}
)

// expected returns the time that NCCL expects of an option.
func (h *hardware) expected(o Operation, size sim.Bytes, a Algorithm, p Protocol) float64 {
	var latency, bandwidth float64
	switch a {
	case Ring:
		latency, bandwidth = h.expectRing(o, size, p)
	case Tree:
		latency, bandwidth = h.expectTree(size, p)
	default:
		latency, bandwidth = h.expectNVLS(o)
	}
	return latency + float64(size)/1e3/math.Max(bandwidth, math.SmallestNonzeroFloat32)
}

func (h *hardware) spread() int { return min(h.Domains, 3) - 1 }

func (h *hardware) hop(l *latencies, p Protocol) float64 {
	if h.nvlink() {
		return l.nvlink.of(p)
	}
	return l.pcie.of(p)
}

// steps returns how often a ring passes data on, among so many members.
func (o Operation) steps(members int) int {
	if o == Allreduce {
		return 2 * (members - 1)
	}
	return members - 1
}

// product is never fused with a sum, so it is the same on every processor.
func product[T int | float64](n T, x float64) float64 { return float64(float64(n) * x) }

func (h *hardware) expectRing(o Operation, size sim.Bytes, p Protocol) (latency, bandwidth float64) {
	channels, rate := h.search()
	inside, between := h.hop(&ringLatencies, p), ringLatencies.network.of(p)
	if h.PerDomain == 1 {
		between = treeLatencies.network.of(p)
	}
	if h.Domains > 1 {
		inside = max(inside, byProtocol{1, 1, 3}.of(p))
	}
	steps, crossings := o.steps(h.Ranks), o.steps(h.Domains)
	if o.Rooted() { // a pipeline pays for one hop
		steps, crossings = 1, min(crossings, 1)
	}
	latency = ringLatencies.base.of(p) + product(steps-crossings, inside) + product(crossings, between)
	if o == Allreduce && p == Simple && h.Domains > 1 && size >= sim.Bytes(64*channels*h.Ranks) {
		latency = product(latency, [...]float64{1.9, 1.4, 1.4, 1.4}[h.generation])
	}
	bandwidth = product(channels, rate)
	switch p {
	case LL:
		bandwidth = min(bandwidth/2, llCaps[h.generation][h.spread()])
	case LL128:
		bandwidth = min(0.92*bandwidth, product(channels, ringLL128Caps[h.generation]))
	}
	return latency, bandwidth / o.BusFactor(h.Ranks)
}

func (h *hardware) expectTree(size sim.Bytes, p Protocol) (latency, bandwidth float64) {
	channels, rate := h.search()
	if h.Domains == 2 { // each node sends the data only once, so the links inside may be the limit
		rate = max(rate, min(2*rate, h.intraGBps()/float64(channels)))
	}
	oneWay := product(h.PerDomain-1, h.hop(&treeLatencies, p)) + product(bits.Len(uint(h.Domains))-1, treeLatencies.network.of(p))
	bandwidth = product(channels, min(0.92*rate, treeCaps[h.generation][h.spread()]))
	switch p {
	case LL:
		bandwidth = min(bandwidth/3.8, llCaps[h.generation][h.spread()])
	case LL128:
		share := [...]float64{7.0 / 9, 120.0 / 128, 120.0 / 128}[h.spread()]
		bandwidth = min(bandwidth*share, product(channels, treeLL128Caps[h.generation][h.spread()]))
	}
	if power := bits.Len64(uint64(size>>6)) - 1; power >= 0 && power < len(treeTenths[0]) {
		bandwidth *= treeTenths[p-1][power] / 10
	}
	return treeLatencies.base.of(p) + product(2, oneWay), bandwidth / 2
}

func (h *hardware) expectNVLS(o Operation) (latency, bandwidth float64) {
	// Each GPU heads a channel. Its rate is an estimate of what the search would find.
	heads, efficiency, fastest := float64(h.PerDomain), 0.85, 60.0
	if h.generation == Blackwell {
		efficiency, fastest = 0.74, 90
	}
	rate := min(0.9*h.intraGBps()/heads, fastest) * efficiency * (heads - 1) / heads
	if o != Allreduce {
		return 25, rate * (heads - 1)
	}
	bandwidth = 2 * rate * heads
	if h.Domains > 1 {
		between := h.nicGBps()
		if h.Domains == 2 {
			between *= 2
		}
		bandwidth = min(bandwidth, product(h.Rails, min(between, nvlsTreeCaps[h.generation][h.spread()])))
	}
	return 25 + product(bits.Len(uint(h.Domains))-1, 41.8), bandwidth / o.BusFactor(h.Ranks)
}
