package patterns_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"simrun/patterns"
	"simrun/patterns/patterntest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/flow"
	"simrun/topology/network/loggops"
	"simrun/topology/network/shuffle"
)

// A script is a machine made of a function.
type script struct {
	react func(c *patterns.Context, w patterns.Wake)
}

func (s *script) React(c *patterns.Context, w patterns.Wake) { s.react(c, w) }

func atBegin(begin func(c *patterns.Context)) *script {
	return &script{func(c *patterns.Context, w patterns.Wake) {
		if w.Reason == patterns.Begin {
			begin(c)
		}
	}}
}

var logGOPS = loggops.Params{
	Latency: new(sim.Time(1000)), Overhead: new(sim.Time(200)), Gap: 300, GapPerByte: new(sim.PerBytes(2, 1)), EagerLimit: 100,
}

// lastPiece remembers what the latest message to be received carried.
type lastPiece struct {
	carried map[network.OpID]sim.Bytes
	offset  sim.Bytes
}

func (*lastPiece) Sent(network.OpID, int, int) {}
func (a *lastPiece) Carried(id network.OpID, piece patterns.Span, _ patterns.Effect) {
	a.carried[id] = piece.Offset
}
func (a *lastPiece) Received(id network.OpID) { a.offset = a.carried[id] }

// Thousands are unpaired at once, under a few tags, and arrive in any order.
func TestMessagesOfOneTagPairInOrder(t *testing.T) {
	const messages, tags = 3000, 7
	for _, sender := range []int{0, 1} {
		audit, received := &lastPiece{carried: map[network.OpID]sim.Bytes{}}, 0
		c := patterntest.Config(t, topology.Ideal(), 2, shuffle.Spec{})
		c.Auditor = audit
		_, err := patterns.Run(t.Context(), c, &script{func(c *patterns.Context, w patterns.Wake) {
			if w.Reason == patterns.Done {
				if received++; audit.offset != sim.Bytes(w.Token) {
					t.Fatalf("receive %d took message %d", w.Token, audit.offset)
				}
			}
			for i := 0; i < messages && w.Reason == patterns.Begin; i++ {
				if c.Member() == sender {
					c.Send(1-sender, i%tags, 1).Carry(patterns.Span{Offset: sim.Bytes(i)}, patterns.Replace)
				} else {
					c.Recv(sender, i%tags).Notify(uint32(i))
				}
			}
		}})
		if err != nil || received != messages {
			t.Fatalf("received %d: %v", received, err)
		}
	}
}

func TestSendsGoBeforeComputeWhateverTheOrderIssued(t *testing.T) {
	r := patterntest.Run(t, patterntest.Config(t, topology.Ideal(), 2, logGOPS), patterntest.Same(atBegin(func(c *patterns.Context) {
		if c.Member() == 0 {
			c.Compute(5000)
			c.Send(1, 0, 1)
		} else {
			c.Recv(0, 0)
		}
	})))
	if want := []sim.Time{200 + 5000, 200 + 1000 + 200}; !slices.Equal(r.Finish, want) {
		t.Errorf("got %v, want %v", r.Finish, want)
	}
}

func TestAKernelWaitsForTheMessageBeforeIt(t *testing.T) {
	r := patterntest.Run(t, patterntest.Config(t, topology.Ideal(), 2, logGOPS), patterntest.Same(&script{func(c *patterns.Context, _ patterns.Wake) {
		switch c.State().Step++; {
		case c.State().Step == 1 && c.Member() == 0:
			c.Send(1, 0, 51).Detach()
		case c.State().Step == 1:
			c.Recv(0, 0)
		case c.State().Step == 2:
			c.Kernel(7000)
		}
	}}))
	if want := sim.Time(200 + 1000 + 200 + 50*2 + 7000); r.Time != want {
		t.Errorf("took %v, want %v", r.Time, want)
	}
}

// Random bursts meet busy processors, ties and both protocols. patterntest.Run
// compares the engine's short cuts with its general way.
func TestShortCutsChangeNothing(t *testing.T) {
	const rounds = 12
	for seed := range 60 {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		ranks := 2 + random.IntN(40)
		shifts, sizes := make([][]int, rounds), make([]sim.Bytes, rounds)
		for i := range shifts {
			shifts[i], sizes[i] = random.Perm(ranks)[:1+random.IntN(min(ranks, 9))], sim.Bytes(random.IntN(4)*50+1)
		}
		model := logGOPS
		model.Overhead, model.Gap = new(sim.Time(random.IntN(3)*100)), sim.Time(random.IntN(3)*100)
		c := patterntest.Config(t, topology.Ideal(), ranks, model)
		c.Noise.MessageJitter = sim.Time(seed % 3 / 2 * 500)
		r := patterntest.Run(t, c, patterntest.Same(&script{func(c *patterns.Context, _ patterns.Wake) {
			round, me := int(c.State().Step), c.Member()
			if c.State().Step++; round == rounds {
				return
			}
			for _, shift := range shifts[round] {
				if send := c.Send((me+shift)%ranks, round, sizes[round]); (round+seed)%3 != 0 {
					send.Detach()
				}
				c.Recv((me+ranks-shift)%ranks, round)
			}
			if (me+round)%7 == 0 {
				c.Compute(sim.Time(100 * me))
			}
		}}))
		if want := int64(ranks * len(slices.Concat(shifts...))); r.Messages != want {
			t.Fatalf("seed %d: %d messages, want %d", seed, r.Messages, want)
		}
	}
}

func TestAStallNamesEachBlockedRank(t *testing.T) {
	_, err := patterns.Run(t.Context(), patterntest.Config(t, topology.Ideal(), 20, logGOPS), atBegin(func(c *patterns.Context) {
		if c.Member() == 0 {
			c.Send(5, 3, 8)
		} else {
			c.Recv(0, 2)
		}
	}))
	for _, want := range []string{"rank 0 awaits a receive on rank 5", "rank 1 awaits message 2 from rank 0", "12 more ranks"} {
		if _, ok := errors.AsType[*patterns.Stall](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPassingTheEndOfTimeIsAnError(t *testing.T) {
	slow := logGOPS
	slow.Latency = new(sim.EndOfTime / 3)
	forever := &script{func(c *patterns.Context, _ patterns.Wake) {
		c.Send(1-c.Member(), 0, 1).Detach()
		c.Recv(1-c.Member(), 0)
	}}
	if _, err := patterns.Run(t.Context(), patterntest.Config(t, topology.Ideal(), 2, slow), forever); !errors.Is(err, sim.ErrEndOfTime) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := patterns.Run(ctx, patterntest.Config(t, topology.Ideal(), 2, logGOPS), forever); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptStopsCallsThatRaiseNoEvent(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	instant := atBegin(func(*patterns.Context) { cancel() })
	forever := &script{func(c *patterns.Context, _ patterns.Wake) { c.Call(instant, c.Group()) }}
	if _, err := patterns.Run(ctx, patterntest.Config(t, topology.Ideal(), 2, logGOPS), forever); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEachMessageKeepsItsOwnProtocol(t *testing.T) {
	const messages = 1000
	pingPong := &script{func(c *patterns.Context, _ patterns.Wake) {
		if round := int(c.State().Step); round < messages {
			c.State().Step++
			c.Send(1-c.Member(), round, 0).Using(c.Protocol(network.Protocol{Remote: network.Transport{Latency: sim.Time(round + 1)}}))
			c.Recv(1-c.Member(), round)
		}
	}}
	if r := patterntest.Run(t, patterntest.Config(t, topology.Ideal(), 2, flow.Spec{}), patterntest.Same(pingPong)); r.Time != messages*(messages+1)/2 {
		t.Errorf("latencies of 1 to %d ps add up to %v", messages, r.Time)
	}
}

func TestGroupsFindTheirMembers(t *testing.T) {
	for _, ranks := range [][]int{{3}, {2, 5, 8}, {8, 5, 2}, {1, 2, 4}} {
		g := patterns.List(ranks...)
		for rank := range 12 {
			member, ok := g.Member(rank)
			if want := slices.Index(ranks, rank); ok != (want >= 0) || ok && (member != want || g.Rank(member) != rank) {
				t.Errorf("%v: rank %d is member %d, %v", ranks, rank, member, ok)
			}
		}
	}
}
