// Package workload runs the launches and exchanges of a GPU code on simulated
// ranks, and says where the time went. It is what the patterns reduction, qr and
// pscr have in common.
//
// Planning such a code costs more than simulating it and does not depend on the
// seed. So, unlike other patterns, it is scheduled once for all samples.
package workload

import (
	"encoding/binary"
	"slices"
	"strconv"
	"sync"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/graph"
	"simrun/sim"
)

// Kernels are launches that run one after another on a GPU.
type Kernels struct {
	Times []sim.Time
	// Tasks and Flops are totals.
	Tasks, Flops float64
	// Scratch is the most memory that they need beside the problem's own.
	Scratch sim.Bytes
}

// Add appends a launch.
func (k *Kernels) Add(d sim.Time, tasks int, flops float64) {
	k.Times = append(k.Times, d)
	k.Tasks += float64(tasks)
	k.Flops += flops
}

// A Schedule says what each rank does, in the order in which it was added. Once
// built it is read-only, so that simulations can share it.
type Schedule struct {
	steps     [][]int32 // by rank: an exchange, or launchStep
	kernels   [][]*Kernels
	exchanges []exchange
	// collectives holds the few distinct ones, whose machines each run makes anew.
	collectives []call
	round       int32
	graph       func() graph.Graph
}

type call struct {
	algorithm *collective.Algorithm
	size      sim.Bytes
}

// launchStep is a step that runs the rank's next Kernels.
const launchStep = -1

// An exchange is a collective on a group, or a message if the group is empty.
type exchange struct {
	group      patterns.Group
	collective int32
	from, to   int32
	size       sim.Bytes
	round      int32
}

// NewSchedule returns a schedule in which a given number of ranks have nothing to do.
func NewSchedule(ranks int) *Schedule {
	s := &Schedule{steps: make([][]int32, ranks), kernels: make([][]*Kernels, ranks)}
	s.graph = sync.OnceValue(s.build)
	return s
}

// Launch has a rank run kernels, which it may share with others.
func (s *Schedule) Launch(rank int, k *Kernels) {
	s.steps[rank] = append(s.steps[rank], launchStep)
	s.kernels[rank] = append(s.kernels[rank], k)
}

// Round begins a round of exchanges. A rank starts together all that it has in one
// round, unless it launches between them.
func (s *Schedule) Round() { s.round++ }

// Send has a rank send a message and go on, and another wait for it. Data that is
// where it belongs needs none.
func (s *Schedule) Send(from, to int, size sim.Bytes) {
	if from != to {
		s.include(from)
		s.include(to)
		s.exchanges = append(s.exchanges, exchange{from: int32(from), to: int32(to), size: size, round: s.round})
	}
}

// Collective has a group run a collective, unless it is one rank.
func (s *Schedule) Collective(a *collective.Algorithm, size sim.Bytes, g patterns.Group) {
	if g.Size() == 1 {
		return
	}
	i := slices.Index(s.collectives, call{a, size})
	if i < 0 {
		i, s.collectives = len(s.collectives), append(s.collectives, call{a, size})
	}
	for member := range g.Size() {
		s.include(g.Rank(member))
	}
	s.exchanges = append(s.exchanges, exchange{group: g, collective: int32(i), round: s.round})
}

// include makes the next exchange a step of the rank.
func (s *Schedule) include(rank int) { s.steps[rank] = append(s.steps[rank], int32(len(s.exchanges))) }

// build makes a node of each step. Ranks whose nodes are alike share a program, which keeps
// a large run in the cache.
func (s *Schedule) build() graph.Graph {
	g, programs := make(graph.Graph, len(s.steps)), map[string]*graph.Program{}
	var b graph.Builder
	var before, round []graph.ID
	var key []byte
	for rank, steps := range s.steps {
		key = key[:0]
		for i, step := range steps {
			n := s.node(rank, step)
			key = strconv.AppendBool(key, s.beginsRound(steps, i))
			for _, field := range [...]int64{int64(n.Op), int64(n.Peer), n.Tag, n.Amount} {
				key = binary.AppendVarint(key, field)
			}
		}
		g[rank] = programs[string(key)]
		if g[rank] != nil {
			continue
		}
		round = round[:0]
		for i, step := range steps {
			if s.beginsRound(steps, i) {
				before, round = append(before[:0], round...), round[:0]
			}
			round = append(round, b.Add(s.node(rank, step), before...))
		}
		g[rank], _ = b.Program() // steps wait only for earlier ones
		programs[string(key)] = g[rank]
	}
	return g
}

func (s *Schedule) beginsRound(steps []int32, i int) bool {
	return i == 0 || steps[i] == launchStep || steps[i-1] == launchStep || s.exchanges[steps[i]].round != s.exchanges[steps[i-1]].round
}

// node gives a call its step as its Tag. Messages need none, since both ends have them in one order.
func (s *Schedule) node(rank int, step int32) graph.Node {
	if step == launchStep || s.exchanges[step].group.Size() > 0 {
		return graph.Node{Op: graph.Call, Tag: int64(step)}
	}
	e := &s.exchanges[step]
	if int(e.from) == rank {
		return graph.Node{Op: graph.Send, Mode: graph.Detached | graph.Relative, Peer: e.to - e.from, Amount: int64(e.size)}
	}
	return graph.Node{Op: graph.Recv, Mode: graph.Relative, Peer: e.from - e.to}
}
