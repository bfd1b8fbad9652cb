package reduction_test

import (
	"math"
	"slices"
	"testing"

	"simrun/lb"
	"simrun/patterns/phases"
	"simrun/patterns/reduction"
	"simrun/patterns/workload/workloadtest"
	"simrun/sim"
	"simrun/topology"
)

func TestAFusedLaunchByHand(t *testing.T) {
	cluster := topology.Ideal()
	cluster.GPU.LaunchOverhead = 5 * sim.Microsecond
	// 401 units are two waves on 400 slots, each of which moves a byte in 400 ps.
	p := reduction.Problem{Atoms: slices.Repeat([]int{100}, 401), TasksPerAtom: 3}
	want := 5*sim.Microsecond + 2*400*(72*300+32)
	result, r := workloadtest.Balance(t, p, cluster, 1, 4, lb.None)
	if result.Time != 4*want || r.Launches != 1 || r.Tasks != 401 || r.Flops != 401*3000 {
		t.Errorf("four steps took %v, want %v; %+v", result.Time, 4*want, r)
	}
}

func TestThreeLaunchesByHand(t *testing.T) {
	// Eight units of 64 atoms, in one wave.
	const values, units = 64, 8
	want := sim.Time(400 * (16*values + 16 + 40*values + 16*units + 8 + 16*values + 8*units + 3*32))
	result, r := workloadtest.Balance(t, reduction.Problem{Atoms: []int{512}, TasksPerAtom: 1}, topology.Ideal(), 1, 1, lb.None)
	if result.Time != want || r.Launches != 3 || r.Tasks != 3*units || r.Flops != units*(10*values+3*units) {
		t.Errorf("took %v, want %v; %+v", result.Time, want, r)
	}
}

func TestOnlyLargeSystemsAreSplit(t *testing.T) {
	const endOfStep = 2 * 3 // messages of the allreduce on four GPUs
	small := topology.Ideal()
	small.GPU.Memory = 30_000 * 24
	for _, c := range []struct {
		name     string
		cluster  topology.Cluster
		atoms    []int
		launches float64
		messages int64
	}{
		{"too small to fill a GPU", topology.Ideal(), []int{100_000}, 3, 0},
		{"no more than a share", topology.Ideal(), slices.Repeat([]int{1e6}, 4), 12, 0},
		{"more than fills a GPU", topology.Ideal(), []int{1e6}, 12, 2 * 8},
		{"larger than memory", small, []int{100_000}, 12, 2 * 8},
		{"two halves of the machine", topology.Ideal(), []int{1e6, 1e6}, 12, 2 * 4},
	} {
		result, r := workloadtest.Balance(t, reduction.Problem{Atoms: c.atoms, TasksPerAtom: 1}, c.cluster, 4, 1, lb.None)
		if r.Launches != c.launches || result.Messages != c.messages+endOfStep {
			t.Errorf("%s: %v launches and %d messages", c.name, r.Launches, result.Messages)
		}
	}
}

// A step does 10 flops for each value, and 3 for each pair of units of a system on
// one GPU. Units here have at least 32 atoms.
func TestWorkIsConserved(t *testing.T) {
	for trial := range 150 {
		random := sim.Seed(2).Stream(trial)
		p := reduction.Problem{TasksPerAtom: 1 + random.IntN(4), SplitAbove: 1 + random.IntN(600)}
		var least, pairs float64
		for range 1 + random.IntN(20) {
			atoms := 1 + random.IntN(2<<random.IntN(11))
			p.Atoms = append(p.Atoms, atoms)
			least, pairs = least+float64(10*atoms*p.TasksPerAtom), pairs+math.Pow(math.Ceil(float64(atoms)/32), 2)
		}
		ranks := 1 + random.IntN(24)
		cluster := topology.Ideal()
		cluster.PEsPerGPU = 1 + random.IntN(3)
		_, r := workloadtest.Balance(t, p, cluster, ranks, 3, workloadtest.Strategies[trial%len(workloadtest.Strategies)])
		if r.Flops < least || r.Flops > least+3*(pairs+float64(2*ranks)) {
			t.Fatalf("%+v on %d GPUs: %v flops, want %v and %v pairs at most", p, ranks, r.Flops, least, pairs)
		}
	}
}

func TestBalancingReplansTheGPUs(t *testing.T) {
	cluster := topology.Ideal()
	cluster.GPU.SMs, cluster.NIC.Bandwidth = 2, 1000*sim.GBps
	p := reduction.Problem{Atoms: slices.Concat(slices.Repeat([]int{4000}, 8), slices.Repeat([]int{100}, 8)), TasksPerAtom: 3}
	plain, before := workloadtest.Balance(t, p, cluster, 2, 50, lb.None)
	balanced, after := workloadtest.Balance(t, p, cluster, 2, 50, lb.Descent)
	// The second GPU's one launch becomes three once it has a large system.
	if before.Launches != 4 || after.Launches != (4+49*6)/50.0 {
		t.Errorf("%v launches a step without balancing, and %v with", before.Launches, after.Launches)
	}
	if gain := float64(plain.Time) / float64(balanced.Time); gain < 1.8 || after.Waiting > before.Waiting/10 {
		t.Errorf("balancing gains %.2f times; waiting goes from %v to %v", gain, before.Waiting, after.Waiting)
	}
}

func TestAGPUCannotStartOverfull(t *testing.T) {
	cluster := topology.Ideal()
	cluster.GPU.Memory = 24 * 1100
	machine, _ := topology.New(cluster, 2)
	p := reduction.Problem{Atoms: []int{1000, 1000, 1, 1}, TasksPerAtom: 1}
	if _, err := p.Batch(machine, phases.Block); err == nil {
		t.Error("2000 atoms started in the memory for 1100")
	}
	if _, err := p.Batch(machine, phases.Cyclic); err != nil {
		t.Error(err)
	}
}
