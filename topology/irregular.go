package topology

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
)

// A Switch is a leaf, which has nodes, or lies above other switches.
type Switch struct {
	Name string
	// Children are places in the list of switches, all before this one.
	Nodes, Children []int32
}

// An Irregular fabric is a list of switches. Leaves may differ in size, a switch may have
// several parents, and a node on several leaves divides its NICs among them in order.
//
// One upper switch stands for many real ones, so as many cables lead up to it as the
// bandwidth needs. Every leaf has the uplinks of the fullest one.
type Irregular struct {
	Switches []Switch
	// Oversubscription is that of the fullest leaf, and UpperOversubscription that of each
	// switch above the leaves. Zero is 1.
	Oversubscription, UpperOversubscription float64
	Routing                                 Routing
}

// A trunk is the cables from a switch to one of its parents.
type trunk struct {
	child, parent int32
	cables        divisor
	first         LinkID
	link          Link // each cable, or their bundle
}

type irregular struct {
	routing  Routing
	switches []Switch
	// up and down hold each switch's trunks. Those up are in the order of the parents.
	up, down [][]*trunk
	// leaf and port are by NIC. Ports are numbered leaf by leaf, as in a tree.
	leaf, port []int32
	islands    []int32 // by node
	directions directionsCache
	// forked is set if a switch has several parents. If none has, routes need no directions.
	forked bool
}

const switchKind = "switch"

// Lay implements Fabric.
func (f *Irregular) Lay(s Site) (Wiring, error) {
	count := len(f.Switches)
	w := &irregular{routing: f.Routing, switches: f.Switches, up: make([][]*trunk, count), down: make([][]*trunk, count)}
	for parent, sw := range f.Switches {
		for _, child := range sw.Children {
			if child < 0 || int(child) >= parent {
				return nil, fmt.Errorf("the switch %s must come after its children", sw.Name)
			}
			k := &trunk{child: child, parent: int32(parent)}
			w.up[child], w.down[parent] = append(w.up[child], k), append(w.down[parent], k)
			w.forked = w.forked || len(w.up[child]) > 1
		}
	}
	fullest, err := w.plugNICs(s)
	if err != nil {
		return nil, err
	}
	w.layTrunks(s, f, fullest)
	w.findIslands(s)
	w.directions.init(w.up)
	return w, nil
}

// plugNICs hangs each NIC on a leaf, and returns how many the fullest has.
func (w *irregular) plugNICs(s Site) (fullest int32, err error) {
	leavesOf := make([][]int32, s.Nodes)
	for leaf, sw := range w.switches {
		for _, node := range sw.Nodes {
			if node < 0 || int(node) >= s.Nodes {
				return 0, fmt.Errorf("the switch %s has node %d, and the machine has %d nodes", sw.Name, node, s.Nodes)
			}
			leavesOf[node] = append(leavesOf[node], int32(leaf))
		}
	}
	w.leaf, w.port = make([]int32, s.Nodes*s.NICsPerNode), make([]int32, s.Nodes*s.NICsPerNode)
	used := make([]int32, len(w.switches))
	for nic := range w.leaf {
		node := nic / s.NICsPerNode
		leaves := leavesOf[node]
		if len(leaves) == 0 {
			if s.topology.Cluster.Hosts.has(node) {
				return 0, fmt.Errorf("%s is on no switch", s.topology.NodeName(node))
			}
			continue
		}
		leaf := leaves[nic%s.NICsPerNode*len(leaves)/s.NICsPerNode]
		w.leaf[nic], w.port[nic] = leaf, used[leaf]
		used[leaf]++
		fullest = max(fullest, used[leaf])
	}
	if fullest == 0 {
		return 0, errors.New("no switch has a node")
	}
	leaves := 0
	for leaf, ports := range used {
		used[leaf] = int32(product(leaves, int(fullest)))
		leaves += min(int(ports), 1)
	}
	for nic, leaf := range w.leaf {
		w.port[nic] += used[leaf]
	}
	return fullest, nil
}

// A stage is a leaf, or all the switches that have the same children, such as the spines
// of a pod. Its uplinks are alike, and act as one link under Spray.
type stage struct {
	level     int
	firstNode int32
	up, down  []*trunk
}

// stages returns them from the leaves up.
func (w *irregular) stages() (stages []*stage) {
	byChildren, of := map[string]*stage{}, make([]*stage, len(w.switches))
	for i, sw := range w.switches {
		key := fmt.Sprint(slices.Sorted(slices.Values(sw.Children)))
		st := byChildren[key]
		if st == nil || len(sw.Children) == 0 {
			st = &stage{firstNode: math.MaxInt32}
			for _, node := range sw.Nodes {
				st.firstNode = min(st.firstNode, node)
			}
			for _, child := range sw.Children {
				st.level, st.firstNode = max(st.level, of[child].level+1), min(st.firstNode, of[child].firstNode)
			}
			byChildren[key], stages = st, append(stages, st)
		}
		of[i], st.up, st.down = st, append(st.up, w.up[i]...), append(st.down, w.down[i]...)
	}
	return stages
}

// layTrunks gives each trunk its cables, and adds like stages as one tier.
func (w *irregular) layTrunks(s Site, f *Irregular, fullest int32) {
	type likeness struct {
		level, cables, width int
		link                 Link
	}
	var tiers []likeness
	members, links := map[likeness][]*stage{}, make([]Link, len(w.switches))
	for _, st := range w.stages() {
		if len(st.up) == 0 {
			continue
		}
		link, ratio := s.Link, f.Oversubscription
		below := float64(fullest) * float64(s.topology.Cluster.NIC.Bandwidth)
		if st.level > 0 {
			link, ratio, below = links[st.down[0].child], f.UpperOversubscription, 0
			for _, k := range st.down {
				below += float64(k.cables.n) * float64(links[k.child].Bandwidth)
			}
		}
		cables, link := cablesFor(below/float64(link.Bandwidth)/cmp.Or(ratio, 1)/float64(len(st.up)), link)
		key := likeness{st.level, cables, 1, link}
		if w.routing == Spray {
			key.width = product(cables, len(st.up))
		}
		for _, k := range st.up {
			k.cables, links[k.child] = newDivisor(cables), link
		}
		if members[key] == nil {
			tiers = append(tiers, key)
		}
		members[key] = append(members[key], st)
	}
	for _, key := range tiers {
		addTrunks(s.topology, members[key], key.width, key.link)
	}
}

func addTrunks(t *Topology, stages []*stage, width int, link Link) {
	var trunks []*trunk
	carriers := map[int32]bool{}
	for _, st := range stages {
		trunks, carriers[st.firstNode] = append(trunks, st.up...), true
	}
	each := trunks[0].cables
	first := t.addTier(tier{
		cables: product(len(trunks), int(each.n)), link: link, width: width, parallel: each.n,
		carrier: func(nic int32) bool { return carriers[t.nicsPerNode.div(nic)] },
		ends: func(cable int32) (Vertex, Vertex) {
			k := trunks[each.div(cable)]
			return Vertex{switchKind, k.child}, Vertex{switchKind, k.parent}
		},
	})
	for i, k := range trunks {
		k.first, k.link = linkOf(first, int32(i*int(each.n)/width), forward), t.tiers[len(t.tiers)-1].link
	}
}

// findIslands gives one number to the nodes whose like-numbered NICs reach each other.
func (w *irregular) findIslands(s Site) {
	part := make([]int32, len(w.switches)) // of the fabric, from 1
	hops := slices.Repeat([]int32{unreached}, len(part))
	for i := range int32(len(part)) {
		if part[i] == 0 {
			for _, reached := range w.search(hops, []int32{i}) {
				part[reached] = i + 1
			}
		}
	}
	numbers, parts := map[string]int32{}, make([]rune, s.NICsPerNode)
	w.islands = make([]int32, s.Nodes)
	for node := range w.islands {
		for i := range parts {
			parts[i] = 1<<16 + part[w.leaf[node*len(parts)+i]] // clear of the surrogates
			s.topology.railOnly = s.topology.railOnly || parts[i] != parts[0]
		}
		if _, known := numbers[string(parts)]; !known {
			numbers[string(parts)] = int32(len(numbers))
		}
		w.islands[node] = numbers[string(parts)]
	}
}

func (w *irregular) Reduces() bool             { return true }
func (w *irregular) adapts() bool              { return w.routing == Adaptive }
func (w *irregular) SwitchOf(nic int32) Vertex { return Vertex{switchKind, w.leaf[nic]} }

// trunkTo returns the trunk from a switch to one of its parents.
func (w *irregular) trunkTo(child, parent int32) *trunk {
	up := w.up[child]
	return up[sort.Search(len(up)-1, func(i int) bool { return up[i].parent >= parent })]
}
