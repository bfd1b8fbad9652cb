package network

import (
	"errors"
	"slices"

	"simrun/sim"
)

// A Protocol is what a communication library adds to the cost of the links.
// The zero value adds nothing.
type Protocol struct {
	// Local holds between ranks that need no NIC, and Remote between the others.
	Local, Remote Transport
}

// A Transport is a protocol's cost on one kind of route.
type Transport struct {
	// Latency delays each message's arrival and occupies nothing.
	Latency sim.Time
	// Framing is the bytes that the links carry beside each byte of payload.
	Framing float64
	// Limit caps the rate of one message's payload.
	Limit sim.Rate
}

// Wire returns the bytes that the links carry for a payload.
func (t Transport) Wire(payload sim.Bytes) sim.Bytes {
	return payload + sim.Bytes(float64(payload)*t.Framing)
}

// ProtocolID names a protocol in one simulation. Zero is the zero Protocol.
type ProtocolID uint8

// ErrProtocols reports a simulation with more protocols than an Op can name.
var ErrProtocols = errors.New("a simulation can have 63 protocols, and each size and group of an nccl call is one; give some steps the same size")

// Register returns the name of p. Past the limit it fails the simulation.
func (n *Net) Register(p Protocol) ProtocolID {
	i := slices.Index(n.protocols, p)
	if i < 0 {
		i = len(n.protocols)
		if i == 1<<protocolBits {
			n.Fail(ErrProtocols)
			return 0
		}
		n.protocols = append(n.protocols, p)
	}
	return ProtocolID(i)
}

// Transport returns what the protocol of a message adds on its route.
func (n *Net) Transport(op *Op) Transport {
	p := &n.protocols[op.Protocol()]
	if n.Topology.Local(op.Src, op.Dst) {
		return p.Local
	}
	return p.Remote
}
