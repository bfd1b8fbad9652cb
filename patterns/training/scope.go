package training

import (
	"slices"

	"simrun/sim"
	"simrun/topology/network"
)

// A scope says how much of a step one sample simulates: which ranks, in what detail, and how long each collective takes.
type scope struct {
	*Step
	*pricer
	// live marks the dimensions whose collectives send their messages during the step. The others
	// wait for their members, and then take as long as they did in a rehearsal.
	live [dimensions]bool
	// remote marks those that need NICs.
	remote [dimensions]bool
	// folded gives a replica one rank in each stage, and a pass one node for each cause. With no
	// noise on the GPUs, a replica's ranks move in step.
	folded bool
	// mayInterfere is set if RehearseIfSafe would send all messages.
	mayInterfere bool

	replicaOf []int // by place
	replicas  int
	// calls lists the step's collectives, and prices has each one's by stage and replica, or one for all.
	calls  []collective
	prices map[collective][]sim.Time
	// standsFor counts the places that each place represents. It is zero for those that are left out.
	standsFor []float64

	// messages and bytes are those of the whole step, in the calls that are not live.
	messages, bytes float64
	taken           network.Shortcuts
}

// A Detail says how much of a step to simulate message by message.
type Detail uint8

const (
	// RehearseAll rehearses collectives whatever they might do to each other.
	RehearseAll Detail = iota
	// RehearseIfSafe does so unless they may interfere and have few enough messages to send them all.
	RehearseIfSafe
	// SendRemote also sends all that crosses the fabric, where it meets other jobs' traffic.
	SendRemote
)

// All messages are sent if there are at most maxSent, and interference may pass the share maxInterference of the step.
const maxSent, maxInterference = 3e6, 0.0075

func (s *pricer) scope(step *Step, c network.Config, detail Detail) *scope {
	t := &scope{Step: step, pricer: s, prices: map[collective][]sim.Time{}}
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
	t.mayInterfere = messages <= maxSent && t.interference(counts) > maxInterference
	sendAll := !c.Allows(network.RehearsedCollectives) || messages <= s.sendAllUpTo || t.mayInterfere && detail > RehearseAll
	// A rehearsal knows nothing of other jobs' traffic, or of links that change during the step.
	changing := detail == SendRemote || c.Noise.Outage.Faults != nil || c.Noise.Slow.From > 0 && len(c.SlowLinks()) > 0
	for _, call := range t.calls {
		t.remote[call.over] = t.tiling(&step.grid, call.over).remote
		t.live[call.over] = sendAll || changing && t.remote[call.over]
		if o := t.typical(call); !t.live[call.over] {
			t.messages, t.bytes = t.messages+float64(counts[call]*o.messages), t.bytes+float64(counts[call]*o.bytes)
			t.taken |= o.taken | network.RehearsedCollectives
		}
	}
	t.choose(c.DisturbedRanks(), detail == SendRemote || slices.Contains(t.live[:], true))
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

func (t *scope) typical(c collective) *outcome {
	return t.outcome(t.tiling(&t.grid, c.over).groups[0].tile, c)
}

// priceAll gives a replica's stage the time of its slowest group, since its ranks wait for each other.
func (t *scope) priceAll(c collective) []sim.Time {
	tiling := t.tiling(&t.grid, c.over)
	times := make([]sim.Time, len(tiling.groups))
	for i, g := range tiling.groups {
		times[i] = t.outcome(g.tile, c).times[g.index]
	}
	if slices.Min(times) == slices.Max(times) {
		return times[:1]
	}
	prices := make([]sim.Time, t.grid.stages*t.replicas)
	for rank, group := range tiling.groupOf {
		stage, place := t.grid.locate(rank)
		price := &prices[stage*t.replicas+t.replicaOf[place]]
		*price = max(*price, times[group])
	}
	return prices
}

func (t *scope) price(stage, replica int) price {
	return func(c collective) sim.Time {
		prices := t.prices[c]
		return prices[min(stage*t.replicas+replica, len(prices)-1)]
	}
}

// signature is equal for the replicas that have the same prices in a stage.
func (t *scope) signature(stage, replica int) (hash uint64) {
	price := t.price(stage, replica)
	for _, c := range t.calls {
		hash = sim.Hash(hash, uint64(price(c)))
	}
	return hash
}

// choose keeps one of each set of replicas that cannot differ.
func (t *scope) choose(disturbed []bool, keepAll bool) {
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
			hash = sim.Hash(hash, t.signature(stage, replica))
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
