package main

import (
	"bufio"
	"fmt"
)

func ncclSuite(b *bench) error {
	b.header("NCCL on one worker", "CPU s", "MiB")
	for _, c := range []struct {
		name, command string
		nodes         []int
		sizes         int
	}{
		{"calibrate 100 rows of up to 64 GPUs", "calibrate", []int{1, 2, 4, 8}, 25},
		{"validate 60 rows of up to 256 GPUs", "validate", []int{8, 16, 32}, 20},
	} {
		if !b.wants(c.name) {
			continue
		}
		file := c.command + ".csv"
		if err := b.generate(file, func(w *bufio.Writer) { writeTimings(w, c.nodes, c.sizes) }); err != nil {
			return err
		}
		took, err := b.process(0, b.binary, c.command, file, "--cluster", "dgx-a100", "--workers", "1")
		if err != nil {
			return err
		}
		b.row(c.name, figure(took.cpu), figure(took.mib))
	}
	for _, c := range []struct {
		kind  string
		nodes int
	}{{"allreduce", 2048}, {"allgather", 2048}, {"reduce-scatter", 2048}, {"broadcast", 2048}, {"alltoall", 128}} {
		name := fmt.Sprintf("1 GiB %s on %d GPUs of dgx-h100", c.kind, 8*c.nodes)
		if !b.wants(name) {
			continue
		}
		s, err := b.simulate(`
cluster.preset = "dgx-h100"
sweep = { num_sets = 1, timing = "single" }
pattern.size = "1GiB"`, "pattern.kind="+c.kind, fmt.Sprint("sweep.nnodes=", c.nodes))
		if err != nil {
			return err
		}
		b.row(name, figure(s.cpu), figure(s.mib))
	}
	return nil
}

// writeTimings makes up allreduces on nodes of 8 GPUs, doubling in size up to 8 GiB.
func writeTimings(w *bufio.Writer, nodes []int, sizes int) {
	fmt.Fprintln(w, "collective,nodes,gpus_per_node,bytes,time_us")
	for _, n := range nodes {
		for i := range sizes {
			size := int64(8<<30) >> i
			fmt.Fprintf(w, "all_reduce,%d,8,%d,%g\n", n, size, float64(20+8*n)+float64(size)/90e3)
		}
	}
}
