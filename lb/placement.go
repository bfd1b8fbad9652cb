package lb

import "slices"

// A Placement says where objects are, with their replicas. All copies of an object
// share its load and its traffic evenly.
type Placement struct {
	// PE holds that of each object's first copy, and Replicas the further copies.
	PE       []int32
	Replicas []Replica
}

// A Replica is a copy of an object on a PE.
type Replica struct{ Object, PE int32 }

// Placement returns where the objects are now.
func (p *Problem) Placement() Placement { return Placement{p.Assignment(), p.Replicas} }

// Adopt puts the objects where a placement has them.
func (p *Problem) Adopt(l Placement) {
	p.Replicas = l.Replicas
	for i, pe := range l.PE {
		p.Objects[i].PE = pe
	}
}

// Equal reports whether two placements list the same copies in the same order.
func (l Placement) Equal(other Placement) bool {
	return slices.Equal(l.PE, other.PE) && slices.Equal(l.Replicas, other.Replicas)
}

// All yields every copy, the first ones first.
func (l Placement) All(yield func(Replica) bool) {
	for object, pe := range l.PE {
		if !yield(Replica{int32(object), pe}) {
			return
		}
	}
	slices.Values(l.Replicas)(yield)
}

// replicasOf lists the places in Replicas of each object that has any.
func (l Placement) replicasOf() map[int32][]int32 {
	places := map[int32][]int32{}
	for i, r := range l.Replicas {
		places[r.Object] = append(places[r.Object], int32(i))
	}
	return places
}

// Split returns a problem in which each copy is an object, in the order of All, and
// their assignment. With no replicas it is p itself.
func (p *Problem) Split(l Placement) (*Problem, []int32) {
	if len(l.Replicas) == 0 {
		return p, l.PE
	}
	parts, replicas, n := &Problem{GPUs: p.GPUs, PEs: p.PEs}, l.replicasOf(), int32(len(l.PE))
	copies := func(object int32) float64 { return float64(1 + len(replicas[object])) }
	for c := range l.All {
		o := p.Objects[c.Object]
		o.PE, o.GPULoad, o.CPULoad = c.PE, o.GPULoad/copies(c.Object), o.CPULoad/copies(c.Object)
		parts.Objects = append(parts.Objects, o)
	}
	if p.Traffic != nil {
		parts.Traffic = func(object int32, buffer []Peer) []Peer {
			if object >= n {
				object = l.Replicas[object-n].Object
			}
			for _, peer := range p.Traffic(object, nil) {
				pairs := copies(object) * copies(peer.Object)
				buffer = append(buffer, Peer{peer.Object, peer.Out / pairs, peer.In / pairs})
				for _, i := range replicas[peer.Object] {
					buffer = append(buffer, Peer{n + i, peer.Out / pairs, peer.In / pairs})
				}
			}
			return buffer
		}
	}
	return parts, parts.Assignment()
}

// LoadsUnder is Loads for a placement with replicas.
func (p *Problem) LoadsUnder(l Placement) Loads {
	parts, assignment := p.Split(l)
	return parts.Loads(assignment)
}

// Slots lists the objects of each GPU, once for each copy.
func (p *Problem) Slots(l Placement) [][]int32 {
	slots := slices.Repeat([][]int32{{}}, len(p.GPUs))
	for c := range l.All {
		gpu := p.PEs[c.PE].GPU
		slots[gpu] = append(slots[gpu], c.Object)
	}
	return slots
}

// A Transfer brings a copy of an object from one PE to another.
type Transfer struct {
	// Copy is its place in the new placement's All.
	Copy, From, To int32
	// Bytes is 0 inside a GPU.
	Bytes int64
}

// Transfers returns what it takes to get from one placement to another. A GPU fetches
// an object once, from the nearest holder that has been asked least.
func (p *Problem) Transfers(from, to Placement) (transfers []Transfer) {
	type holding struct{ object, gpu int32 }
	replicas, fetched, asked := from.replicasOf(), map[holding]bool{}, make([]int, len(p.GPUs))
	most := len(to.Replicas)
	for object, pe := range to.PE {
		if pe != from.PE[object] {
			most++
		}
	}
	if most == 0 {
		return nil
	}
	transfers = make([]Transfer, 0, most)
	i := int32(-1)
	for c := range to.All {
		i++
		source := from.PE[c.Object]
		if source == c.PE {
			continue
		}
		for _, r := range replicas[c.Object] {
			pe := from.Replicas[r].PE
			nearer := p.distance(source, c.PE) - p.distance(pe, c.PE)
			if nearer > 0 || nearer == 0 && asked[p.PEs[pe].GPU] < asked[p.PEs[source].GPU] {
				source = pe
			}
		}
		t, h := Transfer{Copy: i, From: source, To: c.PE}, holding{c.Object, p.PEs[c.PE].GPU}
		if source == c.PE || fetched[h] {
			continue
		}
		if p.PEs[source].GPU != h.gpu {
			t.Bytes = p.Objects[c.Object].Size
			asked[p.PEs[source].GPU]++
		}
		if len(to.Replicas) > 0 {
			fetched[h] = true
		}
		transfers = append(transfers, t)
	}
	return transfers
}

// Bytes sums those of some transfers, up to MaxBytes.
func Bytes(transfers []Transfer) (sum int64) {
	for _, t := range transfers {
		sum += min(t.Bytes, MaxBytes-sum)
	}
	return sum
}

// How far apart two PEs are.
const (
	samePE = iota
	sameGPU
	sameNode
	otherNode
)

func (p *Problem) distance(from, to int32) int {
	switch x, y := p.PEs[from].GPU, p.PEs[to].GPU; {
	case from == to:
		return samePE
	case x == y:
		return sameGPU
	case p.GPUs[x].Node == p.GPUs[y].Node:
		return sameNode
	}
	return otherNode
}
