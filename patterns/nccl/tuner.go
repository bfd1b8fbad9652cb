package nccl

import (
	"math"
	"math/bits"

	"simrun/sim"
)

// This file is the rule by which NCCL ranks its options. Its constants are NCCL's, in
// microseconds and GB/s, and none of them enters a simulated time.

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
	treeTenths = [3][]float64{
		{10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10},
		{10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10},
		{9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9},
	}
	nvlsTreeTenths = append(treeTenths[Simple-1], 9)
)

// expected returns the time that NCCL expects of an option.
func (h *hardware) expected(o Operation, size sim.Bytes, a Algorithm, p Protocol) float64 {
	var latency, bandwidth float64
	switch a {
	case Ring:
		latency, bandwidth = h.ringLatency(o, size, p), h.ringBandwidth(p)*float64(h.Ranks)/float64(o.steps(h.Ranks))
	case Tree:
		latency, bandwidth = h.expectTree(size, p)
	case NVLS, CollNetNVLS:
		latency, bandwidth = h.expectNVLS(o, size, a)
	case PAT:
		latency, bandwidth = h.expectPAT()
	default:
		latency, bandwidth = h.expectCollNet(o, a)
	}
	return latency + float64(size)/1e3/math.Max(bandwidth, math.SmallestNonzeroFloat32)
}

func (h *hardware) hop(l *latencies, p Protocol) float64 {
	if h.nvlink() {
		return l.nvlink.of(p)
	}
	return l.pcie.of(p)
}

func (h *hardware) treeLatencies() *latencies {
	l := treeLatencies
	if h.Version.before(23, 0) {
		l.base[Simple-1] = 0
		if !h.Version.before(19, 0) {
			l.nvlink[Simple-1], l.pcie[Simple-1], l.network[Simple-1] = 28, 28, 28
		}
	}
	return &l
}

// steps returns how often a ring passes data on, among so many members.
func (o Operation) steps(members int) int {
	switch {
	case o == Allreduce:
		return 2 * (members - 1)
	case o.Rooted():
		return members
	}
	return members - 1
}

// product is never fused with a sum, so it is the same on every processor.
func product[T int | float64](n T, x float64) float64 { return float64(float64(n) * x) }

func tenths(row []float64, size sim.Bytes) float64 {
	if power := bits.Len64(uint64(size>>6)) - 1; power >= 0 && power < len(row) {
		return row[power] / 10
	}
	return 1
}

// rate returns that of a channel. With two nodes, each sends the data only once.
func (h *hardware) rate(g graph) float64 {
	if h.Domains <= 2 {
		return g.intra
	}
	return g.network
}

// levelsBelow is the logarithm of the nodes, rounded down.
func (h *hardware) levelsBelow() int { return bits.Len(uint(h.Domains)) - 1 }

func (h *hardware) llCap() float64 {
	switch {
	case h.Domains > 1 && h.Host == AMD:
		return [...]float64{0, 22.5, 19}[h.spread()]
	case h.Generation == Hopper && h.Version.before(21, 0):
		return llCaps[Ampere][h.spread()]
	}
	return llCaps[h.Generation][h.spread()]
}

func (h *hardware) ringLatency(o Operation, size sim.Bytes, p Protocol) float64 {
	base, steps := ringLatencies.base.of(p), o.steps(h.Ranks)
	if o.Rooted() {
		l, hops := &ringLatencies, 1
		if !h.oneOrder {
			hops = steps
			if p == Simple {
				l = h.treeLatencies()
			}
		}
		if h.Domains > 1 {
			return base + product(hops, l.network.of(p))
		}
		return base + product(hops, h.hop(l, p))
	}
	inside, between, crossings := h.hop(&ringLatencies, p), ringLatencies.network.of(p), o.steps(h.Domains)
	if h.Domains == 1 {
		return base + product(steps, inside)
	}
	if old := h.Version.before(23, 0); old && o == Allreduce {
		crossings += 2
	} else if !old && h.PerDomain == 1 {
		between = treeLatencies.network.of(p)
	}
	least := byProtocol{1, 1, 3}.of(p) // what the host takes for a step
	if h.Host == AMD {
		least *= 2
	}
	latency := base + product(steps-crossings, max(inside, least)) + product(crossings, between)
	if o == Allreduce && p == Simple && size >= sim.Bytes(64*h.running*h.Ranks) {
		return product(latency, [...]float64{1.9, 1.4, 1.4, 1.4}[h.Generation])
	}
	return latency
}

func (h *hardware) ringBandwidth(p Protocol) float64 {
	all, channelCap := product(h.ring.channels, h.rate(h.ring)), ringLL128Caps[h.Generation]
	if h.Generation == Blackwell && h.Version.before(29, 0) {
		channelCap = 73.4
	}
	switch {
	case p == LL && h.Version.before(21, 0):
		return min(all/4, h.llCap())
	case p == LL:
		return min(all/2, h.llCap())
	case p == LL128 && h.PerDomain == 1 && h.Version.before(23, 0):
		return min(0.7*all, product(h.ring.channels, channelCap))
	case p == LL128:
		return min(0.92*all, product(h.ring.channels, channelCap))
	}
	return all
}

func (h *hardware) expectTree(size sim.Bytes, p Protocol) (latency, bandwidth float64) {
	l, channels := h.treeLatencies(), h.tree.channels
	oneWay := product(h.PerDomain-1, h.hop(l, p)) + product(h.levelsBelow(), l.network.of(p))
	bandwidth = product(channels, min(0.92*h.rate(h.tree), treeCaps[h.Generation][h.spread()]))
	switch p {
	case LL:
		bandwidth = min(bandwidth/3.8, h.llCap())
	case LL128:
		share := [...]float64{7.0 / 9, 120.0 / 128, 120.0 / 128}[h.spread()]
		bandwidth = min(bandwidth*share, product(channels, treeLL128Caps[h.Generation][h.spread()]))
	}
	if h.plainTree {
		bandwidth *= 0.85
	}
	return l.base.of(p) + product(2, oneWay), bandwidth * tenths(treeTenths[p-1], size) / 2
}

func (h *hardware) expectNVLS(o Operation, size sim.Bytes, a Algorithm) (latency, bandwidth float64) {
	v, heads, isTree := h.Version, float64(h.nvls.channels), a == NVLS && h.Domains > 1
	latency = 25
	if v.before(21, 0) {
		latency = 23
	}
	switch {
	case a == CollNetNVLS:
		latency += 18
	case v.before(19, 0):
		latency += product(h.Domains-1, 38)
	case v.before(28, 9):
		latency += product(h.levelsBelow(), 28)
	default:
		latency += product(h.levelsBelow(), 41.8)
	}
	inside, between := h.nvls.intra*[...]float64{0.85, 0.85, 0.85, 0.74}[h.Generation]*(heads-1)/heads, h.nvls.network
	switch {
	case o != Allreduce:
		return latency, heads * min(inside*float64(h.PerDomain-1)/float64(h.PerDomain), between)
	case v.before(28, 0) && isTree && h.Domains > 2:
		return latency, heads * min(h.nvls.intra, between/2) * 5 / 6
	case v.before(28, 0):
		return latency, heads * min(h.nvls.intra, between) * 5 / 6
	case isTree:
		between = min(between*[...]float64{0, 2, 1}[h.spread()], nvlsTreeCaps[h.Generation][h.spread()])
		if h.Generation == Blackwell && h.Domains > 2 && v.before(30, 0) {
			between = min(between, 44)
		}
	}
	bandwidth = heads * min(2*inside, between) / o.BusFactor(h.Ranks)
	if isTree && h.Generation == Blackwell && h.Host != Grace && !v.before(29, 0) {
		bandwidth *= tenths(nvlsTreeTenths, size)
	}
	return latency, bandwidth
}

func (h *hardware) expectPAT() (latency, bandwidth float64) {
	share := 0.75
	if h.Version.before(24, 0) {
		share = 0.85
	}
	return 8 + product(h.levelsBelow(), 4) + product(h.Ranks, 2.8), share * product(h.tree.channels, h.rate(h.tree))
}

func (h *hardware) expectCollNet(o Operation, a Algorithm) (latency, bandwidth float64) {
	g, heads := float64(h.PerDomain), float64(h.nvls.channels)
	if a == CollNetChain {
		return product(g-1, 5.6) + 30, product(h.tree.channels, h.tree.intra) / 2
	}
	// A head's NIC carries its share once each way, and its GPU's links what all others send.
	gpu, nic := h.linkRates()
	latency, rate := 7.4+product(g-1, 0.8)+31, h.roundDown(min(nic, gpu/(g-1)))
	if o != Allreduce {
		return latency, g * min(rate, 0.9*h.roundDown(nic))
	}
	bandwidth = heads * rate / ((1 + g/heads) / 2)
	if h.Generation >= Hopper {
		bandwidth *= 0.85
	}
	return latency, bandwidth / 2
}
