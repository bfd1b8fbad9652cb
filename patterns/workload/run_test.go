package workload_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/workload"
	"simrun/patterns/workload/workloadtest"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
	"simrun/topology/network/loggops"
)

const ms = sim.Millisecond

func kernel(d sim.Time) *workload.Kernels {
	k := &workload.Kernels{}
	k.Add(d, 1, 1)
	return k
}

func Example() {
	schedule := workload.NewSchedule(2)
	schedule.Launch(0, kernel(4*ms))
	schedule.Send(0, 1, 100*sim.MB+1) // 2 ms: LogGOPS does not charge the first byte
	schedule.Launch(1, kernel(2*ms))

	machine, _ := topology.New(topology.Ideal(), 2)
	run := schedule.Start()
	result, _ := patterns.Run(context.Background(), patterns.Config{Config: network.Config{Topology: machine, Model: loggops.Params{}}}, run)
	r := run.Report(result)
	fmt.Println(result.Time.Seconds(), r.Compute, r.Communication, r.Waiting)
	// Output: 0.008 0.003 0.001 0.004
}

type built func(*workload.Schedule)

func (b built) Schedule(_ topology.GPU, ranks int) (*workload.Schedule, error) {
	s := workload.NewSchedule(ranks)
	b(s)
	return s, nil
}

func TestACollectiveSplitsIntoWaitingAndCommunication(t *testing.T) {
	cluster := topology.Ideal()
	cluster.NIC.Latency = ms / 2
	result, r := workloadtest.Simulate(t, built(func(s *workload.Schedule) {
		s.Launch(0, kernel(10*ms))
		s.Launch(1, kernel(4*ms))
		s.Collective(collective.Find(collective.Barrier, "tree"), 0, patterns.Range(0, 1, 2))
	}), cluster, 2)
	// Rank 1 waits 6 ms for rank 0, whose answer then takes 1 ms.
	if result.Time != 11*ms || r.Compute != 0.007 || r.Communication != 0.0005 || r.Waiting != 0.0035 {
		t.Errorf("took %v: %+v", result.Time, r)
	}
}

func TestSizesHaveTheirMeanAndSpread(t *testing.T) {
	const count = 20_000
	var sum, logs, squares float64
	for _, size := range workload.Sizes(1, count, 0.7) {
		sum, logs, squares = sum+size, logs+math.Log(size), squares+math.Log(size)*math.Log(size)
	}
	if sd := math.Sqrt(squares/count - logs*logs/count/count); math.Abs(sum/count-1) > 1e-9 || math.Abs(sd-0.7) > 0.02 {
		t.Errorf("mean %v, spread %v", sum/count, sd)
	}
}
