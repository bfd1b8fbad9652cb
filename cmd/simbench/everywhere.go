package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/trace/tracetest"
	"simrun/sim"
	"simrun/topology/network"
)

const everywhereScenario = `
sweep = { num_sets = 1, timing = "single" }
cluster.preset = "dgx-h100"
noise.message_jitter = "100ns"
`

var (
	everyModel  = []string{"loggops", "flow", "hop"}
	treeFabrics = []string{"switch", "fat-tree", "rail", "rail-only"}
	everyFabric = append(treeFabrics, "dragonfly", "torus", "mesh")
)

// A pattern is run at two odd sizes, the second about ten times the work.
type pattern struct {
	name, keys string
	ranks      [2]int
	// input, if set, writes its pattern.file, which then gives the ranks.
	input func(w *bufio.Writer, ranks int)
}

// refusedOn reports whether the pattern needs a tree of switches or shared links that are not there.
func (p pattern) refusedOn(model, fabric string) bool {
	return strings.Contains(p.keys, `"in-network"`) && !slices.Contains(treeFabrics, fabric) || model != "flow" && (strings.Contains(p.keys, `"nccl"`) || p.name == "training")
}

// Rank counts by how the messages grow with them.
var (
	linear      = [2]int{3_001, 30_011}
	logarithmic = [2]int{701, 5_003}
	quadratic   = [2]int{83, 263}
)

func everyPattern() []pattern {
	var all []pattern
	for _, kind := range collective.Kinds() {
		for _, a := range collective.Algorithms(kind) {
			messages := func(ranks int) float64 {
				return a.Traffic(collective.Options{Size: 1}, patterns.Shape{Ranks: ranks, Domains: sim.CeilDiv(ranks, 8), PerDomain: 8, Fewest: 8, Rails: 8}).Messages
			}
			ranks := quadratic
			if each := messages(1024) / 1024; each < 6 {
				ranks = linear
			} else if each < 100 {
				ranks = logarithmic
			}
			keys := fmt.Sprintf(`pattern = { kind = %q, algorithm = %q, size = 1000003 }`, kind, a)
			all = append(all, pattern{fmt.Sprint(kind, " ", a), keys, ranks, nil})
		}
	}
	for _, c := range []struct {
		kinds []string
		ranks [2]int
	}{
		{[]string{"allreduce", "broadcast", "reduce"}, [2]int{200, 1_992}},
		{[]string{"allgather", "reduce-scatter", "alltoall"}, [2]int{88, 264}},
		{[]string{"sendrecv", "gather", "scatter"}, [2]int{1_000, 9_992}},
	} {
		for _, kind := range c.kinds {
			all = append(all, pattern{kind + " nccl", fmt.Sprintf(`pattern = { kind = %q, algorithm = "nccl", size = 10000019 }`, kind), c.ranks, nil})
		}
	}
	return append(all,
		pattern{"pingpong", `pattern = { kind = "pingpong", size = 100003 }`, linear, nil},
		pattern{"training", `pattern.kind = "training"
			training = { seq = 1024, global_batch = 3663, tp = 4, pp = 2, cp = 1, micro_batch = 1, virtual_stages = 1, zero_stage = 1 }`, [2]int{88, 888}, nil},
		pattern{"goal", `pattern.kind = "goal"`, logarithmic, func(w *bufio.Writer, ranks int) { block(disseminationBlock).schedule(ranks)(w) }},
		pattern{"trace", `pattern.kind = "trace"`, [2]int{40, 392}, func(w *bufio.Writer, ranks int) { tracetest.DataParallel(w, 0, ranks, 1, 4, 20) }},
		pattern{"allreduce msccl", `pattern = { algorithm = "msccl", size = 1000003 }`, quadratic, func(w *bufio.Writer, ranks int) { tracetest.Ring(w, ranks, 1, "Simple") }},
		pattern{"halo", `pattern = { kind = "halo", size = 100003 }`, [2]int{1_287, 12_673}, nil},
		pattern{"exchange", `pattern = { kind = "exchange", size = 100003, offset = 37 }`, linear, nil},
		pattern{"sequence", `pattern = { kind = "sequence", repeat = 3, step = [
			{ name = "a", kind = "allreduce", group = "rail", size = 1000003, background = true },
			{ name = "b", time = "30us" },
			{ name = "c", kind = "allgather", group = "node", size = 100003 },
		] }`, [2]int{296, 2_968}, nil},
		pattern{"phases", `pattern = { kind = "phases", phases = 7 }`, [2]int{211, 2_111}, nil},
		pattern{"reduction", `pattern = { kind = "reduction", systems = 20011 }`, [2]int{211, 2_111}, nil},
		pattern{"qr", `pattern = { kind = "qr", rows = 2000003, cols = 64 }`, linear, nil},
		pattern{"pscr", `pattern = { kind = "pscr", n = 100003 }`, [2]int{101, 1_009}, nil},
	)
}

// A cell is one pattern on one model and fabric, less what starting simrun costs.
type cell struct {
	fabric string
	// These are for each message of the large run.
	ns, bytes float64
	// These are the large run's cost over the small one's, scaled to ten times the work.
	timeGrowth, memoryGrowth float64
}

// everywhere runs every pattern on every model and fabric, with noise. A row sums
// up the fabrics; -only "PATTERN MODEL FABRIC" picks among them.
func everywhere(b *bench) error {
	idle, err := b.simulate(everywhereScenario, "sweep.ranks=2")
	if err != nil {
		return err
	}
	b.simulations("pattern", "model", "ns a message, best", "worst", "bytes a message, worst", "worst growth in time", "in memory")
	for _, p := range everyPattern() {
		for _, model := range everyModel {
			var cells []cell
			for _, fabric := range everyFabric {
				if p.refusedOn(model, fabric) || !b.wants(strings.Join([]string{p.name, model, fabric}, " ")) {
					continue
				}
				c, cellErr := p.measure(b, idle.cost, model, fabric)
				if err = errors.Join(err, cellErr); cellErr == nil {
					cells = append(cells, c)
				}
			}
			if len(cells) > 0 {
				b.row(append([]string{p.name, model}, sumUp(cells)...)...)
			}
		}
	}
	return err
}

func (p pattern) measure(b *bench, idle cost, model, fabric string) (cell, error) {
	const limit = 20 * time.Second
	var runs [2]simulation
	for i, ranks := range p.ranks {
		var err error
		overrides := []string{fmt.Sprint("sweep.ranks=", ranks), "network.model=" + model, "cluster.fabric.kind=" + fabric}
		if p.input != nil {
			folder := fmt.Sprint(strings.ReplaceAll(p.name, " ", "-"), "-", ranks)
			if _, err := b.generateAll(folder, inputs{"input": func(w *bufio.Writer) { p.input(w, ranks) }}); err != nil {
				return cell{}, err
			}
			overrides[0] = "pattern.file=" + folder + "/input"
		}
		runs[i], err = b.simulateWithin(limit, everywhereScenario+p.keys, overrides...)
		if bytes.Contains(runs[i].output, []byte(network.BulkTransfers.String())) && p.name != "training" { // its few messages stand for many
			runs[i], err = b.simulateWithin(limit, everywhereScenario+p.keys, append(overrides, "network.exact=true")...)
		}
		if err != nil {
			return cell{}, err
		}
		if runs[i].stopped {
			return cell{}, fmt.Errorf("%s on %d ranks, %s, %s: stopped after %v", p.name, ranks, model, fabric, limit)
		}
	}
	small, large := runs[0], runs[1]
	messages := large.row["messages"]
	scale := 10 * small.row["messages"] / messages
	return cell{
		fabric: fabric, ns: 1e9 * (large.cpu - idle.cpu) / messages, bytes: (1 << 20) * max(large.mib-idle.mib, 0) / messages,
		timeGrowth: scale * large.cpu / small.cpu, memoryGrowth: scale * large.mib / small.mib,
	}, nil
}

func sumUp(cells []cell) []string {
	worst := func(value func(cell) float64) string {
		c := slices.MaxFunc(cells, func(a, b cell) int { return cmp.Compare(value(a), value(b)) })
		return fmt.Sprintf("%s (%s)", figure(value(c)), c.fabric)
	}
	return []string{
		figure(slices.MinFunc(cells, func(a, b cell) int { return cmp.Compare(a.ns, b.ns) }).ns),
		worst(func(c cell) float64 { return c.ns }), worst(func(c cell) float64 { return c.bytes }),
		worst(func(c cell) float64 { return c.timeGrowth }), worst(func(c cell) float64 { return c.memoryGrowth }),
	}
}
