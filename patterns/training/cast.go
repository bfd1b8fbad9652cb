package training

import (
	"slices"

	"simrun/sim"
	"simrun/topology/network"
)

// A cast says how much of a step one sample simulates: which ranks, in what detail, and at what prices.
type cast struct {
	*Step
	*studio
	// live marks the dimensions whose collectives send their messages during the step. The others
	// wait for their members, and then take as long as they did in a rehearsal.
	live [dimensions]bool
	// remote marks those that need NICs.
	remote [dimensions]bool
	// folded gives a replica one rank in each stage, and a pass one node for each cause. With no
	// noise on the GPUs, a replica's ranks move in step.
	folded bool
	// doubtful is set if a Careful cast would not rehearse.
	doubtful bool

	replicaOf []int // by place
	replicas  int
	// calls lists the step's collectives, and prices has each one's by stage and replica, or one for all.
	calls  []collective
	prices map[collective][]sim.Time
	// standsFor counts the places that each stands for. It is zero for those that are left out.
	standsFor []float64

	// messages and bytes are those of the whole step, in the calls that are not live.
	messages, bytes float64
	taken           network.Shortcuts
}

// A Care says how much of a step to simulate message by message.
type Care uint8

const (
	// Hasty rehearses collectives whatever they might do to each other.
	Hasty Care = iota
	// Careful does so unless they may interfere, and the long way is within reach.
	Careful
	// Sharing also sends all that crosses the fabric, where it meets other jobs' traffic.
	Sharing
)

// The long way is taken if it sends no more than so many messages and interference may pass that share of the step.
const withinReach, tolerable = 3e6, 0.0075

func (s *studio) cast(step *Step, c network.Config, care Care) *cast {
	t := &cast{Step: step, studio: s, prices: map[collective][]sim.Time{}}
	t.replicaOf, t.replicas = step.grid.replicas()
	counts := map[collective]float64{}
	step.tally(func(call collective, times float64) {
		if counts[call] == 0 {
			t.calls = append(t.calls, call)
		}
		counts[call] += float64(times * float64(step.grid.places))
	})
	var messages float64
	for _, call := range t.calls {
		t.prices[call] = t.priceAll(call)
		messages += float64(counts[call] * t.typical(call).messages)
	}
	t.doubtful = messages <= withinReach && t.interference(counts) > tolerable
	longWay := !c.Allows(network.RehearsedCollectives) || messages <= s.dear || t.doubtful && care > Hasty
	// A rehearsal knows nothing of other jobs' traffic, or of links that change during the step.
	changing := care == Sharing || c.Noise.Outage.Faults != nil || c.Noise.Slow.From > 0 && len(c.SlowLinks()) > 0
	for _, call := range t.calls {
		t.remote[call.over] = t.tiling(&step.grid, call.over).remote
		t.live[call.over] = longWay || changing && t.remote[call.over]
		if o := t.typical(call); !t.live[call.over] {
			t.messages, t.bytes = t.messages+float64(counts[call]*o.messages), t.bytes+float64(counts[call]*o.bytes)
			t.taken |= o.taken | network.RehearsedCollectives
		}
	}
	t.choose(c.DisturbedRanks(), care == Sharing || slices.Contains(t.live[:], true))
	return t
}

// tally counts the calls that one rank of each stage makes.
func (s *Step) tally(count func(c collective, times float64)) {
	batches := float64(s.microBatches)
	for stage := range s.grid.stages {
		for local := range s.layout[VirtualStages] {
			c := s.chunkAt(stage, local)
			c.forward.tally(batches, count)
			c.backward.tally(batches, count)
			// A pair has two ranks for one sender.
			(&work{calls: slices.Concat(s.send(stage, local, false), s.send(stage, local, true))}).tally(2*batches, count)
			for _, b := range c.buckets {
				(&work{calls: slices.Concat(b.reduce, b.gather)}).tally(1, count)
			}
		}
		s.update(stage).tally(1, count)
	}
}

func (t *cast) typical(c collective) *outcome {
	return t.outcome(t.tiling(&t.grid, c.over).seats[0].tile, c)
}

// priceAll gives a replica's stage the time of its slowest group, since its ranks wait for each other.
func (t *cast) priceAll(c collective) []sim.Time {
	tiling := t.tiling(&t.grid, c.over)
	times := make([]sim.Time, len(tiling.seats))
	for i, seat := range tiling.seats {
		times[i] = t.outcome(seat.tile, c).times[seat.group]
	}
	if slices.Min(times) == slices.Max(times) {
		return times[:1]
	}
	prices := make([]sim.Time, t.grid.stages*t.replicas)
	for rank, seat := range tiling.seatOf {
		stage, place := t.grid.locate(rank)
		price := &prices[stage*t.replicas+t.replicaOf[place]]
		*price = max(*price, times[seat])
	}
	return prices
}

func (t *cast) price(stage, replica int) price {
	return func(c collective) sim.Time {
		prices := t.prices[c]
		return prices[min(stage*t.replicas+replica, len(prices)-1)]
	}
}

// likeness is equal for the replicas that have the same prices in a stage.
func (t *cast) likeness(stage, replica int) (hash uint64) {
	price := t.price(stage, replica)
	for _, c := range t.calls {
		hash = sim.Hash(hash, uint64(price(c)))
	}
	return hash
}

// choose keeps one of each set of replicas that cannot differ.
func (t *cast) choose(disturbed []bool, keepAll bool) {
	t.folded = !keepAll && !slices.Contains(disturbed, true)
	apart := make([]bool, t.replicas)
	for rank, is := range disturbed {
		_, place := t.grid.locate(rank)
		apart[t.replicaOf[place]] = apart[t.replicaOf[place]] || is
	}
	alike, firsts := make([]float64, t.replicas), map[uint64]int{}
	for replica := range t.replicas {
		var hash uint64
		for stage := range t.grid.stages {
			hash = sim.Hash(hash, t.likeness(stage, replica))
		}
		first, known := firsts[hash]
		switch {
		case keepAll || apart[replica]:
			first = replica
		case !known:
			first, firsts[hash] = replica, replica
		}
		alike[first]++
	}
	t.standsFor = make([]float64, t.grid.places)
	for place, replica := range t.replicaOf {
		t.standsFor[place] = alike[replica]
		if t.folded {
			t.standsFor[place], alike[replica] = alike[replica]*float64(t.grid.places/t.replicas), 0
		}
	}
}
