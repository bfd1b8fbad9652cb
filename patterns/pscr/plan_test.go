package pscr_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"simrun/patterns/pscr"
	"simrun/patterns/workload/workloadtest"
	"simrun/sim"
)

func ExampleNewPlan() {
	plan, _ := pscr.NewPlan(20, 4, 4)
	fmt.Println(plan.Boundaries(2))
	for _, launch := range plan.Launches() {
		if launch.Step == 3 {
			fmt.Printf("%v[%d] ", launch, launch.Groups)
		}
	}
	// Output:
	// [-1 5 10 15 20]
	// 21[20] solve[20] 22a[15] y2b[6] y2b[3] 22c[3]
}

type answer struct {
	Steps      int
	Guide      []pscr.Guide
	Launches   []referenceLaunch
	Boundaries [][]int32
	Solved     [][]int32 `json:"solved_rows"`
}

type referenceLaunch struct {
	Kernel string
	Groups int
}

func (r *referenceLaunch) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{&r.Kernel, &r.Groups})
}

type referenceCase struct {
	Name string
	N    int
	A    int `json:"max_sum_a"`
	B    int `json:"max_sum_b"`
	answer
}

func TestPlanEqualsPscrCL(t *testing.T) {
	workloadtest.Reference(t, "pscr-cases.json", func(t *testing.T, c referenceCase) {
		plan, err := pscr.NewPlan(c.N, c.A, c.B)
		if err != nil {
			t.Fatal(err)
		}
		got := answer{Steps: plan.Steps()}
		for step := 1; step <= plan.Steps(); step++ {
			if got.Guide = append(got.Guide, plan.Guide(step)); c.Boundaries != nil {
				got.Boundaries = append(got.Boundaries, plan.Boundaries(step))
			}
		}
		for _, l := range plan.Launches() {
			if c.Launches != nil {
				got.Launches = append(got.Launches, referenceLaunch{l.String(), l.Groups})
			}
			if c.Solved != nil && l.String() == "22c" {
				got.Solved = slices.Insert(got.Solved, 0, nil)
				for g := range plan.Groups(l) {
					got.Solved[0] = append(got.Solved[0], g.Writes...)
				}
			}
		}
		if diff := cmp.Diff(c.answer, got); diff != "" {
			t.Errorf("%s: %s", c.Name, diff)
		}
	})
}

func TestEachRowIsEliminatedOnce(t *testing.T) {
	for trial := range 300 {
		random := sim.Seed(1).Stream(trial)
		n := 2 + trial
		if trial >= 270 {
			n = 2 + random.IntN(5000)
		}
		plan, err := pscr.NewPlan(n, 4<<random.IntN(4), 4<<random.IntN(4))
		if err != nil {
			t.Fatal(err)
		}
		solved := make([]int, n)
		for _, l := range plan.Launches() {
			groups, bounds := 0, plan.Boundaries(l.Step)
			for g := range plan.Groups(l) {
				groups++
				for _, row := range g.Reads {
					// Back substitution needs the segment's ends, and nothing else, solved.
					isEnd := row == bounds[g.Segment] || row == bounds[g.Segment+1]
					if row < bounds[g.Segment] || row > bounds[g.Segment+1] || (solved[row] > 0) != (isEnd && l.Stage == pscr.BackSubstitution) {
						t.Fatalf("n = %d: %v of step %d reads row %d too soon or too late", n, l, l.Step, row)
					}
				}
				if l.String() == "22c" {
					solved[g.Writes[0]]++
				}
			}
			if groups != l.Groups {
				t.Fatalf("n = %d: %v of step %d has %d groups, not %d", n, l, l.Step, groups, l.Groups)
			}
		}
		if slices.Min(solved) != 1 || slices.Max(solved) != 1 {
			t.Fatalf("n = %d: rows are solved from %d to %d times", n, slices.Min(solved), slices.Max(solved))
		}
	}
}

func TestEachSumTakesEverySolutionOnce(t *testing.T) {
	type sum struct{ segment, row int }
	for _, n := range []int{2, 16, 37, 100, 1000, 1025} {
		plan, _ := pscr.NewPlan(n, 8, 4)
		terms := map[sum]int{}
		for _, l := range plan.Launches() {
			if l.Kernel == pscr.Update {
				for s, left := range terms {
					if left != 1 {
						t.Fatalf("n = %d, step %d: %+v ends with %d terms", n, l.Step, s, left)
					}
				}
				clear(terms)
			}
			if l.Kernel != pscr.Sum && l.Kernel != pscr.SumAgain {
				continue
			}
			taken, made := map[sum]int{}, map[sum]int{}
			for g := range plan.Groups(l) {
				s, bounds := sum{g.Segment, int(g.For)}, plan.Boundaries(l.Step)
				if l.Kernel == pscr.Sum {
					terms[s] = int(bounds[g.Segment+1] - bounds[g.Segment] - 1)
				}
				if g.First != taken[s] {
					t.Fatalf("n = %d: %+v skips or repeats terms", n, g)
				}
				taken[s] += g.Count
				made[s] += min(g.Count, 1)
			}
			for s := range taken {
				if taken[s] != terms[s] {
					t.Fatalf("n = %d: %v takes %d of the %d terms of %+v", n, l, taken[s], terms[s], s)
				}
				terms[s] = made[s]
			}
		}
	}
}

func TestSenselessSizesAreRefused(t *testing.T) {
	for _, c := range [][3]int{{1, 8, 8}, {pscr.MaxRows + 1, 8, 8}, {100, 2, 8}, {100, 8, 12}, {100, 512, 8}} {
		if _, err := pscr.NewPlan(c[0], c[1], c[2]); err == nil {
			t.Errorf("%v was planned", c)
		}
	}
}
