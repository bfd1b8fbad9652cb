package network

import (
	"cmp"

	"simrun/sim"
)

// A Protocol is what a communication library adds to the cost of the links.
// The zero value adds nothing.
type Protocol struct {
	// Local holds between ranks that need no NIC, and Remote between the others.
	Local, Remote Transport
	// Fused says that data is combined as it moves, so a receiver pays nothing more for that.
	Fused bool
	// PXN sets that of each message's Flow.
	PXN bool
	// Overlapped says that the overhead delays a message without holding its sender, as
	// when each channel of a kernel passes its chunks on by itself.
	Overlapped bool
}

// A Transport is a protocol's cost on one kind of route.
type Transport struct {
	// Latency delays each message's arrival and occupies nothing.
	Latency sim.Time
	// Framing is the bytes that the links carry beside each byte of payload.
	Framing float64
	// Limit caps the rate of one message's payload.
	Limit sim.Rate
	// Window, if set, caps it further, to so much payload in each round trip.
	Window sim.Bytes
}

// Over returns the transport on a route of some latency, with its Window in its Limit.
func (t Transport) Over(latency sim.Time) Transport {
	if trip := 2 * latency.Add(t.Latency).Seconds(); t.Window > 0 && trip > 0 {
		most := sim.Rate(max(1, min(float64(t.Window)/trip, 1<<62)))
		t.Limit = min(cmp.Or(t.Limit, most), most)
	}
	return t
}

// Wire returns the bytes that the links carry for a payload.
func (t Transport) Wire(payload sim.Bytes) sim.Bytes {
	return payload + sim.Bytes(float64(payload)*t.Framing)
}

// ProtocolID names a protocol in one simulation. Zero is the zero Protocol.
type ProtocolID int32

// Register returns the name of p.
func (d *Driver) Register(p Protocol) ProtocolID {
	id, known := d.protocolID[p]
	if !known {
		id = ProtocolID(len(d.protocols))
		d.protocols, d.protocolID[p] = append(d.protocols, p), id
	}
	return id
}

// Protocol returns how a message is carried.
func (n *Net) Protocol(op *Op) *Protocol { return &n.protocols[op.Protocol] }

// Transport returns what the protocol of a message adds on its route.
func (n *Net) Transport(op *Op) Transport {
	if n.Topology.Local(op.Src, op.Dst) {
		return n.Protocol(op).Local
	}
	return n.Protocol(op).Remote
}
