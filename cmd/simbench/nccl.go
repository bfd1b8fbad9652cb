package main

import (
	"bufio"
	"fmt"
	"strconv"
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
	return largeCollectives(b)
}

// largeCollectives times the work of large jobs on dgx-h100, each at a round size and at an odd one.
func largeCollectives(b *bench) error {
	const (
		jitter  = "noise.message_jitter = \"100ns\"\n"
		slowNIC = "noise.slow_nics = [77]\n"
		// Its nodes lie among the job's, on a tree whose links they share.
		neighbour = `sweep.jobs = ["ours"]
cluster.fabric = { kind = "fat-tree", oversubscription = 2 }
placement.policy = "scattered"
job = [{ name = "ours" }, { name = "theirs", nnodes = 64, pattern = { kind = "allreduce", size = "1GiB" } }]
`
	)
	type work struct {
		name, keys string
		nodes      [2]int
	}
	var works []work
	for _, kind := range []string{"allreduce", "allgather", "reduce-scatter", "broadcast"} {
		name, keys, nodes := "1 GiB "+kind, fmt.Sprintf("pattern = { kind = %q, size = \"1GiB\" }\n", kind), [2]int{2048, 2003}
		works = append(works, work{name, keys, nodes}, work{name + ", a slow NIC", keys + slowNIC, nodes},
			work{name + ", jitter", keys + jitter, nodes}, work{name + ", beside another job", keys + neighbour, nodes})
	}
	const alltoall = `pattern = { kind = "alltoall", size = "1GiB" }`
	works = append(works,
		work{"1 GiB all-to-all", alltoall, [2]int{128, 131}},
		work{"1 GiB all-to-all", alltoall, [2]int{512, 509}},
		work{"256 MiB direct all-to-all, ecmp", `pattern = { kind = "alltoall", algorithm = "direct", size = "256MiB" }
cluster.fabric.routing = "ecmp"`, [2]int{128, 131}},
		work{"a phase of expert traffic", `pattern = { kind = "phases", phases = 1 }
objects = { traffic = "experts", traffic_size = "64MiB" }`, [2]int{32, 33}},
	)
	b.simulations("work on dgx-h100", "GPUs", "CPU s", "MiB")
	for _, w := range works {
		for _, nodes := range w.nodes {
			if !b.wants(fmt.Sprint(w.name, " ", 8*nodes)) {
				continue
			}
			s, err := b.simulate("cluster.preset = \"dgx-h100\"\nsweep.num_sets = 1\nsweep.timing = \"single\"\n"+w.keys, fmt.Sprint("sweep.nnodes=", nodes))
			if err != nil {
				return err
			}
			b.row(w.name, strconv.Itoa(8*nodes), figure(s.cpu), figure(s.mib))
		}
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
