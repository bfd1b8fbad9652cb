package lb_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"simrun/internal/testdir"
	"simrun/lb"
)

type answer struct {
	Assignment []int32
	Objective  float64
}

type referenceCase struct {
	Name         string
	PercentMoves float64 `json:"percent_moves"`
	PEs          struct {
		GPU               []int32
		Available         []bool
		Background, Speed []float64
	}
	Objects struct {
		GPULoad    []float64 `json:"gpu_load"`
		CPULoad    []float64 `json:"cpu_load"`
		PE         []int32
		Migratable []bool
	}
	Initial    answer
	LowerBound answer `json:"lower_bound"`
	Upstream   map[string]answer
}

func (c *referenceCase) problem() (*lb.Problem, lb.Options) {
	p := lb.Machine(int(slices.Max(c.PEs.GPU))+1, 0)
	for i, gpu := range c.PEs.GPU {
		p.PEs = append(p.PEs, lb.PE{GPU: gpu, Unavailable: !c.PEs.Available[i], Background: c.PEs.Background[i], Speed: float64(float32(c.PEs.Speed[i]))})
	}
	for i, pe := range c.Objects.PE {
		p.Objects = append(p.Objects, lb.Object{GPULoad: c.Objects.GPULoad[i], CPULoad: c.Objects.CPULoad[i], PE: pe, Pinned: !c.Objects.Migratable[i]})
	}
	return p, lb.Options{MaxMigrations: lb.Share(c.PercentMoves / 100)}
}

func readCases(t *testing.T, dir string) []referenceCase {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	cases := make([]referenceCase, len(paths))
	for i, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(text, &cases[i])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if len(cases) == 0 {
		t.Fatalf("no cases in %s", dir)
	}
	return cases
}

func balance(t testing.TB, s lb.Strategy, p *lb.Problem, o lb.Options) []int32 {
	t.Helper()
	assignment, err := s.Balance(t.Context(), p, o)
	if err != nil {
		t.Fatal(err)
	}
	return assignment
}

func matchCharm(t *testing.T, dir string) {
	for _, c := range readCases(t, dir) {
		p, options := c.problem()
		near := func(what string, got, want float64) {
			if math.Abs(got/want-1) > 1e-12 {
				t.Errorf("%s: %s is %v, want %v", c.Name, what, got, want)
			}
		}
		near("the initial objective", p.Loads(p.Assignment()).Objective(), c.Initial.Objective)
		near("the lower bound", p.LowerBound(), c.LowerBound.Objective)
		for name, s := range map[string]lb.Strategy{"r1_search": lb.GreedyRefine, "greedy": lb.Greedy} {
			got := balance(t, s, p, options)
			if !slices.Equal(got, c.Upstream[name].Assignment) {
				t.Errorf("%s: %v differs from %s", c.Name, s, name)
			}
			near(name+"'s objective", p.Loads(got).Objective(), c.Upstream[name].Objective)
		}
	}
}

func TestSmallCasesMatchCharm(t *testing.T) { matchCharm(t, "testdata") }

func TestAllCasesMatchCharm(t *testing.T) { matchCharm(t, testdir.Shared(t, "reference/lb-cases")) }

// A score sums up how near the bound a strategy came, and how much it moved.
type score struct{ logRatio, moved, cases float64 }

func (s *score) add(t *testing.T, name string, p *lb.Problem, assignment []int32) {
	migrations, _ := p.Moved(assignment)
	ratio, moved := p.Loads(assignment).Objective()/p.LowerBound(), float64(migrations)/float64(len(assignment))
	t.Logf("%-26s %.4f of the bound, %4.1f%% moved", name, ratio, 100*moved)
	s.logRatio, s.moved, s.cases = s.logRatio+math.Log(ratio), s.moved+moved, s.cases+1
}

func (s *score) require(t *testing.T) {
	ratio, moved := math.Exp(s.logRatio/s.cases), s.moved/s.cases
	t.Logf("geometric mean %.4f of the bound, %.1f%% moved", ratio, 100*moved)
	if ratio > 1.01 || moved > 0.2 {
		t.Error("want at most 1.01 and 20%")
	}
}

func TestDescentOnReferenceCases(t *testing.T) {
	var all, rest, whole score
	for i, c := range readCases(t, testdir.Shared(t, "reference/lb-cases")) {
		p, options := c.problem()
		s := &all
		if looseBound, tightCap := i+1 == 14, i+1 == 16; looseBound || tightCap {
			s = &rest
		}
		assignment := balance(t, lb.Descent, p, options)
		s.add(t, c.Name, p, assignment)
		whole.add(t, c.Name, p, assignment)
	}
	t.Logf("on all cases, %.4f of the bound, %.1f%% moved", math.Exp(whole.logRatio/whole.cases), 100*whole.moved/whole.cases)
	all.require(t)
}
