package main

import (
	"bufio"
	"fmt"
)

// clusters times importing a topology, and a fabric from a file beside the same built-in tree.
func clusters(b *bench) error {
	const nodesPerLeaf, leavesPerPod = 32, 32
	err := b.generate("tree.conf", func(w *bufio.Writer) {
		const leaves = 10 * leavesPerPod
		for leaf := range leaves {
			fmt.Fprintf(w, "SwitchName=leaf%d Nodes=n[%d-%d]\n", leaf, leaf*nodesPerLeaf, (leaf+1)*nodesPerLeaf-1)
		}
		for pod := range leaves / leavesPerPod {
			fmt.Fprintf(w, "SwitchName=pod%d Switches=leaf[%d-%d]\n", pod, pod*leavesPerPod, (pod+1)*leavesPerPod-1)
		}
		fmt.Fprintln(w, "SwitchName=top Switches=pod[0-9]")
	})
	if err != nil {
		return err
	}
	b.simulations("work on 10,240 nodes", "built-in CPU s", "MiB", "from a file CPU s", "MiB")
	if b.wants("import") {
		c, err := b.process(0, b.binary, "import", "tree.conf")
		if err != nil {
			return err
		}
		b.row("import", "", "", figure(c.cpu), figure(c.mib))
	}
	const scenario = `
sweep = { num_sets = 1, timing = "single" }
cluster = { preset = "ideal", nnodes = 10240 }
placement.policy = "scattered"
pattern.size = "64MiB"
`
	for _, w := range []struct{ kind, algorithm, nodes, routing, model string }{
		{"allreduce", "ring", "1024", "destination", "flow"},
		{"allreduce", "halving-doubling", "8192", "ecmp", "flow"},
		{"alltoall", "pairwise", "1024", "destination", "flow"},
		{"alltoall", "pairwise", "1024", "adaptive", "flow"},
		{"alltoall", "pairwise", "2048", "destination", "loggops"},
		{"alltoall", "pairwise", "2048", "spray", "loggops"},
	} {
		name := fmt.Sprintf("%s on %s, %s, %s", w.algorithm, w.nodes, w.routing, w.model)
		if !b.wants(name) {
			continue
		}
		row := []string{name}
		for _, fabric := range []string{`{kind = "fat-tree", levels = 3}`, `{kind = "file", file = "tree.conf"}`} {
			s, err := b.simulate(scenario, "cluster.fabric="+fabric, "cluster.fabric.routing="+w.routing, "network.model="+w.model,
				"pattern.kind="+w.kind, "pattern.algorithm="+w.algorithm, "sweep.nnodes="+w.nodes)
			if err != nil {
				return err
			}
			row = append(row, figure(s.cpu), figure(s.mib))
		}
		b.row(row...)
	}
	return nil
}
