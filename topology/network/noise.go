package network

import (
	"simrun/sim"
	"simrun/topology"
)

// Noise is what disturbs a run. The zero value is none.
type Noise struct {
	// MessageJitter is the mean of an exponential delay on each arrival.
	MessageJitter sim.Time
	// LateRank starts LateBy after the others.
	LateRank int
	LateBy   sim.Time
}

// Random reports whether samples differ from one seed to another.
func (z Noise) Random() bool { return z.MessageJitter > 0 }

// A SlowLink is a link whose bandwidth is divided by Factor from a time on.
type SlowLink struct {
	Link   topology.LinkID
	From   sim.Time
	Factor float64
}

// SlowLinks returns the slow links of this simulation, in order of time.
func (n *Net) SlowLinks() []SlowLink { return n.noise.slowLinks }

type noiseState struct {
	jitter    []sim.Stream // by rank
	slowLinks []SlowLink
}

func newNoiseState(z Noise, seed sim.Seed, ranks int) noiseState {
	var s noiseState
	if z.MessageJitter > 0 {
		s.jitter = streams(seed.For("message jitter"), ranks)
	}
	return s
}

func streams(seed sim.Seed, ranks int) []sim.Stream {
	s := sim.Flat[sim.Stream](ranks, ranks)
	for rank := range s {
		s[rank] = seed.Stream(rank)
	}
	return s
}

// Jitter draws the delay of a rank's next message.
func (n *Net) Jitter(rank int32) sim.Time {
	if n.noise.jitter == nil {
		return 0
	}
	return n.drawJitter(rank)
}

func (n *Net) drawJitter(rank int32) sim.Time {
	return n.Noise.MessageJitter.Scale(n.noise.jitter[rank].Exponential())
}

// stretch returns how long a computation of d takes if it begins at start.
func (s *noiseState) stretch(_ int32, _ uint8, _, d sim.Time) sim.Time { return d }

// Busy returns when a lane that works for d from start is through.
func (n *Net) Busy(_ int32, _ uint8, start, d sim.Time) sim.Time { return start.Add(d) }
