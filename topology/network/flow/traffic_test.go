package flow

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"simrun/internal/testdir"
	"simrun/sim"
	"simrun/topology"
)

// A puzzle is a set of flows on arbitrary links, in bytes and seconds.
type puzzle struct {
	Links []puzzleLink
	Flows []puzzleFlow
}

type puzzleLink struct {
	Bandwidth float64
	// From slowAt on, the bandwidth is divided by slowdown, if that is set.
	slowAt, slowdown float64
}

type puzzleFlow struct {
	Route               []topology.LinkID
	Size, Start, Finish float64
	limit               float64 // zero is none
}

// solve returns when each flow ends. It calls settled after every instant.
func (p puzzle) solve(settled func(*traffic)) []float64 {
	var (
		queue sim.Queue
		t     traffic
	)
	t.init(&queue, 0, len(p.Links), func(id topology.LinkID) topology.Link {
		return topology.Link{Bandwidth: sim.Rate(p.Links[id].Bandwidth)}
	})
	for id, f := range p.Flows {
		queue.Schedule(sim.Seconds(f.Start), drainBegins, int32(id))
	}
	for id, l := range p.Links {
		if l.slowdown != 0 {
			queue.Schedule(sim.Seconds(l.slowAt), linksSlow, int32(id))
		}
	}
	ends := make([]float64, len(p.Flows))
	for e := queue.Pop(); e != nil; e = queue.Pop() {
		switch e.Kind {
		case drainBegins:
			f := p.Flows[e.Ref]
			t.start(e.Ref, f.Route, work(sim.Bytes(f.Size)), t.path(f.Route).bandwidth, f.peak())
		case flowAlarm:
			if t.flowEnds(e.Ref) {
				ends[e.Ref] = e.At.Seconds()
			}
		case sharedAlarm:
			for id, ok := t.bottleneckedEnds(e.Ref); ok; id, ok = t.bottleneckedEnds(e.Ref) {
				ends[id] = e.At.Seconds()
			}
		case refillAlarm:
			for _, id := range t.refillEnds() {
				ends[id] = e.At.Seconds()
			}
		case linksSlow:
			t.slow(topology.LinkID(e.Ref), p.Links[e.Ref].slowdown)
		}
		if !queue.Due() {
			t.update()
			settled(&t)
		}
	}
	return ends
}

func (f puzzleFlow) peak() float64 {
	if f.limit == 0 {
		return unlimited
	}
	return f.limit
}

func (l puzzleLink) at(now float64) float64 {
	if l.slowdown != 0 && now >= l.slowAt {
		return l.Bandwidth / l.slowdown
	}
	return l.Bandwidth
}

// fairRates fills all links from nothing, as the textbook does.
func (p puzzle) fairRates(active []int, now float64) map[int]float64 {
	rates, spare := map[int]float64{}, make([]float64, len(p.Links))
	for i, l := range p.Links {
		spare[i] = l.at(now)
	}
	for open := slices.Clone(active); len(open) > 0; {
		count := make([]float64, len(p.Links))
		for _, id := range open {
			for _, l := range p.Flows[id].Route {
				count[l]++
			}
		}
		offer, least := make([]float64, len(p.Flows)), unlimited
		for _, id := range open {
			offer[id] = p.Flows[id].peak()
			for _, l := range p.Flows[id].Route {
				offer[id] = min(offer[id], spare[l]/count[l])
			}
			least = min(least, offer[id])
		}
		open = slices.DeleteFunc(open, func(id int) bool {
			if offer[id] == least {
				rates[id] = least
				for _, l := range p.Flows[id].Route {
					spare[l] -= least
				}
			}
			return offer[id] == least
		})
	}
	return rates
}

// solveNaively recomputes every rate at every change, and stores the ends.
func (p puzzle) solveNaively() {
	left := make([]float64, len(p.Flows))
	for id, f := range p.Flows {
		left[id] = f.Size
	}
	for now := 0.0; now < unlimited; {
		var active []int
		next := unlimited
		for id, f := range p.Flows {
			if f.Start > now {
				next = min(next, f.Start)
			} else if left[id] > 0 {
				active = append(active, id)
			}
		}
		for _, l := range p.Links {
			if l.slowAt > now {
				next = min(next, l.slowAt)
			}
		}
		rates := p.fairRates(active, now)
		for id, rate := range rates {
			next = min(next, now+left[id]/rate)
		}
		for id, rate := range rates {
			first := now+left[id]/rate == next
			if left[id] -= rate * (next - now); first || left[id] < 1e-11*p.Flows[id].Size {
				left[id], p.Flows[id].Finish = 0, next
			}
		}
		now = next
	}
}

// check compares the ends with the puzzle's, and watches every link's load.
func (p puzzle) check(t *testing.T, tolerance float64) {
	t.Helper()
	p.checkWith(t, tolerance, func(*traffic) {})
	// Again, with short refills that begin wherever they can.
	p.checkWith(t, tolerance, func(tr *traffic) {
		if tr.refill == nil {
			tr.wasted = math.MaxInt32
		} else {
			tr.refill.fills = min(tr.refill.fills, 20)
		}
	})
}

func (p puzzle) checkWith(t *testing.T, tolerance float64, meddle func(*traffic)) {
	t.Helper()
	load := make([]float64, len(p.Links))
	ends := p.solve(func(tr *traffic) {
		meddle(tr)
		clear(load)
		rates := refillRates(tr)
		for i := range tr.flows {
			f := &tr.flows[i]
			rate := f.peak
			if tr.refill != nil && f.length > 0 {
				rate = rates[i]
			} else if f.bottleneck != 0 {
				rate = tr.shared[f.bottleneck].level
			}
			for _, h := range tr.hopsOf(f) {
				load[h.link] += rate
			}
		}
		for id, l := range p.Links {
			if now := tr.queue.Now(); load[id] > l.at(now.Seconds())*(1+1e-12) {
				t.Fatalf("at %v link %d carries %v of %v", now, id, load[id], l.at(now.Seconds()))
			}
		}
	})
	for id, f := range p.Flows {
		if !(math.Abs(ends[id]-f.Finish) <= tolerance*f.Finish) {
			t.Fatalf("flow %d ends at %v, want %v", id, ends[id], f.Finish)
		}
	}
}

func checkAgainstSimGrid(t *testing.T, dir string) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	if len(paths) == 0 {
		t.Fatalf("no cases in %s", dir)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			var p puzzle
			if err := json.Unmarshal(text, &p); err != nil {
				t.Fatal(err)
			}
			p.check(t, 1e-6)
		})
	}
}

func TestEqualsSimGrid(t *testing.T) { checkAgainstSimGrid(t, "testdata") }

func TestEqualsSimGridOnAllCases(t *testing.T) {
	checkAgainstSimGrid(t, testdir.Shared(t, "reference/maxmin"))
}

// randomPuzzle draws from few values or from many, since ties and their absence
// take different paths. Link 0 may be a roomy one that most flows cross.
func randomPuzzle(r *sim.Stream, links, flows int) puzzle {
	var p puzzle
	variety := []int{1, 3, 1000}[r.IntN(3)]
	draw := func(unit float64) float64 { return unit * float64(1+r.IntN(variety)) }
	for range links {
		l := puzzleLink{Bandwidth: draw(1000)}
		if r.IntN(8) == 0 {
			l.slowAt, l.slowdown = float64(r.IntN(40))/4, 1+3*r.Uniform()
		}
		p.Links = append(p.Links, l)
	}
	hub := r.IntN(2) == 0
	if hub {
		p.Links[0].Bandwidth = float64(1000 * variety * (1 + r.IntN(links)) / 2)
	}
	spread, longest, limits := 1+r.IntN(3)*20, 1+r.IntN(4), r.IntN(2) == 0
	for range flows {
		f := puzzleFlow{Size: draw(1000), Start: float64(r.IntN(spread)) / 4}
		if limits && r.IntN(4) == 0 {
			f.limit = draw(125)
		}
		if hub {
			f.Route = append(f.Route, 0)
		}
		for range 1 + r.IntN(longest) {
			if l := topology.LinkID(r.IntN(links)); !slices.Contains(f.Route, l) {
				f.Route = append(f.Route, l)
			}
		}
		p.Flows = append(p.Flows, f)
	}
	return p
}

func TestEqualsNaiveSolver(t *testing.T) {
	for i, size := range []struct{ links, flows, trials int }{{3, 6, 1000}, {10, 30, 300}, {4, 150, 20}, {40, 150, 40}} {
		for trial := range size.trials {
			random := sim.NewSeed(int64(i), trial).Stream(0)
			p := randomPuzzle(&random, size.links, size.flows)
			p.solveNaively()
			p.check(t, 1e-8)
		}
	}
}

func refillRates(t *traffic) []float64 {
	if t.refill == nil {
		return nil
	}
	rates := make([]float64, len(t.flows))
	for i, p := range t.refill.flows {
		if t.refill.state[i] != gone {
			rates[p.id] = p.rate
		}
	}
	return rates
}
