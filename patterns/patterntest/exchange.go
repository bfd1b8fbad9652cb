package patterntest

import (
	"simrun/patterns"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// A Message is one send with its receive.
type Message struct {
	From, To int
	Size     sim.Bytes
	Via      topology.Via
	Protocol network.Protocol
}

// An Exchange is a machine that issues all its messages at time 0.
type Exchange struct{ Messages []Message }

// React implements patterns.Machine.
func (x *Exchange) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason != patterns.Begin {
		return
	}
	for tag, m := range x.Messages {
		if m.From == c.Rank() {
			c.Send(m.To, tag, m.Size).Via(m.Via).Using(c.Protocol(m.Protocol))
		}
		if m.To == c.Rank() {
			c.Recv(m.From, tag)
		}
	}
}
