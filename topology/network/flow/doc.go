// Package flow is the network model in which messages share links. A message
// drains at its max-min fair share of every link on its route, its send is done
// with the last byte, and it arrives the sum of the links' latencies later.
//
// # Max-min fair rates
//
// Rates are max-min fair when each flow either runs at its peak, the rate that it would
// have alone, or has a bottleneck: a full link on which no flow is faster. The rate of the
// flows that a link holds back is its level. The textbook method, progressive filling, finds
// the link with the lowest level, fixes its flows, and goes on with the rest. To do that at
// every start and end would be far too slow, so the package has two methods.
//
// Settling (shared.go, settle.go) repairs the rates locally. A link gets a record, a sharedLink,
// only while flows meet on it. Its bottlenecked flows have one rate and one clock, so a change
// of level costs nothing for each. The others, its transit flows, it knows only as classes of
// equal rate (class.go). A change spreads from link to link until no level moves.
//
// A refill (refill.go) is progressive filling over flat arrays. The solver switches to it when
// settling has cost more, which happens where each change reaches nearly all flows. Once
// exact rates have been dear, and unless the run is Exact, it fills once for a batch of changes.
//
// Both methods count their own steps, never the clock, so results are the same on every machine.
package flow
