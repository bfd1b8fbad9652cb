package topology

import (
	"fmt"
	"strconv"
	"strings"
)

// LinkID numbers the links of a topology from 0. The two directions of a cable
// are an even number and the next.
type LinkID int32

// The directions of a cable. Forward is away from the GPUs.
const (
	forward LinkID = iota
	backward
)

// MaxLinks is the most that a machine may have.
const MaxLinks = 1 << 27

var errTooLarge = fmt.Errorf("the machine would have over %d links; use fewer nodes, or fewer links for each", MaxLinks)

// A Vertex is a GPU, a NIC or a switch. Its name is such as "leaf3".
type Vertex struct {
	// Kind is a word in lower case.
	Kind   string
	Number int32
}

const (
	gpuKind = "gpu"
	nicKind = "nic"
)

func (p Vertex) String() string { return p.Kind + strconv.Itoa(int(p.Number)) }

// A tier is a run of like cables, such as those from the leaves to the spines.
type tier struct {
	cables int
	// link is one direction of a cable or, once the tier is added, of a bundle.
	link Link
	ends func(cable int32) (from, to Vertex)
	// width is how many cables in a row act as one link. Zero is 1.
	width int
	// carrier picks the NICs whose messages stand for the merged copies that a
	// reducing or multicasting switch puts on these links: those of the first node
	// below them, since each has another share of the data. Nil picks none.
	carrier    func(nic int32) bool
	first, end LinkID
}

// addTier numbers the links of a tier, and returns the first.
func (t *Topology) addTier(r tier) LinkID {
	r.width = max(r.width, 1)
	if r.width > 1 {
		r.link = r.link.scaled(float64(r.width))
	}
	r.first = LinkID(t.links)
	t.links += 2 * (r.cables / r.width)
	if r.cables > MaxLinks || t.links > MaxLinks {
		t.links = MaxLinks + 1
	}
	r.end = LinkID(t.links)
	if r.cables > 0 {
		t.tiers = append(t.tiers, r)
	}
	return r.first
}

// linkOf returns a direction of one of the cables that are numbered from first.
func linkOf(first LinkID, cable int32, way LinkID) LinkID { return first + 2*LinkID(cable) + way }

func (t *Topology) tierOf(id LinkID) *tier {
	i := 0
	for id >= t.tiers[i].end {
		i++
	}
	return &t.tiers[i]
}

// Links returns the number of links.
func (t *Topology) Links() int { return t.links }

// Link returns the figures of a link.
func (t *Topology) Link(id LinkID) Link {
	if t.faults != nil {
		if left, ok := t.faults.thinned[id&^backward]; ok {
			return left
		}
	}
	return t.tierOf(id).link
}

// isInside reports whether a link is inside a node or an NVLink domain.
func (t *Topology) isInside(id LinkID) bool { return id < t.nicLinks }

// NICLink returns the link on which a NIC sends. It receives on the next.
func (t *Topology) NICLink(nic int) LinkID { return linkOf(t.nicLinks, int32(nic), forward) }

// LinkName names a link by where it begins and ends, such as "leaf0-spine3". A
// bundle is such as "leaf0-spines".
func (t *Topology) LinkName(id LinkID) string {
	r := t.tierOf(id)
	a, b := r.ends(int32(int(id-r.first) / 2 * r.width))
	from, to := a.String(), b.String()
	if r.width > 1 {
		to = b.Kind + "s"
	}
	if id&backward != 0 {
		from, to = to, from
	}
	return from + "-" + to
}

// A cable is one of those in a tier.
type cable struct {
	tier   *tier
	number int32
}

func (c cable) link() LinkID { return linkOf(c.tier.first, c.number/int32(c.tier.width), forward) }

// cables yields every cable of the machine.
func (t *Topology) cables(yield func(cable) bool) {
	for i := range t.tiers {
		for n := range int32(t.tiers[i].cables) {
			if !yield(cable{&t.tiers[i], n}) {
				return
			}
		}
	}
}

// FabricCables counts the cables between the fabric's switches.
func (t *Topology) FabricCables() int {
	count := 0
	for _, r := range t.tiers {
		if r.first >= t.fabricLinks {
			count += r.cables
		}
	}
	return count
}

// FabricCable returns the forward link of one of those cables, or of its bundle.
func (t *Topology) FabricCable(n int) LinkID {
	r := t.tierOf(t.fabricLinks)
	for n >= r.cables {
		n -= r.cables
		r = t.tierOf(r.end)
	}
	return cable{r, int32(n)}.link()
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

func (t *Topology) findCables(names []string) ([]cable, error) {
	found := make(map[[2]Vertex]bool, len(names))
	var likely [1 << 12]bool // spares most cables the look-up
	slot := func(a, b Vertex) int { return int(a.Number^b.Number) % len(likely) }
	for _, name := range names {
		ends := parseEnds(name)
		found[ends], likely[slot(ends[0], ends[1])] = false, true
	}
	var cables []cable
	for c := range t.cables {
		a, b := c.tier.ends(c.number)
		if !likely[slot(a, b)] {
			continue
		}
		ends := unordered(a, b)
		if _, wanted := found[ends]; wanted {
			found[ends], cables = true, append(cables, c)
		}
	}
	for _, name := range names {
		if !found[parseEnds(name)] {
			return nil, fmt.Errorf("a machine of %d nodes has no link %.60q; name one by its two ends: %s", t.nodes, name, t.nameRanges())
		}
	}
	return cables, nil
}

func unordered(a, b Vertex) [2]Vertex {
	if a.Kind > b.Kind || a.Kind == b.Kind && a.Number > b.Number {
		a, b = b, a
	}
	return [2]Vertex{a, b}
}

func parseEnds(name string) [2]Vertex {
	parse := func(text string) Vertex {
		text = strings.ToLower(strings.TrimSpace(text))
		kind := strings.TrimRight(text, "0123456789")
		number, err := strconv.ParseInt(text[len(kind):], 10, 32)
		if err != nil {
			return Vertex{}
		}
		return Vertex{kind, int32(number)}
	}
	from, to, _ := strings.Cut(name, "-")
	return unordered(parse(from), parse(to))
}

// nameRanges shows the first and the last cable of each tier.
func (t *Topology) nameRanges() string {
	var ranges []string
	for _, r := range t.tiers {
		a, b := r.ends(0)
		y, z := r.ends(int32(r.cables - 1))
		ranges = append(ranges, fmt.Sprintf("%v-%v to %v-%v", a, b, y, z))
	}
	return strings.Join(ranges, ", ")
}
