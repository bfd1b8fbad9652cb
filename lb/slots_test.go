package lb_test

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"simrun/internal/testdir"
	"simrun/lb"
	"simrun/sim"
)

// experts returns objects with these loads, in blocks.
func experts(loads []float64, gpus, nodes int) *lb.Problem {
	p := lb.Machine(gpus, 1)
	for i := range p.GPUs {
		p.GPUs[i].Node = int32(i * nodes / gpus)
	}
	for i, load := range loads {
		p.Objects = append(p.Objects, lb.Object{GPULoad: load, Size: 1, PE: int32(i * gpus / len(loads))})
	}
	return p
}

// place checks that every slot is filled, and returns the peak and the bytes copied. The
// problem takes on the new placement.
func place(t testing.TB, s lb.Strategy, p *lb.Problem, o lb.Options) (peak float64, bytes int64) {
	t.Helper()
	l, err := s.Place(t.Context(), p, o)
	if err != nil {
		t.Fatal(err)
	}
	for gpu, held := range p.Slots(l) {
		if len(held) != o.Slots {
			t.Fatalf("%v gave GPU %d the objects %v for %d slots", s, gpu, held, o.Slots)
		}
	}
	bytes = lb.Bytes(p.Transfers(p.Placement(), l))
	p.Adopt(l)
	return p.LoadsUnder(l).Objective(), bytes
}

// The example and its answer are those of deepseek-ai/EPLB.
func TestEPLBOnItsOwnExample(t *testing.T) {
	p := experts([]float64{90, 132, 40, 61, 104, 165, 39, 4, 73, 56, 183, 86}, 8, 2)
	if peak, _ := place(t, lb.EPLB, p, lb.Options{Slots: 2, Groups: 4}); peak != 156 {
		t.Errorf("the peak is %v, want 156", peak)
	}
}

func TestAHotObjectIsCopied(t *testing.T) {
	// Two copies of the first take 3 each, beside 1 of the others.
	if peak, bytes := place(t, lb.Descent, experts([]float64{6, 1, 1}, 2, 1), lb.Options{Slots: 2}); peak != 4 || bytes != 1 {
		t.Errorf("reached %v with %d copies, want 4 with 1", peak, bytes)
	}
}

func TestSlotsOnAwkwardProblems(t *testing.T) {
	for seed := range 200 {
		s := sim.NewSeed(3, seed).Stream(0)
		gpus, each := 1+s.IntN(6), 1+s.IntN(3)
		p := lb.Machine(gpus, each)
		for range 1 + s.IntN(12) {
			p.Objects = append(p.Objects, lb.Object{GPULoad: float64(s.IntN(4)), PE: int32(s.IntN(gpus * each))})
		}
		for range 2 { // the second time from replicas, and with other slots
			o := lb.Options{Slots: (len(p.Objects)+gpus-1)/gpus + s.IntN(3)}
			rival, _ := place(t, lb.EPLB, p.Clone(), o)
			if peak, _ := place(t, lb.Descent, p, o); peak > 1.005*rival {
				t.Fatalf("seed %d: descent reached %v, and EPLB %v", seed, peak, rival)
			}
		}
	}
}

// Two slots on each GPU leave least room for steps.
func TestFewSlotsAreKeptThroughDrift(t *testing.T) {
	s, loads, o := sim.NewSeed(7, 0).Stream(0), make([]float64, 64), lb.Options{Slots: 2}
	for i := range loads {
		loads[i] = sim.Exp(0.5 * s.Normal())
	}
	p := experts(loads, 36, 1)
	place(t, lb.Descent, p, o)
	for range 3 {
		for i := range p.Objects {
			p.Objects[i].GPULoad *= 1 + 0.1*s.Normal()
		}
		rivalPeak, rivalBytes := place(t, lb.EPLB, p.Clone(), o)
		if peak, bytes := place(t, lb.Descent, p, o); peak > 1.01*rivalPeak || 2*bytes > rivalBytes {
			t.Errorf("descent reached %v with %d copies, and EPLB %v with %d", peak, bytes, rivalPeak, rivalBytes)
		}
	}
}

func TestSlotsRefusals(t *testing.T) {
	pinned := experts([]float64{1, 1}, 2, 1)
	pinned.Objects[0].Pinned = true
	for want, c := range map[string]struct {
		*lb.Problem
		lb.Options
	}{
		"write at least 2": {experts([]float64{1, 1, 1}, 2, 1), lb.Options{Slots: 1}},
		"pass the limit":   {experts([]float64{1}, 2, 1), lb.Options{Slots: lb.MaxSlots + 1}},
		"2 equal groups":   {experts([]float64{1, 1, 1}, 2, 1), lb.Options{Groups: 2}},
		"migratable":       {pinned, lb.Options{}},
	} {
		if _, err := lb.EPLB.Place(t.Context(), c.Problem, c.Options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAgainstEPLB(t *testing.T) {
	var reference struct {
		Inputs map[string][]float64
		Cases  []struct {
			Input, Policy              string
			GPUs, Nodes, Groups, Slots int
			MaxLoad                    float64 `json:"max_load"`
		}
	}
	text, err := os.ReadFile(testdir.Shared(t, "reference/eplb-cases.json"))
	if err == nil {
		err = json.Unmarshal(text, &reference)
	}
	if err != nil {
		t.Fatal(err)
	}
	var logs, drifted, shares []float64
	var ours, theirs int64
	for i, c := range reference.Cases {
		o := lb.Options{Slots: c.Slots / c.GPUs, Groups: c.Groups}
		p := experts(reference.Inputs[c.Input], c.GPUs, c.Nodes)
		rival := p.Clone()
		if peak, _ := place(t, lb.EPLB, rival, o); math.Abs(peak/c.MaxLoad-1) > 1e-6 {
			t.Errorf("%+v: eplb reached %v", c, peak)
		}
		if c.Policy != "global" {
			continue
		}
		peak, _ := place(t, lb.Descent, p, o)
		logs = append(logs, math.Log(peak/c.MaxLoad))
		s := sim.NewSeed(4, i).Stream(0)
		var copied, rivalCopied int64
		for range 3 {
			for j := range p.Objects {
				p.Objects[j].GPULoad *= 1 + 0.1*s.Normal()
				rival.Objects[j].GPULoad = p.Objects[j].GPULoad
			}
			peak, bytes := place(t, lb.Descent, p, o)
			rivalPeak, rivalBytes := place(t, lb.EPLB, rival, o)
			drifted, copied, rivalCopied = append(drifted, peak/rivalPeak), copied+bytes, rivalCopied+rivalBytes
		}
		ours, theirs, shares = ours+copied, theirs+rivalCopied, append(shares, float64(copied)/float64(max(rivalCopied, 1)))
	}
	var mean float64
	for _, v := range logs {
		mean += v / float64(len(logs))
	}
	slices.Sort(shares)
	within, _ := slices.BinarySearch(shares, math.Nextafter(0.25, 1))
	t.Logf("%d cases copy at most a quarter of EPLB's bytes", within)
	t.Logf("%d global cases: %.4f of EPLB's peak, %.4f at worst. After drift: %.4f at worst, with %.3f of its bytes, %.3f at worst",
		len(logs), math.Exp(mean), math.Exp(slices.Max(logs)), slices.Max(drifted), float64(ours)/float64(theirs), slices.Max(shares))
	if mean >= 0 || slices.Max(logs) > math.Log(1.005) || slices.Max(drifted) > 1.01 || 4*ours > theirs || slices.Max(shares) > 0.5 {
		t.Error("descent does not keep up with EPLB")
	}
}

func BenchmarkSlots(b *testing.B) {
	s, loads := sim.NewSeed(1, 0).Stream(0), make([]float64, 256)
	for i := range loads {
		loads[i] = sim.Exp(s.Normal())
	}
	p := experts(loads, 64, 8)
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			place(b, lb.Descent, p.Clone(), lb.Options{Slots: 5})
		}
	})
	b.Run("after drift", func(b *testing.B) {
		for b.Loop() {
			for i, load := range loads {
				p.Objects[i].GPULoad = load * (1 + 0.07*s.Normal()) // 10% from one to the next
			}
			place(b, lb.Descent, p, lb.Options{Slots: 5})
		}
	})
}
