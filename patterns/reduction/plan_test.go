package reduction_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"simrun/patterns/reduction"
	"simrun/patterns/workload/workloadtest"
	"simrun/sim"
)

func ExampleNewPlan() {
	plan, _ := reduction.NewPlan(reduction.Batch{Atoms: []int{600, 100}, TasksPerAtom: 3}, 2)
	units := slices.Collect(plan.Units())
	fmt.Printf("%v %d\n", plan.Launches, len(units))
	fmt.Printf("%+v\n", units[11])
	// Output:
	// [gather scatter rescale] 12
	// {AtomStart:664 AtomEnd:700 Result:11 DependencyStart:10 DependencyEnd:12 System:1}
}

type answer struct {
	Subdivision int
	UnitCount   int `json:"unit_count"`
	MostUnits   int `json:"max_units_per_system"`
	Hash        int `json:"units_hash"`
	Units       [][6]int
	Derived     struct {
		Chunk, Launches int
		PerfectFit      bool `json:"perfect_fit"`
		Blocks          int  `json:"grid_blocks"`
		Threads         int  `json:"block_threads"`
	}
}

type referenceCase struct {
	Name   string
	SMs    int   `json:"sm_count"`
	Tasks  int   `json:"tasks_per_atom"`
	Atoms  []int `json:"atom_counts"`
	Starts []int `json:"atom_starts"`
	answer
}

func TestPlanEqualsSTORMM(t *testing.T) {
	workloadtest.Reference(t, "reduction-cases.json", func(t *testing.T, c referenceCase) {
		plan, err := reduction.NewPlan(reduction.Batch{Atoms: c.Atoms, Starts: c.Starts, TasksPerAtom: c.Tasks}, c.SMs)
		if err != nil {
			t.Fatal(err)
		}
		got := answer{Subdivision: plan.Subdivision}
		d := &got.Derived
		d.Chunk, d.Launches, d.PerfectFit, d.Blocks, d.Threads = plan.Chunk, len(plan.Launches), plan.PerfectFit, plan.Blocks, plan.Threads
		for u := range plan.Units() {
			fields := [6]int{u.AtomStart, u.AtomEnd, u.Result, u.DependencyStart, u.DependencyEnd, u.System}
			got.UnitCount++
			got.MostUnits = max(got.MostUnits, u.DependencyEnd-u.DependencyStart)
			if got.Hash = workloadtest.Hash(got.Hash, fields[:]...); c.Units != nil {
				got.Units = append(got.Units, fields)
			}
		}
		if diff := cmp.Diff(c.answer, got); diff != "" {
			t.Errorf("%s: %s", c.Name, diff)
		}
	})
}

func TestEachAtomIsInOneUnit(t *testing.T) {
	for trial := range 300 {
		random := sim.Seed(1).Stream(trial)
		b := reduction.Batch{TasksPerAtom: 1 + random.IntN(8)}
		var systemOf []int // by atom; -1 in the gaps, and once it is in a unit
		for system := range 1 + random.IntN(12) {
			systemOf = append(systemOf, slices.Repeat([]int{-1}, random.IntN(32))...)
			b.Starts, b.Atoms = append(b.Starts, len(systemOf)), append(b.Atoms, 1+random.IntN(8<<(trial%10)))
			systemOf = append(systemOf, slices.Repeat([]int{system}, b.Atoms[system])...)
		}
		plan, err := reduction.NewPlan(b, 1+random.IntN(16))
		if err != nil {
			t.Fatal(err)
		}
		units := slices.Collect(plan.Units())
		for slot, u := range units {
			for atom := u.AtomStart; atom < u.AtomEnd; atom++ {
				if systemOf[atom] != u.System {
					t.Fatalf("%+v: %+v takes atom %d, which is taken or not its system's", b, u, atom)
				}
				systemOf[atom] = -1
			}
			for other, v := range units {
				if needed := other >= u.DependencyStart && other < u.DependencyEnd; u.Result != slot || needed != (v.System == u.System) {
					t.Fatalf("%+v: %+v in slot %d does not depend on just its own system", b, u, slot)
				}
			}
		}
		if slices.Max(systemOf) >= 0 || (len(plan.Launches) == 1) != (len(units) == len(b.Atoms)) {
			t.Fatalf("%+v: an atom is left out, or %d units do not suit %v", b, len(units), plan.Launches)
		}
	}
}

func TestSenselessBatchesAreRefused(t *testing.T) {
	for _, b := range []reduction.Batch{
		{TasksPerAtom: 1},
		{Atoms: []int{5, 0}, TasksPerAtom: 1},
		{Atoms: []int{5}},
		{Atoms: []int{5}, Starts: []int{0, 8}, TasksPerAtom: 1},
	} {
		if _, err := reduction.NewPlan(b, 4); err == nil {
			t.Errorf("%+v was planned", b)
		}
	}
}
