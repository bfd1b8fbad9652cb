package reduction_test

import (
	"fmt"
	"testing"

	"simrun/patterns/phases"
	"simrun/patterns/reduction"
	"simrun/patterns/workload"
	"simrun/topology"
)

// The more systems a GPU has, the more its slots drift apart.
func BenchmarkPlanningOneGPU(b *testing.B) {
	machine, _ := topology.New(topology.Ideal(), 1)
	for _, systems := range []int{100, 1000, 10_000} {
		p := reduction.Problem{TasksPerAtom: 3}
		for _, size := range workload.Sizes(1, systems, 1) {
			p.Atoms = append(p.Atoms, 1+int(2000*size))
		}
		b.Run(fmt.Sprint(systems), func(b *testing.B) {
			for b.Loop() {
				if _, err := p.Batch(machine, phases.Block); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*systems), "ns/system")
		})
	}
}
