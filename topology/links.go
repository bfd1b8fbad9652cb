package topology

import (
	"fmt"
	"strconv"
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
	// parallel, if set, is how many cables in a row have the same ends, and so need a number.
	parallel int32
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
