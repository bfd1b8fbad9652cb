package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"simrun/patterns"
	"simrun/patterns/collective"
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
}

// refusedOn reports whether the pattern needs a tree of switches or shared links that are not there.
func (p pattern) refusedOn(model, fabric string) bool {
	return strings.Contains(p.keys, `"in-network"`) && !slices.Contains(treeFabrics, fabric) || strings.Contains(p.keys, `"nccl"`) && model != "flow"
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
			all = append(all, pattern{fmt.Sprint(kind, " ", a), keys, ranks})
		}
	}
	return append(all,
		pattern{"allreduce nccl", `pattern = { algorithm = "nccl", size = 10000019 }`, [2]int{200, 1_992}},
		pattern{"halo", `pattern = { kind = "halo", size = 100003 }`, [2]int{1_287, 12_673}},
		pattern{"exchange", `pattern = { kind = "exchange", size = 100003, offset = 37 }`, linear},
		pattern{"sequence", `pattern = { kind = "sequence", repeat = 3, step = [
			{ name = "a", kind = "allreduce", group = "rail", size = 1000003, background = true },
			{ name = "b", time = "30us" },
			{ name = "c", kind = "allgather", group = "node", size = 100003 },
		] }`, [2]int{296, 2_968}},
		pattern{"phases", `pattern = { kind = "phases", phases = 7 }`, [2]int{211, 2_111}},
		pattern{"reduction", `pattern = { kind = "reduction", systems = 20011 }`, [2]int{211, 2_111}},
		pattern{"qr", `pattern = { kind = "qr", rows = 2000003, cols = 64 }`, linear},
		pattern{"pscr", `pattern = { kind = "pscr", n = 100003 }`, [2]int{101, 1_009}},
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
		runs[i], err = b.simulateWithin(limit, everywhereScenario+p.keys, overrides...)
		if bytes.Contains(runs[i].output, []byte(network.BulkTransfers.String())) { // its few messages stand for many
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
