package qr_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"simrun/patterns/qr"
	"simrun/patterns/workload/workloadtest"
	"simrun/sim"
)

func ExamplePlan() {
	options := qr.Defaults()
	options.Pipelining = true
	launches, _ := qr.Plan(qr.Matrix{Rows: 128, Cols: 64}, options)
	for launch := range launches {
		for task := range launch.Tasks() {
			fmt.Print(task, task.Tiles, "; ")
		}
		fmt.Println("reflector tiles:", launch.ReflectorTiles)
	}
	// Output:
	// F3 [0 2 1]; reflector tiles: 1
	// A3F2 [0 2 1]; F2 [0 3]; reflector tiles: 3
	// A2F2 [0 3 1]; reflector tiles: 2
}

type answer struct {
	Launches    int              `json:"launch_count"`
	TaskCount   int              `json:"task_count"`
	Flops       int64            `json:"total_flops"`
	Hash        int              `json:"tasks_hash"`
	ByType      []map[string]int `json:"by_type"`
	LaunchFlops []int64          `json:"launch_flops"`
	Tasks       [][]referenceTask
}

type referenceTask struct {
	Type                 string
	Tiles                []int32
	Reflectors, From, To int
	Flops                int64
}

func (r *referenceTask) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{&r.Type, &r.Tiles, &r.Reflectors, &r.From, &r.To, &r.Flops})
}

type referenceCase struct {
	Name string
	qr.Matrix
	qr.Options
	answer
}

func TestPlanEqualsGPUQREngine(t *testing.T) {
	workloadtest.Reference(t, "qr-cases.json", func(t *testing.T, c referenceCase) {
		launches, err := qr.Plan(c.Matrix, c.Options)
		if err != nil {
			t.Fatal(c.Name, err)
		}
		var got answer
		for launch := range launches {
			byType, flops, tasks := map[string]int{}, int64(0), []referenceTask(nil)
			for task := range launch.Tasks() {
				byType[task.String()]++
				flops += task.Flops()
				tasks = append(tasks, referenceTask{task.String(), slices.Clone(task.Tiles), task.Reflectors, task.From, task.To, task.Flops()})
				if task.String() == "W" {
					continue // the reference gives no hash for it
				}
				for _, tile := range task.Tiles {
					got.Hash = workloadtest.Hash(got.Hash, int(tile))
				}
				got.Hash = workloadtest.Hash(got.Hash, task.Reflectors, task.From, task.To)
			}
			got.Launches, got.TaskCount, got.Flops = got.Launches+1, got.TaskCount+len(tasks), got.Flops+flops
			if got.ByType, got.LaunchFlops = append(got.ByType, byType), append(got.LaunchFlops, flops); c.Tasks != nil {
				got.Tasks = append(got.Tasks, tasks)
			}
		}
		if diff := cmp.Diff(c.answer, got); diff != "" {
			t.Errorf("%s: %s", c.Name, diff)
		}
	})
}

func randomMatrix(random *sim.Stream) qr.Matrix {
	m := qr.Matrix{Rows: 97 + random.IntN(900), Cols: 1 + random.IntN(600)}
	if random.IntN(2) == 0 {
		for range qr.Tiles(m.Cols) {
			m.Stair = append(m.Stair, random.IntN(m.Rows))
		}
		slices.Sort(m.Stair)
	}
	return m
}

// The test follows which tiles are zero, as the tasks would leave them.
func TestEachBucketEndsWithItsTriangularTile(t *testing.T) {
	for trial := range 400 {
		random := sim.Seed(1).Stream(trial)
		m := randomMatrix(&random)
		o := qr.Options{Panel: 2 + random.IntN(2+trial%2*13), Granularity: 1 + random.IntN(16), Pipelining: random.IntN(2) == 0}
		cols := qr.Tiles(m.Cols)
		leftmost, triangular := make([]int, qr.Tiles(m.Rows)), make([]bool, qr.Tiles(m.Rows))
		for tile := range leftmost {
			for m.Stair != nil && leftmost[tile] < min(tile, cols) && m.Stair[leftmost[tile]] < qr.Tile*tile {
				leftmost[tile]++
			}
		}
		launches, err := qr.Plan(m, o)
		if err != nil {
			t.Fatal(err)
		}
		owed := map[[2]int]bool{} // the tiles that the last launch's reflectors have yet to reach
		for launch := range launches {
			written, next := map[[2]int]bool{}, map[[2]int]bool{}
			for task := range launch.Tasks() {
				for i, tile := range task.Tiles {
					for col := task.From; col < task.To; col++ {
						at := [2]int{int(tile), col}
						if written[at] || owed[at] != (i < int(task.Apply)) {
							t.Fatalf("%+v %+v: %v %v has no right to tile %v", m, o, task, task.Tiles, at)
						}
						written[at] = true
						delete(owed, at)
					}
				}
				panel := task.Tiles[len(task.Tiles)-int(task.Factorize):]
				for _, tile := range panel {
					if leftmost[tile] != task.From || len(panel) > o.Panel {
						t.Fatalf("%+v %+v: %v %v is not in the bucket of tile %d", m, o, task, task.Tiles, tile)
					}
					if triangular[tile] = tile == slices.Min(panel); !triangular[tile] {
						leftmost[tile]++
					}
					for col := task.To; col < cols; col++ {
						next[[2]int{int(tile), col}] = true
					}
				}
			}
			if len(owed) > 0 {
				t.Fatalf("%+v %+v: reflectors never reach %v", m, o, owed)
			}
			owed = next
		}
		for tile, col := range leftmost {
			if col != min(tile, cols) || triangular[tile] != (tile < cols) || len(owed) > 0 {
				t.Fatalf("%+v %+v: tile %d ends in bucket %d, triangular: %t", m, o, tile, col, triangular[tile])
			}
		}
	}
}

func TestSenselessProblemsAreRefused(t *testing.T) {
	for _, m := range []qr.Matrix{
		{Rows: 0, Cols: 5},
		{Rows: 1 << 26, Cols: 1 << 26},
		{Rows: 64, Cols: 64, Stair: []int{63}},
		{Rows: 64, Cols: 64, Stair: []int{63, 31}},
		{Rows: 64, Cols: 64, Stair: []int{31, 64}},
	} {
		if _, err := qr.Plan(m, qr.Defaults()); err == nil {
			t.Errorf("%+v was planned", m)
		}
	}
	if _, err := qr.Plan(qr.Matrix{Rows: 128, Cols: 128}, qr.Options{Panel: 1, Granularity: 16}); err == nil {
		t.Error("a panel of 1, which never finishes, was planned")
	}
}
