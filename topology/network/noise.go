package network

import (
	"simrun/sim"
	"simrun/topology"
)

// Noise is what disturbs a run. The zero value is none.
type Noise struct {
	// MessageJitter is the mean of an exponential delay on each arrival.
	MessageJitter sim.Time
	ComputeJitter ComputeJitter
	Detours       Detours
	Stalls        Stalls
	// LateRank starts LateBy after the others.
	LateRank int
	LateBy   sim.Time
	Slow     Slow
	Outage   Outage
}

// An Outage fails links during a run, under a model that shares links. Messages on them
// wait until the switches have found other routes, which takes Reroute, or until the links recover.
type Outage struct {
	// Faults is nil if there is no outage.
	Faults *topology.Faults
	// Until is sim.Forever if the links never recover.
	From, Until, Reroute sim.Time
}

// ComputeJitter is the mean of an exponential delay on each computation: a time
// and a share of the computation's own.
type ComputeJitter struct {
	Time  sim.Time
	Share float64
}

// Detours are the operating system's: once in each Period, a rank does nothing for
// a Duration, which must be shorter. Each rank begins at a random point of its
// period, which is the same for all if they are InStep.
type Detours struct {
	Period, Duration sim.Time
	InStep           bool
}

// Stalls add a Duration to each computation on the DeviceLane or a further stream, with some Chance.
type Stalls struct {
	Chance   float64
	Duration sim.Time
}

func (j ComputeJitter) on() bool { return j.Time > 0 || j.Share > 0 }
func (d Detours) on() bool       { return d.Duration > 0 }
func (s Stalls) on() bool        { return s.Chance > 0 && s.Duration > 0 }

// Random reports whether samples differ from one seed to another.
func (z Noise) Random() bool {
	return z.MessageJitter > 0 || z.ComputeJitter.on() || z.Detours.on() || z.Stalls.on() && z.Stalls.Chance < 1 || z.Slow.random()
}

type noiseState struct {
	jitter    []jitter // by rank
	detours   *detourState
	computing *computeState
}

func newNoiseState(z Noise, seed sim.Seed, ranks int) noiseState {
	var s noiseState
	if z.MessageJitter > 0 {
		s.jitter = sim.Flat[jitter](ranks, ranks)
		for rank, seed := 0, seed.For("message jitter"); rank < ranks; rank++ {
			s.jitter[rank].stream = seed.Stream(rank)
			s.jitter[rank].draw(z.MessageJitter)
		}
	}
	if z.Detours.on() {
		s.detours = newDetourState(z.Detours, seed, ranks)
	}
	if z.ComputeJitter.on() || z.Stalls.on() || z.Slow.affects(z.Slow.GPUs) {
		s.computing = newComputeState(z, seed, ranks)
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
	return n.noise.jitter[rank].draw(n.Noise.MessageJitter)
}

// jitter draws each delay a message ahead, so that the processor need not wait for it.
type jitter struct {
	stream sim.Stream
	next   sim.Time
}

//go:noinline
func (j *jitter) draw(mean sim.Time) sim.Time {
	delay := j.next
	j.next = sim.Picoseconds(float64(float64(mean) * j.stream.Exponential()))
	return delay
}

// Busy returns when a rank that works for d from start is through.
func (n *Net) Busy(rank int32, start, d sim.Time) sim.Time {
	if n.noise.detours != nil {
		return n.noise.detours.end(rank, start, d)
	}
	return sim.Time(min(uint64(start+d), uint64(sim.Forever))) // start.Add(d), within the inliner's budget
}

type detourState struct {
	Detours
	// phases holds how far into its period each rank is at time 0. A period begins
	// with its detour.
	phases []sim.Time
}

func newDetourState(d Detours, seed sim.Seed, ranks int) *detourState {
	s := &detourState{d, sim.Flat[sim.Time](ranks, ranks)}
	seed = seed.For("detours")
	for rank := range s.phases {
		stream := seed.Stream(rank)
		if d.InStep {
			stream = seed.Stream(0)
		}
		s.phases[rank] = sim.Time(stream.Uint64() % uint64(d.Period))
	}
	return s
}

func (s *detourState) end(rank int32, start, d sim.Time) sim.Time {
	usable := s.Period - s.Duration
	if usable <= 0 {
		return sim.Forever
	}
	into := sim.Time((uint64(start) + uint64(s.phases[rank])) % uint64(s.Period))
	if into < s.Duration {
		start, into = start.Add(s.Duration-into), s.Duration
	}
	end := start.Add(d)
	if left := d - (s.Period - into); left > 0 {
		detours := (left-1)/usable + 1
		end = end.Add(sim.PerBytes(s.Duration, 1).Time(sim.Bytes(detours))) // saturates
	}
	return end
}

// stretch returns how long a computation of d takes if it begins at start.
func (s *noiseState) stretch(rank int32, lane uint8, start, d sim.Time) sim.Time {
	if s.computing == nil {
		return d
	}
	return s.computing.stretch(rank, lane, start, d)
}

type computeState struct {
	Noise
	// The host lane draws apart from the others, so that the kernels meet the same
	// noise whatever a collective's algorithm computes.
	hostJitter, otherJitter, stalls []sim.Stream
	slow                            []bool // by rank
}

func newComputeState(z Noise, seed sim.Seed, ranks int) *computeState {
	s := &computeState{Noise: z, slow: z.Slow.drawGPUs(seed, ranks)}
	if z.ComputeJitter.on() {
		s.hostJitter, s.otherJitter = streams(seed.For("host jitter"), ranks), streams(seed.For("compute jitter"), ranks)
	}
	if z.Stalls.on() {
		s.stalls = streams(seed.For("stalls"), ranks)
	}
	return s
}

func (s *computeState) stretch(rank int32, lane uint8, start, d sim.Time) sim.Time {
	if d == 0 {
		return 0
	}
	jitter := s.otherJitter
	if lane == HostLane {
		jitter = s.hostJitter
	}
	if jitter != nil {
		d = d.Add(d.Scale(s.ComputeJitter.Share).Add(s.ComputeJitter.Time).Scale(jitter[rank].Exponential()))
	}
	if s.slow[rank] && (lane <= DeviceLane || lane >= StreamLanes) {
		d = s.Slow.stretch(start, d)
	}
	if s.stalls != nil && (lane == DeviceLane || lane >= StreamLanes) && s.stalls[rank].Uniform() < s.Stalls.Chance {
		d = d.Add(s.Stalls.Duration)
	}
	return d
}
