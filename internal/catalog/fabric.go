package catalog

import (
	"slices"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/topology"
)

const (
	whenFabricLinks = `with a cluster.fabric.kind other than "switch"`
	whenLeaves      = `with cluster.fabric.kind = "fat-tree", "rail" or "rail-only"`
	whenPods        = `with cluster.fabric.kind = "fat-tree" or "rail", and levels = 3`
	whenDragonfly   = `with cluster.fabric.kind = "dragonfly"`
)

var (
	fabricCounts = config.Integers(1, 1<<20)
	gridDims     = config.ListsOf(config.Integers(0, 1<<24)).
			Where(func(dims []int) bool { return len(dims) >= 1 && len(dims) <= 12 }, "write from 1 to 12 dimensions, such as [4, 4, 4]")

	fabricKey = newKey("cluster.fabric.kind", config.Texts, `"switch"`, "The network between the NICs.")

	fabricBandwidthKey = newKey("cluster.fabric.bandwidth", config.Bandwidths, "(the NIC's)", "Of each cable between switches, for each direction.").Only(whenFabricLinks).Chooses("cluster.fabric.cables_per_link")
	cablesKey          = newKey("cluster.fabric.cables_per_link", fabricCounts, "(a node's NICs; 1 if `bandwidth` is given)",
		"Cables that run side by side between two routers, and act as one link.").Only(`with cluster.fabric.kind = "dragonfly", "torus" or "mesh"`)
	fabricLatencyKey = newKey("cluster.fabric.latency", config.Times, "(the NIC's)", "Of each link between switches.").Only(whenFabricLinks)

	nodesPerLeafKey = newKey("cluster.fabric.nodes_per_leaf", fabricCounts, "(as many as give a leaf 32 NICs)",
		"A fat tree's leaf holds all the NICs of this many nodes, and a rail's leaf one NIC of each.").Only(whenLeaves)
	spinesKey = newKey("cluster.fabric.spines", fabricCounts, "(from `oversubscription`)", "Each leaf has one link to each spine.").
			Only(whenLeaves).Displaces("cluster.fabric.oversubscription")
	oversubscriptionKey = newKey("cluster.fabric.oversubscription", config.Numbers(0.01, 1e6), "1", "The bandwidth of a leaf's NICs over that of its uplinks: 2 is 2:1.").
				Only(`with cluster.fabric.kind = "fat-tree", "rail", "rail-only" or "file"`).Displaces("cluster.fabric.spines")
	routingKey = newKey("cluster.fabric.routing", config.Enum(topology.Destination, topology.ECMP, topology.Spray, topology.Adaptive), `"destination"`,
		"A flow takes the spine of its destination modulo `spines`, one that a hash picks, all of them evenly, or the least loaded when it starts.").
		Only(`with cluster.fabric.kind = "fat-tree", "rail", "rail-only" or "file", or as "destination" or "adaptive" to a dragonfly`)
	treeLevelsKey    = newKey("cluster.fabric.levels", config.Integers(2, 3), "2", "Levels of switches.").Only(`with cluster.fabric.kind = "fat-tree" or "rail"`)
	leavesPerPodKey  = newKey("cluster.fabric.leaves_per_pod", fabricCounts, "32", "Leaves that share their spines.").Only(whenPods)
	coresPerSpineKey = newKey("cluster.fabric.cores_per_spine", fabricCounts, "(`leaves_per_pod`)", "Uplinks of each spine; fewer than `leaves_per_pod` oversubscribe the cores.").Only(whenPods)

	nodesPerRouterKey  = newKey("cluster.fabric.nodes_per_router", fabricCounts, "(as many as give a router 16 NICs, or more if the machine needs them)", "Nodes on each router.").Only(whenDragonfly)
	routersPerGroupKey = newKey("cluster.fabric.routers_per_group", config.Integers(1, 4096), "(twice a router's NICs over `cables_per_link`)", "Routers that are all joined to each other.").Only(whenDragonfly)
	globalLinksKey     = newKey("cluster.fabric.global_links", fabricCounts, "(a router's NICs over `cables_per_link`, or more if the groups need them)", "Links from each router to other groups.").Only(whenDragonfly)

	fabricDimsKey = newKey("cluster.fabric.dims", gridDims, "[0, 0, 0]", "Nodes along each dimension; those that are 0 grow with the machine.").
			Only(`with cluster.fabric.kind = "torus" or "mesh"`)
)

// leafNICs is half the ports of a 64-port switch.
const leafNICs = 32

func builtinFabrics() []Fabric {
	rails := func(only bool) func(*Reader, *experiment.Point) topology.Fabric {
		return func(r *Reader, _ *experiment.Point) topology.Fabric {
			f := topology.Rails{Leaves: readLeaves(r, leafNICs), Only: only}
			if !only {
				f.LeavesPerPod, f.CoresPerSpine = readPods(r)
			}
			return f
		}
	}
	grid := func(wrap bool) func(*Reader, *experiment.Point) topology.Fabric {
		return func(r *Reader, p *experiment.Point) topology.Fabric {
			return topology.Grid{Dims: fabricDimsKey.Get(r), Wrap: wrap, Cables: readCables(r, p)}
		}
	}
	return []Fabric{
		{Name: "switch", Read: func(*Reader, *experiment.Point) topology.Fabric { return nil }}, {Name: "fat-tree", Read: readFatTree},
		{Name: "rail", Read: rails(false)}, {Name: "rail-only", Read: rails(true)}, {Name: "dragonfly", Read: readDragonfly},
		{Name: "mesh", Read: grid(false)}, {Name: "torus", Read: grid(true)}, {Name: "file", Read: readFileFabric},
	}
}

func readFabricLink(r *Reader, nic topology.Link) topology.Link {
	return topology.Link{Bandwidth: fabricBandwidthKey.GetOr(r, nic.Bandwidth), Latency: fabricLatencyKey.GetOr(r, nic.Latency)}
}

func readLeaves(r *Reader, usualNodes int) topology.Leaves {
	leaves := topology.Leaves{NodesPerLeaf: nodesPerLeafKey.GetOr(r, usualNodes)}
	if spinesKey.IsSet(r) {
		leaves.Spines = spinesKey.Get(r)
	} else {
		leaves.Oversubscription = oversubscriptionKey.Get(r)
	}
	leaves.Routing = routingKey.Get(r)
	return leaves
}

func readFatTree(r *Reader, p *experiment.Point) topology.Fabric {
	tree := topology.FatTree{Leaves: readLeaves(r, max(1, leafNICs/p.Cluster.NIC.PerNode))}
	tree.LeavesPerPod, tree.CoresPerSpine = readPods(r)
	return tree
}

func readPods(r *Reader) (leaves, cores int) {
	if treeLevelsKey.Get(r) == 2 {
		return 0, 0
	}
	leaves = leavesPerPodKey.Get(r)
	return leaves, coresPerSpineKey.GetOr(r, leaves)
}

// readCables makes a link between routers as wide as a node's NICs together, since
// minimal routes take all that a node sends to another over one link.
func readCables(r *Reader, p *experiment.Point) int {
	if fabricBandwidthKey.IsSet(r) {
		return cablesKey.GetOr(r, 1)
	}
	return cablesKey.GetOr(r, p.Cluster.NIC.PerNode)
}

func readDragonfly(r *Reader, p *experiment.Point) topology.Fabric {
	return topology.Dragonfly{
		NodesPerRouter: nodesPerRouterKey.Get(r), RoutersPerGroup: routersPerGroupKey.Get(r),
		GlobalLinks: globalLinksKey.Get(r), Cables: readCables(r, p), Adaptive: readDragonflyRouting(r) == topology.Adaptive,
	}
}

func readDragonflyRouting(r *Reader) topology.Routing {
	ofTrees := func(routing topology.Routing) bool { return routing == topology.ECMP || routing == topology.Spray }
	if given := routingKey.Given(r); slices.ContainsFunc(given, ofTrees) && !slices.Contains(given, topology.Adaptive) {
		return topology.Destination // the key is meant for the sweep's trees
	}
	routing := routingKey.Get(r)
	if ofTrees(routing) {
		routingKey.Refuse(r, `this routing chooses among spines, and a dragonfly has none; write "destination" or "adaptive", or give it a [[case]] of its own`)
	}
	return routing
}
