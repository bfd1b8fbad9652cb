package training

import (
	"context"
	"math"
	"slices"
	"sync"

	"simrun/patterns"
	"simrun/patterns/nccl"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// A Simulator runs the steps of one job on one machine. Several goroutines may use it.
type Simulator struct {
	job  *Job
	nccl nccl.Config
	// sendAllUpTo is the count of messages up to which a step always sends them all.
	sendAllUpTo float64

	rehearsals *Rehearsals

	mutex   sync.Mutex
	tilings map[tilingKey]*tiling
}

// Rehearsals remembers simulated collectives. Simulators with the same machine, library and
// costs can share it. The zero value is ready.
type Rehearsals struct {
	mutex   sync.Mutex
	entries map[rehearsal]*entry
}

// An entry is locked while its collective is being simulated.
type entry struct {
	sync.Mutex
	*outcome
}

func (r *Rehearsals) entry(key rehearsal) *entry {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.entries == nil {
		r.entries = map[rehearsal]*entry{}
	}
	if r.entries[key] == nil {
		r.entries[key] = &entry{}
	}
	return r.entries[key]
}

// NewSimulator takes NCCL as it is in a benchmark.
func NewSimulator(j *Job, library nccl.Config, r *Rehearsals) *Simulator {
	library.IntraEfficiency *= j.Costs.IntraShare
	library.NVLSEfficiency *= j.Costs.IntraShare
	library.NetworkEfficiency *= j.Costs.NetworkShare
	return &Simulator{job: j, nccl: library, sendAllUpTo: 20_000, tilings: map[tilingKey]*tiling{}, rehearsals: r}
}

type tilingKey struct {
	topology *topology.Topology
	slow     uint64
	grid     grid
	over     dimension
}

// A rehearsal is a collective on a tile, alone on the machine.
type rehearsal struct {
	signature uint64
	collective
	// shares stands for the collective's routing, whose number means something only in one job.
	shares uint64

	jitter   sim.Time
	detours  network.Detours
	slowdown float64
	// broken is the machine, if links of it have failed.
	broken *topology.Topology
	exact  bool
}

type outcome struct {
	times []sim.Time // by group
	// earliest is when the first rank had ended.
	earliest sim.Time
	// messages and bytes are for each rank.
	messages, bytes float64
	taken           network.Shortcuts
}

// library returns the machine of a collective on groups of some size.
func (s *Simulator) library(c collective, members int) *nccl.Call {
	call := &nccl.Call{Config: s.nccl, Operation: c.operation, Size: c.size}
	if c.routing != 0 {
		call.Shares, call.Transposed = s.job.rankShares(c.routing, members), c.returning
	}
	return call
}

// A pricer times the collectives of one sample, by rehearsing them.
type pricer struct {
	*Simulator
	ctx      context.Context
	config   network.Config
	hardware *hardware
	// err is the first failure, after which all prices are zero.
	err error
}

// pricer keeps only the noise that can slow a collective.
func (s *Simulator) pricer(ctx context.Context, c network.Config) *pricer {
	var slow []topology.LinkID
	for _, l := range c.SlowLinks() {
		if l.Link%2 == 0 && l.From == 0 {
			slow = append(slow, l.Link)
		}
	}
	noise := network.Noise{MessageJitter: c.Noise.MessageJitter, Detours: c.Noise.Detours, Slow: network.Slow{Factor: c.Noise.Slow.Factor, Links: slow}}
	return &pricer{Simulator: s, ctx: ctx, config: network.Config{Model: c.Model, Noise: noise, Exact: c.Exact}, hardware: newHardware(c.Topology, slow)}
}

func (s *pricer) tiling(g *grid, d dimension) *tiling {
	key := tilingKey{s.hardware.Topology, s.hardware.hash, *g, d}
	if s.tilings[key] == nil {
		s.tilings[key] = s.hardware.tile(g, d)
	}
	return s.tilings[key]
}

func (s *pricer) key(t *tile, c collective) rehearsal {
	noise := &s.config.Noise
	key := rehearsal{signature: t.signature, collective: c, jitter: noise.MessageJitter, detours: noise.Detours, exact: s.config.Exact}
	key.over, key.routing = 0, 0
	for _, share := range s.library(c, t.members).Shares {
		key.shares = sim.Hash(key.shares, math.Float64bits(share))
	}
	if t.faulty {
		key.slowdown = noise.Slow.Factor
	}
	if t.faulty && s.hardware.broken() {
		key.broken = s.hardware.Topology
	}
	return key
}

func (s *pricer) outcome(t *tile, c collective) *outcome {
	e := s.rehearsals.entry(s.key(t, c))
	e.Lock()
	defer e.Unlock()
	if e.outcome != nil {
		return e.outcome
	}
	o := s.rehearse(t, c, 1)
	// One draw of the noise would be repeated in every call of the step, so take the mean of several.
	const enough, most = 50_000, 64 // messages, calls
	if messages := o.messages * float64(len(t.gpus)); s.config.Noise.Random() && messages < enough/2 {
		o = s.rehearse(t, c, int(min(enough/max(messages, 1), most)))
	}
	if s.err == nil {
		e.outcome = o
	}
	return o
}

func (s *pricer) rehearse(t *tile, c collective, repeats int) *outcome {
	o := &outcome{times: make([]sim.Time, len(t.gpus)/t.members)}
	if s.err != nil {
		return o
	}
	config := patterns.Config{Config: s.config}
	config.Topology, config.Taken = s.hardware.On(t.gpus), &o.taken
	var result patterns.Result
	result, s.err = patterns.Run(s.ctx, config, &sideBySide{s.library(c, t.members), t.members, repeats})
	if s.err != nil {
		return o
	}
	for i := range o.times {
		o.times[i] = slices.Max(result.Finish[i*t.members:][:t.members]) / sim.Time(repeats)
	}
	o.earliest = slices.Min(result.Finish) / sim.Time(repeats)
	each := float64(len(t.gpus) * repeats)
	o.messages, o.bytes = float64(result.Messages)/each, result.Bytes/each
	return o
}

// sideBySide repeats a call on each run of so many ranks.
type sideBySide struct {
	call             *nccl.Call
	members, repeats int
}

func (m *sideBySide) React(c *patterns.Context, _ patterns.Wake) {
	if s := c.State(); int(s.Step) < m.repeats {
		s.Step++
		c.Call(m.call, patterns.Range(c.Rank()-c.Rank()%m.members, 1, m.members))
	}
}
