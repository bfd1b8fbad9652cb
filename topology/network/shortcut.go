package network

import "strings"

// Shortcuts is a set of ways to spare work that are close to the long way, but not equal.
type Shortcuts uint8

const (
	// BulkTransfers send many chunks or steps on a connection as one message.
	BulkTransfers Shortcuts = 1 << iota
	// BatchedRates share the links out again only after many messages have begun or ended.
	BatchedRates
	// RehearsedCollectives are simulated once on idle links, and then take that long at each call.
	RehearsedCollectives
)

func (s Shortcuts) String() string {
	var names []string
	for i, name := range []string{"bulk-transfers", "batched-rates", "rehearsed-collectives"} {
		if s&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, "+")
}

// Allows reports whether the run may take a shortcut. One long message would miss the
// detours that hold up each of many short ones, and would choose its route only once.
func (c *Config) Allows(s Shortcuts) bool {
	return !c.Exact && (s != BulkTransfers || !c.Noise.Detours.on() && !Reroutes(c.Topology, c.Noise))
}

// Take records that it has.
func (c *Config) Take(s Shortcuts) {
	if c.Taken != nil {
		*c.Taken |= s
	}
}
