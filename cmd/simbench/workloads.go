package main

import "fmt"

// workloads runs each GPU workload at three sizes, the second of them its target, which
// shows whether the cost for each task grows.
func workloads(b *bench) error {
	const (
		qr        = `pattern = { kind = "qr", rows = %[1]d, cols = %[1]d }` + "\nsweep.ranks = [1]"
		reduction = `pattern = { kind = "reduction", systems = %d }` + "\nsweep.ranks = [1024]"
		pscr      = `pattern = { kind = "pscr", n = %d }` + "\nsweep.ranks = [1024]"
	)
	b.simulations("workload", "tasks", "messages", "CPU s", "MiB", "ns a task")
	for _, w := range []struct {
		name, scenario string
		sizes          []int
	}{
		{"dense QR of side %d on 1 GPU", qr, []int{4096, 16384, 65536}},
		{"%d systems on 1024 GPUs", reduction, []int{10_000, 100_000, 1_000_000}},
		{"%d systems on 1024 GPUs, balanced twice", reduction + "\nbalancer.period = 4", []int{100_000}},
		{"PSCR with n = %d on 1024 GPUs", pscr, []int{100_000, 1_000_000, 10_000_000}},
	} {
		for _, size := range w.sizes {
			name := fmt.Sprintf(w.name, size)
			if !b.wants(name) {
				continue
			}
			s, err := b.simulate(fmt.Sprintf(w.scenario, size))
			if err != nil {
				return err
			}
			b.row(name, figure(s.row["tasks"]), figure(s.row["messages"]), figure(s.cpu), figure(s.mib), figure(1e9*s.cpu/s.row["tasks"]))
		}
	}
	return nil
}
