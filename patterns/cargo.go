package patterns

import (
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// cargo follows what messages carry: for the Auditor, and to charge each receiver
// for the bytes that it combines.
type cargo struct {
	// followed is unset if neither needs it.
	followed bool
	combine  sim.PerByte
	// toCombine holds the bytes of each message under way.
	toCombine []sim.Bytes
}

func (e *engine) load(id network.OpID, piece Span, effect Effect) {
	if e.auditor != nil {
		e.auditor.Carried(id, piece, effect)
	}
	if effect == Combine {
		for int(id) >= len(e.cargo.toCombine) {
			e.cargo.toCombine = sim.Extend(e.cargo.toCombine)
		}
		e.cargo.toCombine[id] += piece.Size
	}
}

// unload takes a message in. If that needs combining, it reports true, and the
// receive is done when the host is through. A switch combines for free.
func (e *engine) unload(receiver network.Waiter, id network.OpID) (combining bool) {
	if e.auditor != nil {
		e.auditor.Received(id)
	}
	if int(id) >= len(e.cargo.toCombine) {
		return false
	}
	net, d := e.context.net, e.cargo.combine.Time(e.cargo.toCombine[id])
	e.cargo.toCombine[id] = 0
	op := net.Op(id)
	if d == 0 || op.Via == topology.ToSwitch || net.Protocol(op).Fused {
		return false
	}
	_, work := net.Compute(op.Dst, d)
	work.Sender = receiver
	return true
}
