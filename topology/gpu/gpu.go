// Package gpu says how long kernel launches take.
//
// A launch pays the GPU's overhead, and its work units go, in order, each to the
// slot that is free first. Every slot has an equal share of the flop rate and of
// the memory bandwidth, and a unit takes the longer of the two times.
package gpu

import (
	"simrun/sim"
	"simrun/topology"
)

// MaxSMs is the largest GPU that a Launch is quick for. Placing a unit can cost a
// copy of the slots' times.
const MaxSMs = 2048

// Work is what one work unit does. A kernel that reaches only a share of the
// peak divides its flops or bytes by that share.
type Work struct{ Flops, Bytes float64 }

// Saturated returns the seconds that w takes if it has the whole device.
func Saturated(device topology.GPU, w Work) float64 {
	seconds := w.Flops / float64(device.Flops)
	if device.MemoryBandwidth == 0 {
		return seconds
	}
	return max(seconds, w.Bytes/float64(device.MemoryBandwidth))
}

// A Launch times one launch after another. Equal units are placed together, so
// it costs less than a step for each, and once warm it does not allocate.
type Launch struct {
	device           topology.GPU
	slots            int
	perFlop, perByte float64 // picoseconds in one slot

	// free[head:] says when the slots are free, in order of time and less shift.
	free  []slotRun
	head  int
	shift float64
	taken []slotRun

	// Units that were added and not yet placed, each of this length.
	pending int
	length  float64
}

// A slotRun is some slots that are free at the same time.
type slotRun struct {
	at    float64
	slots int
}

// NewLaunch returns a timer for launches on a device.
func NewLaunch(device topology.GPU) *Launch { return &Launch{device: device} }

// Begin starts a launch in which each SM runs so many units at once.
func (l *Launch) Begin(slotsPerSM int) {
	l.slots = slotsPerSM * l.device.SMs
	share := float64(l.slots) * float64(sim.Second)
	l.perFlop, l.perByte = share/float64(l.device.Flops), 0
	if l.device.MemoryBandwidth > 0 {
		l.perByte = share / float64(l.device.MemoryBandwidth)
	}
	l.free, l.head, l.shift, l.pending = append(l.free[:0], slotRun{0, l.slots}), 0, 0, 0
}

// Add queues count equal units.
func (l *Launch) Add(count int, w Work) {
	length := max(w.Flops*l.perFlop, w.Bytes*l.perByte)
	if count == 0 || !(length > 0) {
		return
	}
	if length != l.length {
		l.place()
		l.length = length
	}
	l.pending += count
}

// End returns how long the launch takes.
func (l *Launch) End() sim.Time {
	l.place()
	return l.device.LaunchOverhead.Add(sim.Picoseconds(l.shift + l.free[len(l.free)-1].at))
}

func (l *Launch) place() {
	for l.pending > 0 {
		// Slots that are free by this time each take a unit before any takes two.
		horizon := l.free[l.head].at + l.length
		if waves := l.pending / l.slots; waves > 0 && l.free[len(l.free)-1].at <= horizon {
			l.shift += float64(float64(waves) * l.length)
			l.pending -= waves * l.slots
			continue
		}
		l.take(horizon)
		l.putBack()
	}
}

// take gives one pending unit to each slot that is free by the horizon.
func (l *Launch) take(horizon float64) {
	l.taken = l.taken[:0]
	for l.pending > 0 && l.head < len(l.free) && l.free[l.head].at <= horizon {
		first := &l.free[l.head]
		n := min(first.slots, l.pending)
		l.taken = append(l.taken, slotRun{first.at + l.length, n})
		l.pending -= n
		first.slots -= n
		if first.slots == 0 {
			l.head++
		}
	}
}

// putBack merges the taken slots in from the end, near which they mostly belong.
func (l *Launch) putBack() {
	if l.head > len(l.free)/2 {
		l.free, l.head = l.free[:copy(l.free, l.free[l.head:])], 0
	}
	old := len(l.free) - l.head
	l.free = append(l.free, l.taken...)
	free := l.free[l.head:]
	for i := len(l.taken) - 1; i >= 0; i-- {
		run, end := l.taken[i], old
		if old > 0 && free[old-1].at > run.at {
			old = freeBy(free[:old-1], run.at)
			copy(free[old+i+1:], free[old:end])
		}
		free[old+i] = run
	}
}

// freeBy returns how many runs are free by a time. It looks back from the end in
// strides that double, so that an answer near the end comes at once.
func freeBy(runs []slotRun, at float64) int {
	n, stride := len(runs), 1
	for ; stride <= n && runs[n-stride].at > at; stride *= 2 {
		n -= stride
	}
	for stride /= 2; stride > 0; stride /= 2 {
		if stride <= n && runs[n-stride].at > at {
			n -= stride
		}
	}
	return n
}
