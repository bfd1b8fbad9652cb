package network

import (
	"slices"

	"simrun/sim"
	"simrun/topology"
)

// Slow makes parts of the machine Factor times slower, From a time on. A slow GPU
// takes longer over what it computes on the HostLane, the DeviceLane and further streams. A slow
// NIC or cable has less bandwidth in both directions.
type Slow struct {
	Factor float64
	From   sim.Time
	// GPUs picks ranks and NICs picks among the NICs of the job's nodes. Cables
	// picks among the fabric's, as topology.FabricCable numbers them.
	GPUs, NICs, Cables Selection
	// Links are any further ones, such as topology.Named returns.
	Links []topology.LinkID
}

// A Selection picks among things that are numbered from 0.
type Selection struct {
	Chosen []int
	// Count more are drawn for each sample, and each of the rest with some Chance.
	Count  int
	Chance float64
}

func (s Selection) random() bool { return s.Count > 0 || s.Chance > 0 && s.Chance < 1 }

// draw marks the picks among n things. A greater Count or Chance adds to the picks
// of a smaller one, so that the points of a sweep compare.
func (s Selection) draw(seed sim.Seed, n int) []bool {
	picked, left := make([]bool, n), n
	pick := func(i int) {
		if i < n && !picked[i] {
			picked[i] = true
			left--
		}
	}
	for _, i := range s.Chosen {
		pick(i)
	}
	for stream, goal := seed.For("count").Stream(0), max(left-s.Count, 0); left > goal; {
		pick(stream.IntN(n))
	}
	for i := 0; i < n && s.Chance > 0; i++ {
		if stream := seed.Stream(i); stream.Uniform() < s.Chance {
			pick(i)
		}
	}
	return picked
}

func (s Slow) affects(parts Selection) bool {
	return s.Factor > 1 && (len(parts.Chosen) > 0 || parts.Count > 0 || parts.Chance > 0)
}

func (s Slow) random() bool {
	return s.Factor > 1 && (s.GPUs.random() || s.NICs.random() || s.Cables.random())
}

// stretch returns how long a slow GPU takes over d, of which the part before From
// runs at full speed.
func (s *Slow) stretch(start, d sim.Time) sim.Time {
	early := min(max(s.From-start, 0), d)
	return early.Add((d - early).Scale(max(s.Factor, 1)))
}

// A SlowLink is a link whose bandwidth is divided by Factor from a time on.
type SlowLink struct {
	Link   topology.LinkID
	From   sim.Time
	Factor float64
}

// SlowLinks returns the slow links of this simulation, each once, in order of time.
// One slow cable slows its whole bundle, whose flows are split evenly.
func (c *Config) SlowLinks() []SlowLink {
	s, t := c.Noise.Slow, c.Topology
	if s.Factor <= 1 {
		return nil
	}
	forward := slices.Clone(s.Links)
	add := func(parts Selection, purpose string, count int, link func(int) topology.LinkID) {
		if !s.affects(parts) {
			return
		}
		for i, slow := range parts.draw(c.Seed.For(purpose), count) {
			if slow {
				forward = append(forward, link(i))
			}
		}
	}
	nics := t.NICLinks()
	add(s.NICs, "slow NICs", len(nics), func(i int) topology.LinkID { return nics[i] })
	add(s.Cables, "slow cables", t.FabricCables(), t.FabricCable)
	slices.Sort(forward)
	var links []SlowLink
	for _, id := range slices.Compact(forward) {
		links = append(links, SlowLink{id, s.From, s.Factor}, SlowLink{id + 1, s.From, s.Factor})
	}
	return links
}

func (s *Slow) drawGPUs(seed sim.Seed, ranks int) []bool {
	return s.GPUs.draw(seed.For("slow GPUs"), ranks)
}

// DisturbedRanks marks those whose computations the noise of this simulation can delay.
func (c *Config) DisturbedRanks() []bool {
	z, ranks := &c.Noise, c.Topology.Ranks()
	if z.DisturbsAll() {
		return slices.Repeat([]bool{true}, ranks)
	}
	disturbed := make([]bool, ranks)
	if z.Slow.affects(z.Slow.GPUs) {
		disturbed = z.Slow.drawGPUs(c.Seed, ranks)
	}
	if z.LateBy > 0 {
		disturbed[z.LateRank] = true
	}
	return disturbed
}

// DisturbsAll reports whether the noise can delay the computations of every rank.
func (z Noise) DisturbsAll() bool { return z.ComputeJitter.on() || z.Stalls.on() || z.Detours.on() }
