package lb

// Traffic appends to a buffer the peers of an object: those that it sends to or
// receives from in each phase. Each of a pair lists the other.
type Traffic func(object int32, buffer []Peer) []Peer

// A Peer is an object, with the bytes that go out to it and come in from it.
type Peer struct {
	Object  int32
	Out, In float64
}

// An Edge is the bytes that one object sends to another in a phase.
type Edge struct {
	From, To int32
	Bytes    float64
}

// Graph returns the traffic of some edges between so many objects.
func Graph(objects int, edges []Edge) Traffic {
	peers := make([][]Peer, objects)
	for _, e := range edges {
		if e.From != e.To {
			peers[e.From] = append(peers[e.From], Peer{Object: e.To, Out: e.Bytes})
			peers[e.To] = append(peers[e.To], Peer{Object: e.From, In: e.Bytes})
		}
	}
	return func(object int32, buffer []Peer) []Peer { return append(buffer, peers[object]...) }
}

// Ring returns the traffic of objects that stand in a ring, and send so many bytes
// to each that is up to reach places away on either side.
func Ring(objects, reach int, bytes float64) Traffic {
	n := int32(objects)
	return func(object int32, buffer []Peer) []Peer {
		for d := int32(1); d <= min(int32(reach), n-1); d++ {
			buffer = append(buffer, Peer{(object + d) % n, bytes, bytes}, Peer{(object - d + n) % n, bytes, bytes})
		}
		return buffer
	}
}
