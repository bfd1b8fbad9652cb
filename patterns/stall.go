package patterns

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"simrun/sim"
)

// A Stall is a run whose events ran out before its ranks ended, or that left a
// message unreceived.
type Stall struct {
	At sim.Time
	// Blocked is in order of rank.
	Blocked []Blocked
}

// Blocked says what one rank waits for.
type Blocked struct {
	Rank int
	// Awaits completes the words "rank 5 awaits".
	Awaits string
}

// A Diagnosed machine does its own matching, so it alone can say what a rank
// that has not ended waits for.
type Diagnosed interface {
	Awaits(rank int) string
}

// A Labelled machine has its own words for the operation to which it gave a token.
type Labelled interface {
	Label(member int, token uint32) string
}

func (s *Stall) Error() string {
	const shown = 8
	var b strings.Builder
	fmt.Fprintf(&b, "stalled at %s:", s.At.Rounded())
	for _, blocked := range s.Blocked[:min(shown, len(s.Blocked))] {
		fmt.Fprintf(&b, "\n  rank %d awaits %s", blocked.Rank, blocked.Awaits)
	}
	if more := len(s.Blocked) - shown; more > 0 {
		fmt.Fprintf(&b, "\n  and %d more ranks are blocked", more)
	}
	return b.String()
}

// stall returns what is left undone, or nil.
func (e *engine) stall(jobs []job) error {
	net := e.context.net
	awaits := map[int]string{}
	for op := range net.Unpaired(e.running > 0) {
		receive := op.Message == nil
		f := &e.frames[op.Receiver.Owner]
		labelled, hasLabels := e.bindings[f.binding].machine.(Labelled)
		switch {
		case receive && hasLabels && op.Receiver.Token > 0:
			awaits[int(op.Dst)] = "a message for " + labelled.Label(int(f.member), op.Receiver.Token-1)
		case receive:
			awaits[int(op.Dst)] = fmt.Sprintf("message %d from rank %d%s", int64(op.Key-f.instance), op.Src, e.within(f))
		case awaits[int(op.Src)] == "":
			awaits[int(op.Src)] = fmt.Sprintf("a receive on rank %d for its message of %v", op.Dst, op.Message.Size)
		}
	}
	if e.running == 0 && len(awaits) == 0 {
		return nil
	}
	for _, j := range jobs {
		d, diagnosed := j.Machine.(Diagnosed)
		for rank := range j.Topology.Ranks() {
			if diagnosed && e.frames[rootSlot(j.first+int32(rank))].style.stage != finished {
				awaits[int(j.first)+rank] = d.Awaits(rank)
			}
		}
	}
	s := &Stall{At: net.Queue.Now()}
	for rank, what := range awaits {
		s.Blocked = append(s.Blocked, Blocked{rank, what})
	}
	slices.SortFunc(s.Blocked, func(a, b Blocked) int { return cmp.Compare(a.Rank, b.Rank) })
	return s
}

func (e *engine) within(f *frame) string {
	if name, ok := e.bindings[f.binding].machine.(fmt.Stringer); ok {
		return " in " + name.String()
	}
	return ""
}
