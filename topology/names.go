package topology

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Hosts names a machine's nodes. An empty name is a gap, where an NVLink domain has fewer
// nodes than the largest. No job is placed there.
type Hosts struct {
	names   []string
	numbers map[string]int
}

// NewHosts takes a name for each node.
func NewHosts(names []string) *Hosts {
	h := &Hosts{names, make(map[string]int, len(names))}
	for node, name := range names {
		if name != "" {
			h.numbers[name] = node
		}
	}
	return h
}

// Find returns the node of a name.
func (h *Hosts) Find(name string) (node int, ok bool) {
	if h != nil {
		node, ok = h.numbers[name]
	}
	return node, ok
}

// Name returns that of a node.
func (h *Hosts) Name(node int) string { return h.names[node] }

// Nodes lists those that are no gaps.
func (h *Hosts) Nodes() []int { return h.among(len(h.names)) }

func (h *Hosts) among(places int) []int {
	nodes := make([]int, 0, places)
	for node := range places {
		if h.has(node) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (h *Hosts) has(node int) bool { return h == nil || h.names[node] != "" }

// NodeName returns a node's own name, or such as "node 3".
func (t *Topology) NodeName(node int) string {
	if t.Cluster.Hosts == nil {
		return "node " + strconv.Itoa(node)
	}
	return t.Cluster.Hosts.names[node]
}

// perHost returns how many vertices of a kind a named node has, or 0.
func (t *Topology) perHost(kind string) int32 {
	switch {
	case t.Cluster.Hosts == nil:
		return 0
	case kind == gpuKind:
		return t.perNode.n
	case kind == nicKind:
		return t.nicsPerNode.n
	}
	return 0
}

// ownSwitches returns the switches that have names of their own.
func (t *Topology) ownSwitches() []Switch {
	if w, ok := t.outside.(*irregular); ok {
		return w.switches
	}
	return nil
}

// vertexName uses the cluster's own names, such as "dgx07/nic3". A node's only NIC has the node's.
func (t *Topology) vertexName(v Vertex) string {
	switch each := t.perHost(v.Kind); {
	case v.Kind == switchKind && t.ownSwitches() != nil:
		return t.ownSwitches()[v.Number].Name
	case each == 0 || !t.Cluster.Hosts.has(int(v.Number/each)):
		return v.String()
	case each == 1 && v.Kind == nicKind:
		return t.NodeName(int(v.Number))
	default:
		return t.NodeName(int(v.Number/each)) + "/" + Vertex{v.Kind, v.Number % each}.String()
	}
}

// vertexNamed is the inverse of vertexName. It takes the numbered names too.
func (t *Topology) vertexNamed(name string) (Vertex, bool) {
	name = strings.TrimSpace(name)
	if i := slices.IndexFunc(t.ownSwitches(), func(s Switch) bool { return s.Name == name }); i >= 0 {
		return Vertex{switchKind, int32(i)}, true
	}
	host, part, inHost := strings.Cut(name, "/")
	node, known := t.Cluster.Hosts.Find(host)
	switch {
	case !known:
		return parseVertex(name)
	case !inHost:
		return Vertex{nicKind, int32(node)}, t.nicsPerNode.n == 1
	}
	v, ok := parseVertex(part)
	each := t.perHost(v.Kind)
	return Vertex{v.Kind, int32(node)*each + v.Number}, ok && v.Number < each
}

func parseVertex(name string) (Vertex, bool) {
	kind := strings.TrimRight(name, "0123456789")
	number, err := strconv.ParseInt(name[len(kind):], 10, 32)
	return Vertex{strings.ToLower(kind), int32(number)}, err == nil && !strings.Contains(kind, "-")
}

// LinkName names a link by where it begins and ends, such as "leaf0-spine3". A bundle is
// such as "leaf0-spines", and one of several cables side by side such as "rack1-core:3".
func (t *Topology) LinkName(id LinkID) string {
	r := t.tierOf(id)
	number := int32(int(id-r.first) / 2 * r.width)
	a, b := r.ends(number)
	from, to, strand := t.vertexName(a), t.vertexName(b), r.strand(number)
	switch {
	case r.width > 1 && r.parallel == 0:
		to = b.Kind + "s"
	case r.width > int(max(r.parallel, 1)):
		to, strand = "parents", ""
	case r.width > 1:
		strand = ""
	}
	if id&backward != 0 {
		from, to = to, from
	}
	return from + "-" + to + strand
}

func (r *tier) strand(cable int32) string {
	if r.parallel <= 1 {
		return ""
	}
	return ":" + strconv.Itoa(int(cable%r.parallel))
}

// Named returns the forward links of the cables, or of their bundles, that have
// names such as "leaf0-spine3". A name may give its ends in either order.
func (t *Topology) Named(names []string) ([]LinkID, error) {
	cables, err := t.findCables(names)
	links := make([]LinkID, len(cables))
	for i, c := range cables {
		links[i] = c.link()
	}
	return links, err
}

// A cableName stands for all the cables between its ends, unless it has a strand.
type cableName struct {
	ends   [2]Vertex
	strand string
}

func (t *Topology) findCables(names []string) ([]cable, error) {
	found := make(map[cableName]bool, len(names))
	var likely [1 << 12]bool // spares most cables the look-up
	slot := func(a, b Vertex) int { return int(a.Number^b.Number) % len(likely) }
	for _, name := range names {
		n := t.parseCable(name)
		found[n], likely[slot(n.ends[0], n.ends[1])] = false, true
	}
	var cables []cable
	for c := range t.cables {
		a, b := c.tier.ends(c.number)
		if !likely[slot(a, b)] {
			continue
		}
		for _, n := range []cableName{{unordered(a, b), ""}, {unordered(a, b), c.tier.strand(c.number)}} {
			if _, wanted := found[n]; wanted {
				found[n], cables = true, append(cables, c)
			}
		}
	}
	for _, name := range names {
		if !found[t.parseCable(name)] {
			return nil, fmt.Errorf("a machine of %d nodes has no link %.60q; name one by its two ends: %s", len(t.Nodes()), name, t.nameRanges())
		}
	}
	return slices.Compact(cables), nil
}

func unordered(a, b Vertex) [2]Vertex {
	if a.Kind > b.Kind || a.Kind == b.Kind && a.Number > b.Number {
		a, b = b, a
	}
	return [2]Vertex{a, b}
}

// parseCable tries each hyphen, since the ends may have some in their own names.
func (t *Topology) parseCable(name string) (n cableName) {
	if ends := strings.TrimRight(name, "0123456789"); strings.HasSuffix(ends, ":") {
		name, n.strand = name[:len(ends)-1], name[len(ends)-1:]
	}
	for i, letter := range name {
		if letter != '-' {
			continue
		}
		a, isFrom := t.vertexNamed(name[:i])
		b, isTo := t.vertexNamed(name[i+1:])
		if isFrom && isTo {
			n.ends = unordered(a, b)
		}
	}
	return n
}

// nameRanges shows the first and the last cable of the first few tiers.
func (t *Topology) nameRanges() string {
	const shown = 8
	var ranges []string
	for _, r := range t.tiers[:min(shown, len(t.tiers))] {
		name := func(cable int32) string {
			a, b := r.ends(cable)
			return t.vertexName(a) + "-" + t.vertexName(b) + r.strand(cable)
		}
		ranges = append(ranges, name(0)+" to "+name(int32(r.cables-1)))
	}
	return strings.Join(ranges, ", ")
}
