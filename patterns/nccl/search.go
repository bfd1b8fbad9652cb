package nccl

import (
	"math"

	"simrun/patterns/collective"
)

// This file gives what NCCL's search of the topology finds. Rates are in GB/s, as NCCL
// counts them.

// A graph is the rings, the trees or the NVLS heads that were found, with the rate of each
// inside a node and between nodes.
type graph struct {
	channels       int
	intra, network float64
}

type found struct {
	ring, tree, nvls graph
	// plainTree says that one GPU of a node handles all of a tree's network traffic.
	plainTree bool
	// oneOrder says that all rings pass the GPUs in the same order.
	oneOrder bool
	// pxn says that NVLink has room for a ring to leave by the NIC by which it came.
	pxn bool
	// running counts the channels of a large call.
	running int
}

// The rates that the search tries, by generation, on one node and on several.
var (
	oldRates = [2][]float64{
		{40, 30, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3},
		{48, 30, 28, 24, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3, 2.4, 1.2, 0.24, 0.12},
	}
	triedRates = [...][2][]float64{
		Volta: oldRates, Ampere: oldRates,
		Hopper: {
			{60, 50, 40, 30, 24, 20, 15, 12, 11, 6, 3},
			{48, 45, 42, 40, 30, 24, 22, 20, 17.5, 15, 12, 6, 3, 2.4, 1.2, 0.24, 0.12},
		},
		Blackwell: {
			{90, 80, 70, 60, 50, 45, 40, 30, 24, 20, 19, 18},
			{96, 86, 80, 48, 45.1, 42, 40, 30, 24, 22, 20, 17.5, 15, 12, 6, 3, 2.4, 1.2, 0.24, 0.12},
		},
	}
)

const (
	mostFound = collective.MaxChannels / 2
	rounding  = 1 + 1e-9
)

func (h *hardware) tried() []float64 { return triedRates[h.Generation][min(h.Domains-1, 1)] }

// roundDown returns the fastest rate tried that is within a limit, or else the limit.
func (h *hardware) roundDown(limit float64) float64 {
	for _, rate := range h.tried() {
		if rate <= limit*rounding {
			return rate
		}
	}
	return limit
}

// linkRates returns what NCCL counts for a GPU's links and for one NIC.
func (h *hardware) linkRates() (gpu, nic float64) {
	gpu, nic = float64(h.cluster.Intra.Bandwidth)/1e9, float64(h.cluster.NIC.Bandwidth)/1e9
	if h.nvlink() {
		gpu *= [...]float64{20.0 / 25, 20.0 / 25, 20.6 / 25, 40.1 / 50}[h.Generation]
	} else {
		gpu *= 48.0 / 64
	}
	pcie := [...]float64{12, 24, 48, 48}[h.Generation]
	if h.Generation == Blackwell && nic > 64 { // such a card needs the next generation of PCIe
		pcie *= 2
	}
	if h.Domains > 1 && h.PerDomain == 1 {
		gpu = max(gpu, float64(h.NICs)*nic)
	}
	return gpu, min(nic, pcie)
}

func (h *hardware) search() (f found) {
	gpu, nic := h.linkRates()
	g, single := h.PerDomain, h.Domains == 1
	f.ring = h.searchRings(gpu, nic)
	c, rate := f.ring.channels, f.ring.network
	f.oneOrder = single && g < mostFound || !single && h.NICs == 1
	f.pxn = !single && g > 1 && h.nvswitch() && float64(c)*rate <= gpu*rounding

	f.tree, f.plainTree = f.ring, g == 1 || !single && h.Generation >= Hopper && h.Host != Grace && h.Rails == g
	switch {
	case !single:
		f.tree.intra = max(rate, h.roundDown(min(2*rate, gpu*float64(g)/float64(c*(g-1)))))
	case g == 2:
		f.tree.intra = 2 * rate
	case g == 4 && h.Generation == Blackwell && h.nvlink():
		f.tree.intra, f.plainTree = h.roundDown(rate*10/9), true
	}

	heads, most := min(g, mostFound), math.Inf(1)
	if !single {
		heads, most = min(heads, h.Rails), nic
	}
	inside := h.roundDown(min(gpu/float64(heads+1), most))
	f.nvls = graph{heads, inside, h.roundDown(min(2*inside, most))}

	f.running = 2 * c
	if !single && h.Generation >= Hopper && f.running < 16 && rate > 45 {
		f.running *= 2
	}
	return f
}

// searchRings finds the rings that carry most, and splits those that are too fast for one
// thread block.
func (h *hardware) searchRings(gpu, nic float64) graph {
	fit := func(rate, link float64) int { return int(min(link*rounding/rate, mostFound)) }
	g, channels, best := h.PerDomain, 0, 0.0
	for _, rate := range h.tried() {
		c := fit(rate, gpu)
		if h.Domains > 1 {
			c = min(c, h.NICs*fit(rate, nic))
			// With a NIC each, every GPU is the last of one ring, and spares that NVLink hop.
			if h.Rails == g && rate <= nic && g-1 <= fit(rate, gpu) && g <= mostFound {
				c = max(c, g)
			}
		}
		if float64(c)*rate > float64(channels)*best*rounding && 2*rate >= best {
			channels, best = c, rate
		}
	}
	switch {
	case channels == 0 && h.Domains == 1: // the links are slower than any rate tried
		channels, best = 1, gpu
	case channels == 0:
		channels, best = 1, min(gpu, nic)
	case best >= 25 && channels < mostFound && (h.Generation < Hopper || best >= 50 || channels <= 4):
		channels, best = min(2*channels, mostFound), best/2
	}
	return graph{channels, best, best}
}

// nvlsChannels does not follow from the search.
func (h *hardware) nvlsChannels() int {
	switch {
	case h.Generation < Blackwell:
		return 16
	case h.Domains == 2:
		return 32
	}
	return 24
}
