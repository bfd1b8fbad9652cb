package trace_test

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"simrun/patterns"
	"simrun/patterns/patterntest"
	"simrun/patterns/trace"
	"simrun/patterns/trace/chakra"
	"simrun/patterns/trace/kineto"
	"simrun/patterns/trace/tracetest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network/flow"
)

// replay runs one rank's file with its recorded times, on so many ranks unless it says.
func replay(t *testing.T, rank *trace.Rank, pool *trace.Pool, ranks int) (took, span sim.Time, err error) {
	rank.Rank = max(rank.Rank, 0)
	recording, err := trace.New([]*trace.Rank{rank}, pool)
	if err != nil {
		return 0, 0, err
	}
	world, _ := recording.World()
	if world > 64 {
		t.Skip()
	}
	linked, err := recording.Link(max(world, ranks), 2, false)
	if err != nil {
		return 0, 0, err
	}
	linked.Notes()
	linked.Uses()
	config := patterntest.Config(t, topology.Ideal(), max(world, ranks), flow.Spec{})
	result, err := patterns.Run(t.Context(), config, linked.Replay(linked.Graph(topology.Ideal().GPU), trace.Options{}))
	return result.Time, recording.Span, err
}

func readProfile(t *testing.T, text io.Reader) (took, span sim.Time, err error) {
	var pool trace.Pool
	rank, err := kineto.Read(text, &pool)
	if err != nil {
		return 0, 0, err
	}
	return replay(t, rank, &pool, 1)
}

var profile = tracetest.Text(func(w *bufio.Writer) { tracetest.DataParallel(w, 0, 2, 1, 1, 1) })

// oldest is as the profiler wrote in 2021, with keys in another order and values that are no JSON.
const oldest = `{"traceEvents": [
{"args": {"correlation": 5, "blocks per SM": inf, "stream": 7, "device": 0}, "tid": "stream 7", "pid": "0", "name": "a \"k\"\\", "dur": 30, "ts": 1623000000000012, "cat": "Kernel", "ph": "X"},
{"ph": "X", "cat": "Runtime", "name": "cudaLaunchKernel", "pid": 9, "tid": "9", "ts": 1623000000000005, "dur": 4, "args": {"correlation": 5}},
{"ph": "X", "cat": "Operator", "name": "ProfilerStep#2", "pid": 9, "tid": "9", "ts": 1.623e15, "dur": 20, "args": {"x": ["]}", nan]}}
]}`

func TestAProfileReadsTheSameHoweverItComes(t *testing.T) {
	padded := strings.ReplaceAll(oldest, "\n", strings.Repeat(" ", 200_000)) // so that events cross the scanner's buffer
	for _, text := range []io.Reader{strings.NewReader(oldest), iotest.OneByteReader(strings.NewReader(oldest)), strings.NewReader(padded), strings.NewReader(oldest[15 : len(oldest)-1])} {
		if took, span, err := readProfile(t, text); err != nil || took != 42*sim.Microsecond || span != took {
			t.Errorf("took %v of %v (%v), want 42 us", took, span, err)
		}
	}
	for length := range len(oldest) {
		if _, _, err := readProfile(t, strings.NewReader(oldest[:length])); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("the first %d bytes gave %v", length, err)
		}
	}
}

// However launches, waits and kernels overlap, the replay takes the recorded span.
func TestARandomProfileReplaysExactly(t *testing.T) {
	for seed := range 300 {
		p, dice := &tracetest.Profile{World: 2}, sim.NewSeed(1, seed).Stream(0)
		upTo := func(n int) float64 { return float64(dice.IntN(n)) }
		p.Range("ProfilerStep#1", 20, 100, "")
		for range 40 {
			switch at := 5 + upTo(300); dice.IntN(6) {
			case 0:
				p.Call([]string{"cudaStreamWaitEvent", "cudaStreamSynchronize", "cudaDeviceSynchronize"}[dice.IntN(3)], at, upTo(50))
			case 1:
				p.Collective("allreduce", 8, []int{0, 1}, at, at+upTo(60), upTo(20))
			case 2:
				p.Event("kernel", "no launch", 7, at, upTo(20), "")
			default:
				p.Kernel("k", 7+dice.IntN(3), at, at+upTo(60)-3, upTo(20))
			}
		}
		if took, span, err := readProfile(t, bytes.NewReader(p.JSON())); err != nil || took != span {
			t.Fatalf("seed %d took %v of %v (%v)", seed, took, span, err)
		}
	}
}

func FuzzProfile(f *testing.F) {
	f.Add(profile)
	f.Add(oldest)
	f.Fuzz(func(t *testing.T, text string) {
		if took, span, err := readProfile(t, strings.NewReader(text)); err == nil && took != span {
			t.Errorf("took %v of %v", took, span)
		}
	})
}

func FuzzChakra(f *testing.F) {
	f.Add(tracetest.Transformer(2, 2, 1)["step.0.et"])
	f.Add(tracetest.Chakra(
		tracetest.Node{ID: 1, Type: tracetest.Send, Numbers: map[string]int64{"comm_dst": 1, "comm_size": 8, "stream": 1}},
		tracetest.Node{ID: 2, Type: tracetest.Compute, Control: []uint64{1}, Numbers: map[string]int64{"num_ops": 1000}},
		tracetest.Node{ID: 3, Type: tracetest.Metadata, Inputs: `['[{"pg_name": "c", "ranks": [0, 1]}]']`},
	))
	groups := func() (chakra.Groups, error) { return chakra.Groups{"tensor0": {0, 1}, "data0": {0, 2}}, nil }
	f.Fuzz(func(t *testing.T, file []byte) {
		var pool trace.Pool
		if rank, err := chakra.Read(bytes.NewReader(file), 0, groups, &pool); err == nil {
			_, _, _ = replay(t, rank, &pool, 4) // it may be refused or stall, but not panic
		}
	})
}
