package goal_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"simrun/patterns"
	"simrun/patterns/goal"
	"simrun/patterns/patterntest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/loggops"
)

type parameters struct {
	L, Overhead, Gap, G, O sim.Time
	S                      sim.Bytes
}

func (p parameters) model() loggops.Params {
	return loggops.Params{
		Latency: &p.L, Overhead: &p.Overhead, Gap: p.Gap, EagerLimit: p.S,
		GapPerByte: new(sim.PerBytes(p.G, 1)), OverheadPerByte: sim.PerBytes(p.O, 1),
	}
}

func read(t *testing.T, text string) *goal.Schedule {
	t.Helper()
	s, err := goal.Read(strings.NewReader(text), sim.Picosecond)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func replay(t *testing.T, text string, p parameters) []sim.Time {
	t.Helper()
	s := read(t, text)
	return patterntest.Run(t, patterntest.Config(t, topology.Ideal(), s.Ranks(), p.model()), s.Machine).Finish
}

func TestEveryRankEqualsLogGOPSim(t *testing.T) {
	var reference struct {
		Cases []struct {
			File   string
			Params map[string]sim.Time
			Quirk  bool
			Finish []sim.Time
		}
	}
	if err := json.Unmarshal([]byte(file(t, "expected.json")), &reference); err != nil || len(reference.Cases) != 24 {
		t.Fatal(len(reference.Cases), err)
	}
	for _, c := range reference.Cases {
		if c.Quirk {
			continue
		}
		t.Run(c.File, func(t *testing.T) {
			p := parameters{c.Params["L"], c.Params["o"], c.Params["g"], c.Params["G"], c.Params["O"], sim.Bytes(c.Params["S"])}
			if diff := cmp.Diff(c.Finish, replay(t, file(t, c.File), p)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func file(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var simple = parameters{L: 1000, Overhead: 200, Gap: 700, G: 3, O: 1, S: 4096}

func TestDependencyAcrossProcessorsDelays(t *testing.T) {
	got := replay(t, `num_ranks 2
		rank 0 {
			a: calc 10000 cpu 0
			b: send 1b to 1 cpu 1
			b requires a
		}
		rank 1 { recv 1b from 0 cpu 1 }`, simple)
	if diff := cmp.Diff([]sim.Time{10000 + 200, 10000 + 200 + 1000 + 200}, got); diff != "" {
		t.Error(diff)
	}
}

func TestZeroBytesCostNoNegativeTime(t *testing.T) {
	got := replay(t, "num_ranks 2\nrank 0 { send 0b to 1 }\nrank 1 { recv 0b from 0 }", simple)
	if diff := cmp.Diff([]sim.Time{200, 200 + 1000 + 200}, got); diff != "" {
		t.Error(diff)
	}
}

// The first receive must take the first message, whose sender then stops
// waiting; the second receive comes only after that sender has answered.
func TestMessagesOfOneTagMatchInTheOrderSent(t *testing.T) {
	s := read(t, `num_ranks 2
		rank 0 {
			a: send 5000b to 1
			b: send 5000b to 1
			c: send 1b to 1 tag 1
			c requires a
		}
		rank 1 {
			a: recv 5000b from 0
			b: recv 1b from 0 tag 1
			c: recv 5000b from 0
			c requires b
		}`)
	c := patterntest.Config(t, topology.Ideal(), 2, simple.model())
	c.Noise = network.Noise{MessageJitter: sim.Millisecond}
	for set := range 50 {
		c.Seed = sim.NewSeed(1, set)
		if r := patterntest.Run(t, c, s.Machine); r.Messages != 3 {
			t.Fatalf("%d messages", r.Messages)
		}
	}
}

func TestStallNamesTheBlockedRanks(t *testing.T) {
	s := read(t, `num_ranks 4
		rank 0 { recv 8b from 1 tag 7 }
		rank 1 { send 5000b to 3 }
		rank 2 { calc 1 }
		rank 3 { send 1b to 2 }`)
	_, err := patterns.Run(t.Context(), patterntest.Config(t, topology.Ideal(), 4, simple.model()), s.Machine())
	stall, ok := errors.AsType[*patterns.Stall](err)
	if !ok {
		t.Fatalf("got %v, want a stall", err)
	}
	want := []patterns.Blocked{
		{Rank: 0, Awaits: `a message for "recv 8b from 1 tag 7" on line 2`},
		{Rank: 1, Awaits: `a receive for "send 5000b to 3 tag 0" on line 3`},
	}
	if diff := cmp.Diff(want, stall.Blocked); diff != "" {
		t.Error(diff)
	}
}

// Sends leave a gap apart, and the receiver keeps up.
func TestThousandsOfWaitingOperations(t *testing.T) {
	const n = 5000
	var sends, receives strings.Builder
	for i := range n {
		fmt.Fprintf(&sends, "send 1b to 1 tag %d\n", i)
		fmt.Fprintf(&receives, "recv 1b from -1 tag %d\n", n-1-i)
	}
	got := replay(t, "num_ranks 2\nrank 0 {\n"+sends.String()+"}\nrank 1 {\n"+receives.String()+"}", simple)
	if diff := cmp.Diff([]sim.Time{(n-1)*700 + 200, (n-1)*700 + 1400}, got); diff != "" {
		t.Error(diff)
	}
}

func TestCommentsAndLineEndings(t *testing.T) {
	text := "// head\r\nnum_ranks 1\r\n\r\n/* two\r\nlines */ rank 0{\r\n\ta:calc 5 // tail\r\ncalc 6\r\n}"
	if got := replay(t, text, simple); got[0] != 11 {
		t.Errorf("took %v, want 11 ps", got[0])
	}
}

func TestMistakesAreNamed(t *testing.T) {
	const head = "num_ranks 2\nrank 0 {\n"
	for text, want := range map[string]string{
		"":                                  "the file is empty",
		"num_ranks 99999999999":             "line 1: expected a number of ranks from 1 to 16777216",
		head:                                "ends inside the block of rank 0",
		head + "}":                          "before the block of rank 1",
		head + "}\nrank 0 {":                "line 4: expected rank 1",
		head + "send 8b to 2":               `line 3: expected a rank from 0 to 1, not "2"`,
		head + "send 8 to 1":                `line 3: expected "b", not "to"`,
		head + "a: calc 1\na requires b":    `line 4: expected a label defined earlier in this block, not "b"`,
		head + "calc 99999999999999999999":  "line 3: expected a duration",
		head + "a: calc 1\na requires a\n}": `a cycle of dependencies holds up "calc of 1 ns" on line 3`,
		head + "/* open":                    "inside a comment",
	} {
		if _, err := goal.Read(strings.NewReader(text), sim.Nanosecond); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("num_ranks 2\nrank 0 {\na: send 5000b to 1 tag -1 cpu 1\nb: calc 3\nb irequires a\n}\nrank 1 { recv 1b from -1 nic 2 }")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := goal.Read(strings.NewReader(text), sim.Nanosecond)
		if err != nil {
			return
		}
		r, err := patterns.Run(t.Context(), patterntest.Config(t, topology.Ideal(), s.Ranks(), simple.model()), s.Machine())
		if err == nil && (r.Time < 0 || int(r.Messages) != s.Messages()) {
			t.Errorf("%d of %d messages in %v", r.Messages, s.Messages(), r.Time)
		}
	})
}
