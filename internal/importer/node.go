package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"simrun/internal/config"
	"simrun/internal/topofile"
	"simrun/sim"
	"simrun/topology"
)

// best returns the first file that gives a figure.
func best[T comparable](d *draft, figure func(*topofile.Node) T) (value T, file string) {
	for _, n := range d.nodes {
		if figure(n.says) != value {
			return figure(n.says), n.name()
		}
	}
	return value, ""
}

// pcie4 is what NCCL counts for 16 lanes.
const pcie4 = 24 * sim.GBps

// presets holds the nearest for each compute capability that has one.
var presets = map[int]string{80: "dgx-a100", 90: "dgx-h100", 100: "dgx-b200", 103: "dgx-b200"}

func (d *draft) nearestPreset() string {
	const linksOfA100 = 12
	sm, _ := best(d, func(n *topofile.Node) int { return n.SM })
	links, _ := best(d, func(n *topofile.Node) int { return n.Links })
	pcie, _ := best(d, func(n *topofile.Node) sim.Rate { return n.PCIeRate })
	if sm > 0 && sm < 90 || sm == 0 && (links == linksOfA100 || pcie > 0 && pcie <= pcie4) {
		sm = 80
	}
	return cmp.Or(presets[sm], "dgx-h100")
}

func (d *draft) describeNode() {
	// A dump has only its job's GPUs, so the file with the most has the first word.
	slices.SortStableFunc(d.nodes, func(a, b source[*topofile.Node]) int { return b.says.GPUs - a.says.GPUs })
	for _, n := range d.nodes {
		for _, note := range n.says.Notes {
			d.note("%s: %s", n.name(), note)
		}
		if first := d.nodes[0]; n.says.GPUs != first.says.GPUs {
			d.note("%s has %d GPUs and %s has %d; the larger count is taken", first.name(), first.says.GPUs, n.name(), n.says.GPUs)
		}
	}
	gpus, file := best(d, func(n *topofile.Node) int { return n.GPUs })
	d.count("cluster.gpus_per_node", gpus, file, d.base.GPUsPerNode)
	if sm, _ := best(d, func(n *topofile.Node) int { return n.SM }); gpus > 0 && presets[sm] != d.Base {
		d.note("the GPU's own figures and NCCL's costs are those of %s, which may be another GPU; --cluster picks the base, and `simrun calibrate` fits the costs", d.Base)
	}
	d.describeIntra()
	d.describeNICs()
}

func (d *draft) count(key string, count int, file string, usual int) {
	if count == 0 {
		d.inherit(key, strconv.Itoa(usual))
	} else {
		d.set(key, strconv.Itoa(count), "from "+file)
	}
}

func rate(r sim.Rate) string { return config.Quote(r.String()) }

func (d *draft) describeIntra() {
	const kindKey, rateKey = "cluster.intra.kind", "cluster.intra.bandwidth"
	i := slices.IndexFunc(d.nodes, func(n source[*topofile.Node]) bool { return n.says.Links > 0 && n.says.GPUs == d.nodes[0].says.GPUs })
	if i < 0 {
		i = slices.IndexFunc(d.nodes, func(n source[*topofile.Node]) bool { return n.says.Wired })
	}
	if i < 0 {
		d.inherit(kindKey, config.Quote(d.base.Intra.Kind.String()))
		d.inherit(rateKey, rate(d.base.Intra.Bandwidth))
		return
	}
	n, from := d.nodes[i].says, "from "+d.nodes[i].name()
	d.set(kindKey, config.Quote(n.Kind.String()), from)
	if n.Kind == topology.PCIe {
		d.set("cluster.intra.gpus_per_switch", strconv.Itoa(n.GPUsPerSwitch), from)
		if pcie, file := best(d, func(n *topofile.Node) sim.Rate { return n.PCIeRate }); pcie > 0 {
			d.set(rateKey, rate(pcie), "from "+file+": the narrowest PCIe link, as NCCL counts it")
		} else if d.base.Intra.Kind == topology.PCIe {
			d.inherit(rateKey, rate(d.base.Intra.Bandwidth))
		} else {
			d.set(rateKey, rate(pcie4), "assumed, since neither the files nor the base say: PCIe 4 x16")
		}
		return
	}
	each, _ := best(d, func(n *topofile.Node) sim.Rate { return n.LinkRate })
	origin := "the usual rate for this GPU"
	if each == 0 {
		each, origin = 25*sim.GBps, "a rate assumed from the base"
		if d.base.Intra.Bandwidth > 18*each { // more than NVLink 4 has
			each *= 2
		}
	}
	d.set(rateKey, rate(each*sim.Rate(n.Links)), fmt.Sprintf("%s: %d links, each of %v, %s", from, n.Links, each, origin))
}

func (d *draft) describeNICs() {
	const rateKey = "cluster.nic.bandwidth"
	// A file that has the rates can tell the compute network's ports from the others.
	nics, file := best(d, func(n *topofile.Node) int {
		if n.NICRate == 0 || n.GPUs < d.nodes[0].says.GPUs {
			return 0
		}
		return n.NICs
	})
	if nics == 0 {
		nics, file = best(d, func(n *topofile.Node) int { return n.NICs })
	}
	d.count("cluster.nic.per_node", nics, file, d.base.NIC.PerNode)
	port, file := best(d, func(n *topofile.Node) sim.Rate { return n.NICRate })
	slot, slotFile := best(d, func(n *topofile.Node) sim.Rate { return n.NICSlot })
	switch {
	case slot > 0 && slot < cmp.Or(port, d.base.NIC.Bandwidth):
		d.set(rateKey, rate(slot), "from "+slotFile+": the most that its PCIe link carries; the port may be slower")
	case port > 0:
		d.set(rateKey, rate(port), fmt.Sprintf("from %s: %g Gb/s", file, float64(port)*8/1e9))
	default:
		d.inherit(rateKey, rate(d.base.NIC.Bandwidth))
	}
	d.base.NIC.PerNode = cmp.Or(nics, d.base.NIC.PerNode)
}
