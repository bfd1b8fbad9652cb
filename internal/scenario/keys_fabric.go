package scenario

import "simrun/topology"

const (
	whenFabricLinks = `with a cluster.fabric.kind other than "switch"`
	whenLeaves      = `with cluster.fabric.kind = "fat-tree", "rail" or "rail-only"`
	whenPods        = `with cluster.fabric.kind = "fat-tree" and levels = 3`
	whenDragonfly   = `with cluster.fabric.kind = "dragonfly"`
)

var (
	fabricCounts = integers(1, 1<<20)
	gridDims     = listsOf(integers(0, 1<<24)).
			where(func(dims []int) bool { return len(dims) >= 1 && len(dims) <= 12 }, "write from 1 to 12 dimensions, such as [4, 4, 4]")

	fabrics = newVariants[topology.Fabric]("cluster.fabric.kind", "switch", "The network between the NICs.")

	fabricBandwidthKey = newKey("cluster.fabric.bandwidth", bandwidths, "(the NIC's)", "Of each cable between switches, for each direction.").only(whenFabricLinks).chooses("cluster.fabric.cables_per_link")
	cablesKey          = newKey("cluster.fabric.cables_per_link", fabricCounts, "(a node's NICs; 1 if `bandwidth` is given)",
		"Cables that run side by side between two routers, and act as one link.").only(`with cluster.fabric.kind = "dragonfly", "torus" or "mesh"`)
	fabricLatencyKey = newKey("cluster.fabric.latency", times, "(the NIC's)", "Of each link between switches.").only(whenFabricLinks)

	nodesPerLeafKey = newKey("cluster.fabric.nodes_per_leaf", fabricCounts, "(as many as give a leaf 32 NICs)",
		"A fat tree's leaf holds all the NICs of so many nodes, and a rail's leaf one NIC of each.").only(whenLeaves)
	spinesKey = newKey("cluster.fabric.spines", fabricCounts, "(from `oversubscription`)", "Each leaf has one link to each spine.").
			only(whenLeaves).displaces("cluster.fabric.oversubscription")
	oversubscriptionKey = newKey("cluster.fabric.oversubscription", numbers(0.01, 1e6), "1", "The bandwidth of a leaf's NICs over that of its uplinks: 2 is 2:1.").
				only(whenLeaves).displaces("cluster.fabric.spines")
	routingKey = newKey("cluster.fabric.routing", enum(topology.Destination, topology.ECMP, topology.Spray), `"destination"`,
		"A flow takes the spine of its destination modulo `spines`, one that a hash picks, or all of them evenly.").only(whenLeaves)
	treeLevelsKey    = newKey("cluster.fabric.levels", integers(2, 3), "2", "Levels of switches.").only(`with cluster.fabric.kind = "fat-tree"`)
	leavesPerPodKey  = newKey("cluster.fabric.leaves_per_pod", fabricCounts, "32", "Leaves that share their spines.").only(whenPods)
	coresPerSpineKey = newKey("cluster.fabric.cores_per_spine", fabricCounts, "(`leaves_per_pod`)", "Uplinks of each spine; fewer than `leaves_per_pod` oversubscribe the cores.").only(whenPods)

	nodesPerRouterKey  = newKey("cluster.fabric.nodes_per_router", fabricCounts, "(as many as give a router 16 NICs, or more if the machine needs them)", "Nodes on each router.").only(whenDragonfly)
	routersPerGroupKey = newKey("cluster.fabric.routers_per_group", integers(1, 4096), "(twice a router's NICs over `cables_per_link`)", "Routers that are all joined to each other.").only(whenDragonfly)
	globalLinksKey     = newKey("cluster.fabric.global_links", fabricCounts, "(a router's NICs over `cables_per_link`, or more if the groups need them)", "Links from each router to other groups.").only(whenDragonfly)

	fabricDimsKey = newKey("cluster.fabric.dims", gridDims, "[0, 0, 0]", "Nodes along each dimension; those that are 0 grow with the machine.").
			only(`with cluster.fabric.kind = "torus" or "mesh"`)
)

// leafNICs is half the ports of a 64-port switch.
const leafNICs = 32

func init() {
	fabrics.add("switch", func(*reader, *Point) topology.Fabric { return nil })
	fabrics.add("fat-tree", readFatTree)
	fabrics.add("rail", func(r *reader, _ *Point) topology.Fabric { return topology.Rails{Leaves: readLeaves(r, leafNICs)} })
	fabrics.add("rail-only", func(r *reader, _ *Point) topology.Fabric {
		return topology.Rails{Leaves: readLeaves(r, leafNICs), Only: true}
	})
	fabrics.add("dragonfly", readDragonfly)
	fabrics.add("mesh", func(r *reader, p *Point) topology.Fabric {
		return topology.Grid{Dims: fabricDimsKey.get(r), Cables: readCables(r, p)}
	})
	fabrics.add("torus", func(r *reader, p *Point) topology.Fabric {
		return topology.Grid{Dims: fabricDimsKey.get(r), Wrap: true, Cables: readCables(r, p)}
	})
}

func readFabricLink(r *reader, nic topology.Link) topology.Link {
	return topology.Link{Bandwidth: fabricBandwidthKey.getOr(r, nic.Bandwidth), Latency: fabricLatencyKey.getOr(r, nic.Latency)}
}

func readLeaves(r *reader, usualNodes int) topology.Leaves {
	leaves := topology.Leaves{NodesPerLeaf: nodesPerLeafKey.getOr(r, usualNodes)}
	if spinesKey.isSet(r) {
		leaves.Spines = spinesKey.get(r)
	} else {
		leaves.Oversubscription = oversubscriptionKey.get(r)
	}
	leaves.Routing = routingKey.get(r)
	return leaves
}

func readFatTree(r *reader, p *Point) topology.Fabric {
	tree := topology.FatTree{Leaves: readLeaves(r, max(1, leafNICs/p.Cluster.NIC.PerNode))}
	if treeLevelsKey.get(r) == 3 {
		tree.LeavesPerPod = leavesPerPodKey.get(r)
		tree.CoresPerSpine = coresPerSpineKey.getOr(r, tree.LeavesPerPod)
	}
	return tree
}

// readCables makes a link between routers as wide as a node's NICs together, since
// minimal routes take all that a node sends to another over one link.
func readCables(r *reader, p *Point) int {
	if fabricBandwidthKey.isSet(r) {
		return cablesKey.getOr(r, 1)
	}
	return cablesKey.getOr(r, p.Cluster.NIC.PerNode)
}

func readDragonfly(r *reader, p *Point) topology.Fabric {
	return topology.Dragonfly{
		NodesPerRouter: nodesPerRouterKey.get(r), RoutersPerGroup: routersPerGroupKey.get(r),
		GlobalLinks: globalLinksKey.get(r), Cables: readCables(r, p),
	}
}
