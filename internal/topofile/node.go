package topofile

import (
	"fmt"
	"slices"

	"simrun/sim"
	"simrun/topology"
)

// A Node is what a file says of one node. A figure that it does not give is zero.
type Node struct {
	GPUs int
	// SM is the GPUs' compute capability, such as 90.
	SM int
	// Wired is set if the file says how the GPUs are joined, which is as Kind says.
	Wired bool
	Kind  topology.IntraKind
	// Links counts each GPU's NVLinks or xGMI links, and LinkRate is that of one.
	Links    int
	LinkRate sim.Rate
	// PCIeRate is what a GPU's PCIe link carries.
	PCIeRate      sim.Rate
	GPUsPerSwitch int
	// NICs counts those of the compute network. NICSlot is the most that one's PCIe link carries.
	NICs             int
	NICRate, NICSlot sim.Rate
	// Notes say where this is only the nearest description.
	Notes []string
}

// maxDevices bounds the GPUs and NICs of a node.
const maxDevices = 1024

var errTooManyDevices = fmt.Errorf("the node passes the limit of %d GPUs and NICs", maxDevices)

func (n *Node) note(format string, args ...any) {
	n.Notes = append(n.Notes, fmt.Sprintf(format, args...))
}

// wireDirectly finds the nearest description of GPUs with so many links between each pair.
func (n *Node) wireDirectly(links [][]int) {
	n.Wired, n.Kind = true, topology.PCIe
	reached := []int{0}
	for i := 0; i < len(reached); i++ {
		for other, count := range links[reached[i]] {
			if count > 0 && !slices.Contains(reached, other) {
				reached = append(reached, other)
			}
		}
	}
	var totals, counts []int
	for gpu, row := range links {
		totals = append(totals, 0)
		for other, count := range row {
			if other != gpu {
				totals[gpu], counts = totals[gpu]+count, append(counts, count)
			}
		}
	}
	switch {
	case slices.Max(totals) == 0:
	case len(reached) < len(links):
		n.note("NVLink joins only some of the GPUs, which simrun cannot describe; the nearest is PCIe alone, which is too slow within those groups")
	default:
		n.Kind, n.Links = topology.FullMesh, slices.Min(totals)
		if slices.Min(counts) != slices.Max(counts) {
			n.note("pairs of GPUs have from %d to %d links, which simrun cannot describe; the nearest is a full mesh that shares out each GPU's %d evenly",
				slices.Min(counts), slices.Max(counts), n.Links)
		}
	}
}
