package sim_test

import (
	"slices"
	"testing"

	"simrun/sim"
)

// The queue must give what a sorted list gives, whatever the mix of ties, old
// sequence numbers, distances and batches.
func TestQueueEqualsASortedList(t *testing.T) {
	for seed := range 150 {
		random := sim.NewSeed(1, seed).Stream(0)
		var q sim.Queue
		var want []sim.Event
		var unused []uint64
		reach, grain := 1+random.IntN(40), sim.Time(1)<<random.IntN(20)
		add := func() {
			e := sim.Event{At: q.Now() + sim.Time(random.IntN(1<<random.IntN(reach)))/grain*grain, Ref: int32(len(want))}
			if len(unused) > 0 && random.IntN(4) == 0 {
				i := random.IntN(len(unused))
				e.Seq = unused[i]
				unused = slices.Delete(unused, i, i+1)
				q.Push(e)
			} else {
				unused = append(unused, q.NextSeq())
				e.Seq = unused[len(unused)-1] + 1
				q.Schedule(e.At, e.Kind, e.Ref)
			}
			i, _ := slices.BinarySearchFunc(want, e, func(a, b sim.Event) int {
				if a.Before(b) {
					return -1
				}
				return 1
			})
			want = slices.Insert(want, i, e)
		}
		for range 1 + random.IntN(1<<random.IntN(14)) {
			add()
		}
		for step := 0; len(want) > 0; step++ {
			if due := want[0].At == q.Now(); q.Due() != due {
				t.Fatalf("seed %d: Due is not %v", seed, due)
			}
			got := q.Next()
			if got == nil {
				got = q.Pop()
			}
			if *got != want[0] {
				t.Fatalf("seed %d, step %d: got %+v, want %+v", seed, step, *got, want[0])
			}
			want = want[1:]
			for i := random.IntN(3 + seed%3); i > 0 && step < 2000; i-- {
				add()
			}
		}
		if e := q.Pop(); e != nil {
			t.Fatalf("seed %d: %+v is left", seed, e)
		}
	}
}

func TestSchedulingInThePastPanics(t *testing.T) {
	var q sim.Queue
	q.Schedule(5, 0, 0)
	q.Pop()
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	q.Schedule(4, 0, 0)
}
