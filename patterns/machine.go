// Package patterns runs ranks as state machines on a simulated network.
//
// A Machine reacts to a Wake by issuing sends, receives, computations and calls
// of other machines through its Context. It sees no network model, and it makes
// each step when it is needed, so memory follows the ranks and the messages in
// flight.
//
// One call of a machine on one rank is an instance. By default an instance is
// woken once all that it has issued is done. An operation given a token with
// Notify wakes it on its own, which is how work runs in the background. An
// instance ends when a reaction leaves it nothing to wait for.
package patterns

import (
	"simrun/sim"
	"simrun/topology/network"
)

// A Machine is a pattern's rule for one rank. All ranks and all instances share
// the value, which must be comparable: make a pointer once and call it often.
// A reaction depends only on the Wake, the Context and the instance's state.
//
// A machine that is a fmt.Stringer is named in the report of a stall.
type Machine interface {
	React(c *Context, w Wake)
}

// A Wake says why an instance is reacting.
type Wake struct {
	Reason Reason
	// Token is what the operation was given, for the reasons from Done on.
	Token uint32
}

// Reason is a kind of Wake.
type Reason uint8

const (
	// Begin is the first reaction of an instance.
	Begin Reason = iota
	// Joined says that all operations without a token are done.
	Joined
	// Done says that an operation with a token is done.
	Done
	// Started says that an operation on which NotifyStart was called has begun.
	Started
	// Arrived says that a loose message has arrived: see Context.SendLoose.
	Arrived
)

// State is what an instance remembers between reactions. It begins as zero, or
// as the caller set it. A machine that needs more keeps here an index into its own.
type State struct {
	Step, A, B int32
}

// A Span is a range of bytes in a collective's buffer.
type Span struct {
	Offset, Size sim.Bytes
}

// Piece returns the i-th of n nearly equal parts of s. The longer ones come first.
func (s Span) Piece(i, n int) Span {
	each, longer := s.Size/sim.Bytes(n), s.Size%sim.Bytes(n)
	piece := Span{s.Offset + sim.Bytes(i)*each + min(sim.Bytes(i), longer), each}
	if sim.Bytes(i) < longer {
		piece.Size++
	}
	return piece
}

// An Effect is what a message does to the pieces at its destination.
type Effect uint8

const (
	// Replace overwrites them.
	Replace Effect = iota
	// Combine adds to them.
	Combine
)

// An Auditor follows the data through a run, to check what a pattern computes.
type Auditor interface {
	// Sent is called when a message is issued, and then Carried for each of its
	// pieces.
	Sent(id network.OpID, src, dst int)
	Carried(id network.OpID, piece Span, effect Effect)
	// Received is called when its receive is done, before the machine reacts.
	Received(id network.OpID)
}
