package main

import (
	_ "embed"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"simrun/sim"
)

//go:embed simgrid/driver.cpp
var simGridDriver []byte

// These make SimGrid's links plain max-min ones, and keep its actors small.
var simGridFlags = []string{
	"--cfg=network/model:CM02", "--cfg=network/crosstraffic:0", "--cfg=network/TCP-gamma:0", "--cfg=surf/precision:1e-15",
	"--cfg=contexts/stack-size:16", "--cfg=contexts/guard-size:0", "--log=root.thres:error",
}

const flowScenario = `
sweep = { num_sets = 1, timing = "single" }
cluster.preset = "ideal"
cluster.nic.latency = "500ns"
`

const pairBytes = 64 * sim.KiB

// A flowWork is a workload in the words of both simulators.
type flowWork struct {
	name     string // the driver's
	ranks    int
	scenario string
	message  sim.Bytes
	latency  sim.Time
	// lazy picks SimGrid's solver of partial updates, where that is its faster one.
	lazy bool
	// differs is set where the two simulate different things, and alone where
	// SimGrid would need over 10 GB.
	differs, alone bool
}

// alltoallScenario has the driver's fat tree, which is oversubscribed 2:1.
func alltoallScenario(algorithm string, ranks int, message sim.Bytes) string {
	perLeaf := min(32, ranks/2)
	return flowScenario + fmt.Sprintf(`cluster.fabric = { kind = "fat-tree", nodes_per_leaf = %d, spines = %d }
pattern = { kind = "alltoall", algorithm = %q, size = %d }`, perLeaf, perLeaf/2, algorithm, sim.Bytes(ranks)*message)
}

func flowWorks() []flowWork {
	const latency, ringBytes = 500 * sim.Nanosecond, 64 * sim.MiB
	tree := func(ranks int) flowWork {
		scenario := flowScenario + `pattern = { kind = "allreduce", size = 8 }`
		return flowWork{name: "tree", ranks: ranks, scenario: scenario, message: 8, latency: latency, lazy: true, alone: ranks > 1<<18}
	}
	ring := func(ranks int) flowWork {
		scenario := flowScenario + fmt.Sprintf(`pattern = { kind = "allreduce", algorithm = "ring", size = %d }`, ringBytes)
		return flowWork{name: "ring", ranks: ranks, scenario: scenario, message: ringBytes / sim.Bytes(ranks), latency: latency}
	}
	dissemination := func(ranks int) flowWork {
		scenario := flowScenario + `pattern = { kind = "barrier", algorithm = "dissemination", size = 8 }`
		return flowWork{name: "dissemination", ranks: ranks, scenario: scenario, message: 8, latency: latency, lazy: true}
	}
	direct := func(ranks int) flowWork {
		scenario := alltoallScenario("direct", ranks, pairBytes)
		return flowWork{name: "direct", ranks: ranks, scenario: scenario, message: pairBytes, latency: latency}
	}
	// A message in SimGrid waits for its receive and pays its latency first. That
	// matters only here, so the check is made with neither. It is a short one, since
	// this pattern magnifies any rounding with each step.
	pairwise := func(ranks int) flowWork {
		scenario := alltoallScenario("pairwise", ranks, pairBytes)
		return flowWork{name: "pairwise", ranks: ranks, scenario: scenario, message: pairBytes, latency: latency, lazy: true, differs: true}
	}
	eager := flowWork{name: "pairwise-eager", ranks: 16, scenario: alltoallScenario("pairwise", 16, sim.GiB), message: sim.GiB}
	return []flowWork{
		tree(1024), tree(65536), tree(1 << 20), ring(256), ring(1024), ring(4096), dissemination(1024), dissemination(65536),
		direct(128), direct(512), direct(1024), eager, pairwise(128), pairwise(512), pairwise(1024),
	}
}

// buildSimGridDriver returns the path of the driver, or says why there is none.
func buildSimGridDriver(b *bench) (string, error) {
	source, driver := b.path("driver.cpp"), b.path("simgrid-driver")
	works := func(program string, args ...string) bool { return exec.Command(program, args...).Run() == nil }
	if !works("pkg-config", "--exists", "simgrid") || !works("c++", "--version") {
		fmt.Fprintln(b.out, "\nOne of c++, pkg-config and SimGrid (libsimgrid-dev) is missing, so these are simrun's figures alone.")
		return "", nil
	}
	flags, err := exec.Command("pkg-config", "--cflags", "--libs", "simgrid").Output()
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(source, simGridDriver, 0o666); err != nil {
		return "", err
	}
	_, err = b.once(0, "c++", append([]string{"-O2", "-std=c++17", "-o", driver, source}, strings.Fields(string(flags))...)...)
	return driver, err
}

func besideSimGrid(b *bench) error {
	driver, err := buildSimGridDriver(b)
	if err != nil {
		return err
	}
	columns := []string{"work", "ranks", "messages", "CPU s", "MiB"}
	if driver != "" {
		columns = append(columns, "SimGrid CPU s", "SimGrid MiB", "ratio", "answers")
	}
	b.simulations(columns...)
	for _, w := range flowWorks() {
		if !b.wants(fmt.Sprint(w.name, " ", w.ranks)) {
			continue
		}
		own, err := b.simulate(w.scenario, fmt.Sprint("sweep.ranks=", w.ranks), fmt.Sprintf("cluster.nic.latency=%dps", w.latency))
		if err != nil {
			return err
		}
		cells := []string{w.name, strconv.Itoa(w.ranks), figure(own.row["messages"]), figure(own.cpu), figure(own.mib)}
		if driver != "" {
			more, err := w.compare(b, driver, own)
			if err != nil {
				return fmt.Errorf("%s on %d ranks: %w", w.name, w.ranks, err)
			}
			cells = append(cells, more...)
		}
		b.row(cells...)
	}
	return nil
}

// compare runs SimGrid, checks its answer and returns its cells of the row.
func (w flowWork) compare(b *bench, driver string, own simulation) ([]string, error) {
	if w.alone {
		return []string{"not run", "", "", ""}, nil
	}
	solver := "--cfg=network/optim:Full"
	if w.lazy {
		solver = "--cfg=network/optim:Lazy"
	}
	args := []string{w.name, strconv.Itoa(w.ranks), strconv.Itoa(int(w.message)), fmt.Sprint(w.latency.Seconds()), solver}
	peer, err := b.process(b.peerLimit, driver, append(args, simGridFlags...)...)
	if err != nil {
		return nil, err
	}
	cells := []string{figure(peer.cpu), figure(peer.mib), ratio(peer, own.cost)}
	if peer.stopped {
		return append(cells, "stopped"), nil
	}
	theirs, err := strconv.ParseFloat(strings.TrimSpace(string(peer.output)), 64)
	ours := own.row["mean_s"]
	switch {
	case err != nil:
		return nil, err
	case w.differs:
		return append(cells, fmt.Sprintf("%s and %s us: the models differ", figure(ours*1e6), figure(theirs*1e6))), nil
	case math.Abs(ours/theirs-1) > 1e-6:
		return nil, fmt.Errorf("the answers differ: simrun has %v s, and SimGrid %v s", ours, theirs)
	}
	return append(cells, "equal"), nil
}
