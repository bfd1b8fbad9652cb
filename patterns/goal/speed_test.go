package goal_test

import (
	"bytes"
	"fmt"
	"testing"

	"simrun/patterns"
	"simrun/patterns/goal"
	"simrun/patterns/patterntest"
	"simrun/sim"
	"simrun/topology"
)

// BenchmarkRing reads and replays a ring allreduce of half a million messages.
func BenchmarkRing(b *testing.B) {
	const ranks = 501
	var text bytes.Buffer
	fmt.Fprintln(&text, "num_ranks", ranks)
	for rank := range ranks {
		fmt.Fprintf(&text, "rank %d {\n", rank)
		for step := range 2 * (ranks - 1) {
			fmt.Fprintf(&text, "s%d: send 94652b to %d tag %[1]d\nr%[1]d: recv 94652b from %[3]d tag %[1]d\n", step, (rank+1)%ranks, (rank+ranks-1)%ranks)
			if step > 0 {
				fmt.Fprintf(&text, "s%d requires r%d\nr%[1]d requires r%[2]d\n", step, step-1)
			}
		}
		fmt.Fprintln(&text, "}")
	}
	config := patterntest.Config(b, topology.Ideal(), ranks, simple.model())
	for b.Loop() {
		s, err := goal.Read(bytes.NewReader(text.Bytes()), sim.Nanosecond)
		if err == nil {
			_, err = patterns.Run(b.Context(), config, s.Machine())
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/(2*ranks*(ranks-1)), "ns/message")
}
