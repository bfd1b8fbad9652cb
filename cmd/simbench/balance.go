package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"simrun/lb"
	"simrun/sim"
)

const balanceGPUs, balancePEs = 1024, 8

func balanceSuite(b *bench) error {
	b.header("balancing on 1,024 GPUs x 8 PEs", "CPU s", "without reading", "for each candidate", "MiB", "of the bound", "moved")
	for _, objects := range []int{100_000, 1_000_000} {
		if err := balanceFile(b, objects); err != nil {
			return err
		}
	}
	b.header("100 phases of 100,000 objects, balanced every 10", "CPU s", "MiB", "imbalance", "migrations")
	for _, cpuLoad := range []string{"0ms", "44ms"} {
		name := "phases, CPU load " + cpuLoad
		if !b.wants(name) {
			continue
		}
		s, err := b.simulate(`
sweep = { nnodes = 128, num_sets = 1 }
cluster.pes_per_gpu = 8
pattern = { kind = "phases", phases = 100 }
objects = { count = 100000, gpu_load = "5.5ms", spread = "80%", drift = "2%", size = "1MiB" }
balancer.period = 10`, "objects.cpu_load="+cpuLoad)
		if err != nil {
			return err
		}
		b.row(name, figure(s.cpu), figure(s.mib), figure(s.row["imbalance"]), figure(s.row["migrations"]))
	}
	return balanceNeighbours(b)
}

// balanceNeighbours starts from runs of neighbours, and from a placement in which nearly all must move.
func balanceNeighbours(b *bench) error {
	b.header("10 phases of 1,000,000 objects with six neighbours each", "CPU s", "MiB", "of none", "migrations")
	for _, placement := range []string{"block", "cyclic"} {
		name := "neighbours, " + placement
		if !b.wants(name) {
			continue
		}
		s, err := b.simulate(`
cluster.preset = "dgx-h100"
sweep = { nnodes = 128, num_sets = 1 }
pattern = { kind = "phases", phases = 10 }
objects = { count = 1000000, generator = "heavy-tailed", size = "1MiB", traffic = "neighbours", reach = 3, traffic_size = "1MiB" }`,
			"objects.placement="+placement)
		if err != nil {
			return err
		}
		b.row(name, figure(s.cpu), figure(s.mib), figure(s.row["vs_none"]), figure(s.row["migrations"]))
	}
	return nil
}

// balanceFile takes the time of `none` for that of reading and reporting.
func balanceFile(b *bench, objects int) error {
	file := fmt.Sprintf("loads-%d.json", objects)
	run := func(s lb.Strategy) (cost, error) {
		if err := b.generate(file, func(w *bufio.Writer) { writeLoads(w, objects) }); err != nil {
			return cost{}, err
		}
		return b.process(0, b.binary, "balance", file, "--strategy", s.String(), "--format", "json", "--no-files")
	}
	for _, s := range []lb.Strategy{lb.Descent, lb.Refine, lb.Greedy, lb.GreedyRefine} {
		name := fmt.Sprintf("%v, %d objects", s, objects)
		if !b.wants(name) {
			continue
		}
		reading, readErr := run(lb.None)
		c, err := run(s)
		var result struct {
			Objective, Migrations float64
			Bound                 float64 `json:"lower_bound"`
		}
		if err := errors.Join(readErr, err, json.Unmarshal(c.output, &result)); err != nil {
			return err
		}
		own, each := c.cpu-reading.cpu, ""
		if s == lb.GreedyRefine {
			each = figure(own / float64(lb.Candidates(balanceGPUs*balancePEs)))
		}
		b.row(name, figure(c.cpu), figure(own), each, figure(c.mib),
			fmt.Sprintf("%.3f", result.Objective/result.Bound), figure(100*result.Migrations/float64(objects))+"%")
	}
	return nil
}

// writeLoads writes GPU loads of 1 to 10 ms and CPU loads of 8 to 80 ms, on random PEs.
func writeLoads(w *bufio.Writer, objects int) {
	s := sim.NewSeed(1, 0).Stream(0)
	array := func(before string, n int, value func(i int) float64) {
		separator := before + "["
		for i := range n {
			w.WriteString(separator + strconv.FormatFloat(value(i), 'g', 7, 64))
			separator = ","
		}
		w.WriteString("]")
	}
	array(`{"pes": {"gpu": `, balanceGPUs*balancePEs, func(pe int) float64 { return float64(pe / balancePEs) })
	array(`}, "objects": {"gpu_load": `, objects, func(int) float64 { return 0.001 + 0.009*s.Uniform() })
	array(`, "cpu_load": `, objects, func(int) float64 { return 0.008 + 0.072*s.Uniform() })
	array(`, "pe": `, objects, func(int) float64 { return float64(s.IntN(balanceGPUs * balancePEs)) })
	w.WriteString("}}\n")
}
