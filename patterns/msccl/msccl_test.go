package msccl_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"simrun/internal/input"
	"simrun/internal/testdir"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/graph"
	"simrun/patterns/msccl"
	"simrun/patterns/nccl"
	"simrun/patterns/patterntest"
	"simrun/patterns/trace/tracetest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network/flow"
)

func ring(ranks int) string {
	return tracetest.Text(func(w *bufio.Writer) { tracetest.Ring(w, ranks, 1, "Simple") })
}

func checked(s *msccl.Schedule, err error) (*msccl.Schedule, error) {
	if err != nil {
		return nil, err
	}
	var kind *collective.Kind
	if own, stated := s.Kind(); stated {
		kind = &own
	}
	return s, s.Check(kind)
}

func run(t testing.TB, s *msccl.Schedule, size sim.Bytes) patterns.Result {
	g := s.Graph(msccl.Options{Size: size, Protocol: s.Protocol})
	return patterntest.Run(t, patterntest.Config(t, topology.Ideal(), s.Ranks(), flow.Spec{}), func() patterns.Machine { return &graph.Run{Graph: g} })
}

// chain broadcasts down three ranks. The middle one receives in one block and sends in another.
const chain = `<algo name="chain" proto="Simple" nchannels="1" nchunksperloop="1" ngpus="3" coll="broadcast" inplace="1">
<gpu id="0"><tb id="0" send="1" recv="-1" chan="0"><step s="0" type="s" srcbuf="i" srcoff="0" cnt="1"/></tb></gpu>
<gpu id="1">
<tb id="0" send="-1" recv="0" chan="0"><step s="0" type="r" dstbuf="o" dstoff="0" cnt="1" hasdep="1"/></tb>
<tb id="1" send="2" recv="-1" chan="0"><step s="0" type="s" srcbuf="o" srcoff="0" cnt="1" depid="0" deps="0"/></tb>
</gpu>
<gpu id="2"><tb id="0" send="-1" recv="1" chan="0"><step s="0" type="r" dstbuf="o" dstoff="0" cnt="1"/></tb></gpu>
</algo>`

// With m slices and two hops, a pipeline takes m + 1 slots.
func TestSlicesArePipelinedThroughBlocks(t *testing.T) {
	s, err := checked(msccl.Read(strings.NewReader(chain)))
	if err != nil || s.Protocol != nccl.Simple {
		t.Fatal(err)
	}
	for _, slices := range []sim.Time{1, 2, 20} {
		size := sim.Bytes(slices) * 2 * sim.MB
		got, want := run(t, s, size), (slices+1)*40*sim.Microsecond
		if got.Time != want || float64(got.Messages) != s.Traffic(msccl.Options{Size: size, Protocol: s.Protocol}).Messages {
			t.Errorf("%d slices took %v and %d messages, want %v", slices, got.Time, got.Messages, want)
		}
	}
}

func TestAWrongScheduleIsRefused(t *testing.T) {
	for _, c := range []struct{ text, from, to, want string }{
		{ring(3), `type="rrs"`, `type="rcs"`, "chunk 2 of rank 0 ends up without input chunk 2 of rank 0"},
		{ring(3), `type="rcs"`, `type="rrcs"`, "chunk 0 of rank 0 ends up with input chunk 0 of rank 0 2 times"},
		{ring(3), `type="s" srcbuf="i" srcoff="0"`, `type="s" srcbuf="i" srcoff="1"`, "with input chunk 1 of rank 0, which does not belong there"},
		{ring(3), `type="s" srcbuf="i" srcoff="0"`, `type="s" srcbuf="i" srcoff="3"`, "line 4: rank 0 uses chunk 3"},
		{ring(3), `inplace="1"`, `inplace="0"`, "never written"},
		{ring(3), `type="rrs"`, `type="ra"`, `line 5: a step has type="ra"`},
		{ring(3), `type="r" `, `type="nop" `, "sends rank 0 more messages"},
		{ring(3), `cnt="1"`, `cnt="2"`, "line 4: rank 0 sends 2 chunks"},
		{ring(3), `ngpus="3"`, `ngpus="4"`, "rank 3 is missing"},
		{ring(3), `ngpus="3"`, `ngpus="99999"`, "from 1 to 16384"},
		{ring(3), `</algo>`, ``, "cut short"},
		{chain, ` depid="0" deps="0"`, ``, "a dependency is missing"},
		{chain, ` hasdep="1"`, ``, "line 5: the step would wait for ever"},
		{strings.Replace(chain, `deps="0"`, `deps="0" hasdep="1"`, 1), ` hasdep="1"`, ` hasdep="1" depid="1" deps="0"`, "line 4: the schedule is stuck in a cycle"},
	} {
		_, err := checked(msccl.Read(strings.NewReader(strings.Replace(c.text, c.from, c.to, 1))))
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s for %s gave %v, want %q", c.to, c.from, err, c.want)
		}
	}
}

func TestRealSchedulesPassAndSendWhatTheyShould(t *testing.T) {
	dir := testdir.Shared(t, "data/formats/msccl")
	text, _ := os.ReadFile(filepath.Join(dir, "expected.json"))
	var all map[string]json.RawMessage
	if err := json.Unmarshal(text, &all); err != nil {
		t.Fatal(err)
	}
	delete(all, "_about")
	for name, text := range all {
		var want struct {
			Messages int64
			Channels int                           `json:"channels_used"`
			Sent     struct{ Size, Bytes float64 } `json:"bytes_sent_with_1KiB_chunks"`
		}
		_ = json.Unmarshal(text, &want)
		file, _ := os.ReadFile(filepath.Join(dir, name))
		contents, _ := input.Unpack(strings.NewReader(string(file)), sim.GiB)
		s, err := checked(msccl.Read(contents))
		if err != nil {
			t.Fatal(name, err)
		}
		if got := run(t, s, sim.Bytes(want.Sent.Size)); got.Messages != want.Messages || got.Bytes != want.Sent.Bytes || s.Channels != want.Channels {
			t.Errorf("%s: %d messages of %g bytes on %d channels, want %+v", name, got.Messages, got.Bytes, s.Channels, want)
		}
	}
}

// Whatever passes the check runs to its end, over several slices.
func FuzzRead(f *testing.F) {
	f.Add(ring(2))
	f.Add(chain)
	f.Add(strings.Replace(ring(2), "allreduce", "custom", 1))
	f.Add(strings.Replace(ring(2), "allreduce", "alltoall", 1))
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := checked(msccl.Read(strings.NewReader(text))); err == nil && s.Ranks() < 100 {
			run(t, s, 5*sim.MB)
		}
	})
}
