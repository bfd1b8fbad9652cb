package calibrate

import (
	"flag"
	"fmt"
	"path"
	"runtime"
	"slices"
	"testing"

	"simrun/internal/calibrate/measured"
	"simrun/internal/catalog"
	"simrun/internal/testdir"
	"simrun/sim"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/accuracy.md")

// A system has measurements under its file's name, and its hardware in testdata.
type system struct{ file, name string }

var (
	// guarded are the systems whose figures a test holds to limits.
	guarded = []system{
		{"measured/marenostrum5-h100", "MareNostrum 5"}, {"measured/azure-ndv4-a100", "Azure NDv4"}, {"measured/abci-v100", "ABCI V100"},
		{"measured/node-a100", "A100 node"}, {"measured/node-h100", "H100 node"}, {"measured/node-b200", "B200 node"},
	}
	tenNodes  = system{"measured/h100-10node", "Ten H100 nodes"}
	p5        = system{"measured/extra/aws-p5-h100", "AWS p5"}
	dell      = system{"measured-more/h100-ib-2-4", "Dell XE9680"}
	coreWeave = system{"measured/coreweave-gb200-nvl72", "CoreWeave GB200"}
	others    = []system{
		{"measured/abci-a100", "ABCI A100"}, tenNodes, coreWeave, {"measured/extra/aws-p4de-a100", "AWS p4de"}, p5,
		{"measured/extra/mi300x-roce", "MI300X"}, {"measured/extra/mi325x-roce", "MI325X"},
		dell, {"measured-more/h100-128node-ring", "128 H100 nodes"},
		{"measured-more/oci-gb300-nvl72", "Oracle GB300"}, {"measured-more/oci-mi355x-pollara", "Oracle MI355X"},
		{"measured-more/node-rtxpro6000-pcie", "RTX PRO 6000 node"},
	}
	// These are fitted on one node, which says nothing of the network, and predicted on two.
	fromOneNode = []system{{"measured-more/orcd-b200", "ORCD B200"}, {"measured-more/dgx-h100-gpus-per-node", "ORCD H100"}}
)

func (s system) rows(t *testing.T) []measured.Row {
	t.Helper()
	set, err := measured.Load([]string{testdir.Shared(t, "data/"+s.file+".csv")}, measured.Hints{})
	if err != nil {
		t.Fatal(err)
	}
	return set.Rows
}

func (s system) hardware() Cluster {
	return Cluster{Catalog: catalog.Default(), Name: "testdata/" + path.Base(s.file) + ".toml"}
}

func predict(t *testing.T, c Cluster, rows []measured.Row) []Prediction {
	t.Helper()
	predictions, _, err := c.Predict(t.Context(), rows, runtime.GOMAXPROCS(0))
	if err != nil {
		t.Fatal(err)
	}
	return predictions
}

func fit(t *testing.T, c Cluster, rows []measured.Row) *Fit {
	t.Helper()
	f, err := c.Fit(t.Context(), rows, runtime.GOMAXPROCS(0))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !keep(one) })
}

func of(c measured.Collective, all []Prediction) []Prediction {
	return where(all, func(p Prediction) bool { return p.Collective == c })
}

// heldOut are predictions of other sizes on the fitted nodes, and of all on more nodes.
type heldOut struct {
	sizes, nodes []Prediction
	// near are those of nodes that have up to four times the fitted ones.
	near []Prediction
}

func (h heldOut) and(o heldOut) heldOut {
	return heldOut{slices.Concat(h.sizes, o.sizes), slices.Concat(h.nodes, o.nodes), slices.Concat(h.near, o.near)}
}

// split fits every other size, from the first or the second on, up to a quarter of the most
// nodes or, of three node counts or fewer, on all but the largest.
func (s system) split(t *testing.T, from int, overrides []string) heldOut {
	t.Helper()
	rows := s.rows(t)
	var counts []int
	for _, r := range rows {
		counts = append(counts, r.Nodes)
	}
	counts = slices.Compact(slices.Sorted(slices.Values(counts)))
	most := counts[len(counts)-1] / 4
	if len(counts) <= 3 {
		most = counts[max(0, len(counts)-2)]
	}
	small := func(r measured.Row) bool { return r.Nodes <= most }
	var sizes []int64
	for _, r := range where(rows, small) {
		sizes = append(sizes, int64(r.Bytes))
	}
	sizes = slices.Compact(slices.Sorted(slices.Values(sizes)))
	seen := func(r measured.Row) bool { return small(r) && slices.Index(sizes, int64(r.Bytes))%2 == from }
	start := Cluster{catalog.Default(), s.hardware().Name, overrides}
	fitted := start.With(fit(t, start, where(rows, seen)))
	all := predict(t, fitted, where(rows, func(r measured.Row) bool { return !seen(r) }))
	return heldOut{where(all, func(p Prediction) bool { return small(p.Row) }), where(all, func(p Prediction) bool { return !small(p.Row) }),
		where(all, func(p Prediction) bool { return !small(p.Row) && p.Nodes <= 4*most })}
}

func splitAll(t *testing.T, systems []system, from int, overrides ...string) (each []heldOut, pool heldOut) {
	t.Helper()
	for _, s := range systems {
		h := s.split(t, from, overrides)
		each, pool = append(each, h), pool.and(h)
	}
	return each, pool
}

func median(p []Prediction) string { return fmt.Sprintf("%.1f%%", 100*Summarize(p).Median) }

// figures are the rows, the median, the 90th percentile and the worst, as cells.
func figures(p []Prediction) string {
	if len(p) == 0 {
		return " | | | "
	}
	e := Summarize(p)
	return fmt.Sprintf("%d | %s | %.0f%% | %.0f%%", e.Rows, median(p), 100*e.P90, 100*e.Worst)
}

func TestAccuracy(t *testing.T) {
	each, pool := splitAll(t, guarded, 0)
	var presets []Prediction
	for _, p := range presetData[:4] {
		presets = append(presets, predict(t, Cluster{Catalog: catalog.Default(), Name: p.preset}, where(p.rows(t), func(r measured.Row) bool { return r.Collective == measured.Allreduce }))...)
	}
	var headline []string
	for _, c := range []struct {
		what        string
		predictions []Prediction
		limit       float64
	}{
		{"allreduce, other sizes on the fitted nodes", of(measured.Allreduce, pool.sizes), 0.045},
		{"allreduce, all sizes on 2 and 4 times the nodes", of(measured.Allreduce, pool.nodes), 0.07},
		{"allgather, other sizes on one node", of(measured.Allgather, pool.sizes), 0.1},
		{"reduce-scatter, other sizes on one node", of(measured.ReduceScatter, pool.sizes), 0.1},
		{"alltoall, other sizes on one node", of(measured.Alltoall, pool.sizes), 0.1},
		{"allreduce with the presets, on the data that they were fitted to", presets, 0.12},
	} {
		if e := Summarize(c.predictions); e.Median > c.limit {
			t.Errorf("%s: %v, past the limit of %g%%", c.what, e, 100*c.limit)
		}
		headline = append(headline, fmt.Sprintf("%s | %s | %.3g%%", c.what, figures(c.predictions), 100*c.limit))
	}
	checkTable(t, "headline", headline...)
	more, rest := splitAll(t, others, 0)
	last, blind := splitAll(t, fromOneNode, 0)
	checkTable(t, "all", pooledRows(pool.and(rest).and(blind), pool.and(rest))...)
	checkTable(t, "systems", systemRows(slices.Concat(guarded, others, fromOneNode), slices.Concat(each, more, last))...)
	if !*update {
		return
	}
	checkTable(t, "variants", variantRows(t, pool)...)
	checkTable(t, "sixteenfold", sixteenfoldRows(t)...)
	checkTable(t, "presets", presetRows(t)...)
	checkTable(t, "gain", gainRows(t)...)
}

func pooledRows(pools ...heldOut) []string {
	rows := []string{"allreduce, other sizes", "allreduce, 2 to 4 times the nodes", "allreduce, all larger node counts",
		"allgather, reduce-scatter and alltoall, other sizes", "the same, more nodes", "sendrecv, more nodes"}
	three := func(all []Prediction) []Prediction {
		return slices.Concat(of(measured.Allgather, all), of(measured.ReduceScatter, all), of(measured.Alltoall, all))
	}
	for _, h := range pools {
		for i, predictions := range [][]Prediction{
			of(measured.Allreduce, h.sizes), of(measured.Allreduce, h.near), of(measured.Allreduce, h.nodes), three(h.sizes), three(h.nodes), of(measured.SendRecv, h.nodes),
		} {
			rows[i] += " | " + figures(predictions)
		}
	}
	return rows
}

func systemRows(systems []system, each []heldOut) (rows []string) {
	for i, h := range each {
		for _, group := range ByCollective(slices.Concat(h.sizes, h.nodes)) {
			c := group[0].Collective
			rows = append(rows, fmt.Sprintf("%s | %s | %s | %s", systems[i].name, c.Operation().String(), figures(of(c, h.sizes)), figures(of(c, h.nodes))))
		}
	}
	return rows
}

func variantRows(t *testing.T, first heldOut) (rows []string) {
	_, second := splitAll(t, guarded, 1)
	_, third := splitAll(t, guarded, 0, "cluster.preset=dgx-h100")
	_, fourth := splitAll(t, guarded, 1, "cluster.preset=dgx-h100")
	for i, h := range []heldOut{first, second, third, fourth} {
		rows = append(rows, fmt.Sprintf("%s | %s | %s | %s", [...]string{"1st, 3rd, 5th, ...", "2nd, 4th, 6th, ..."}[i%2],
			[...]string{"default costs, one switch", "costs and rail fabric of `dgx-h100`"}[i/2],
			median(of(measured.Allreduce, h.sizes)), median(of(measured.Allreduce, h.nodes))))
	}
	return rows
}

func sixteenfoldRows(t *testing.T) (rows []string) {
	s := guarded[0]
	on := func(nodes int) []measured.Row {
		return where(s.rows(t), func(r measured.Row) bool { return r.Nodes == nodes })
	}
	all := predict(t, s.hardware().With(fit(t, s.hardware(), on(4))), on(64))
	cells := func(p Prediction) string {
		return fmt.Sprintf("%.0f | %.0f | %+.0f%%", 1e6*p.Time.Seconds(), 1e6*p.Seconds, 100*p.Error())
	}
	rings, trees := where(all, func(p Prediction) bool { return p.Algorithm == "ring" }), where(all, func(p Prediction) bool { return p.Algorithm == "tree" })
	for i, ring := range rings {
		rows = append(rows, fmt.Sprintf("%v | %s | %s", ring.Bytes, cells(ring), cells(trees[i])))
	}
	return append(rows, fmt.Sprintf("median absolute | | | %s | | | %s", median(rings), median(trees)))
}

// presetData begins with the four sets that presets were fitted to.
var presetData = []struct {
	system
	preset, fitted string
}{
	{guarded[3], "dgx-a100", "yes"}, {guarded[4], "dgx-h100", "yes"}, {guarded[5], "dgx-b200", "yes"}, {tenNodes, "dgx-h100", "two keys"},
	{guarded[1], "dgx-a100", "no"}, {p5, "dgx-h100", "no"},
	{coreWeave, "gb200-nvl72", "no"},
}

func presetRows(t *testing.T) (rows []string) {
	add := func(cluster, data, fitted string, all []Prediction) {
		rest := where(all, func(p Prediction) bool { return p.Collective != measured.Allreduce })
		rows = append(rows, fmt.Sprintf("%s | %s | %s | %s | %s", cluster, data, fitted, figures(of(measured.Allreduce, all)), figures(rest)))
	}
	for _, p := range presetData {
		add("`"+p.preset+"`", p.name, p.fitted, predict(t, Cluster{Catalog: catalog.Default(), Name: p.preset}, p.rows(t)))
	}
	node := guarded[4]
	add("fitted to the H100 node alone", tenNodes.name, "no", predict(t, node.hardware().With(fit(t, node.hardware(), node.rows(t))), tenNodes.rows(t)))
	return rows
}

// gainRows fits a preset to a system's smaller node counts, and sets its error on the larger ones beside the preset's own.
func gainRows(t *testing.T) (rows []string) {
	for _, c := range []struct {
		system
		preset    string
		overrides []string
		nodes     []int
	}{
		{guarded[1], "dgx-a100", nil, []int{1, 2, 4}},
		{others[0], "dgx-a100", []string{"nccl.version=2.18", "cluster.nic.per_node=4"}, []int{1, 2, 4}},
		{tenNodes, "dgx-h100", nil, []int{1, 2}},
		{dell, "dgx-h100", []string{"nccl.version=2.26.2"}, []int{2}},
		{fromOneNode[1], "dgx-h100", []string{"nccl.version=2.18.3"}, []int{1}},
		{fromOneNode[0], "dgx-b200", nil, []int{1}},
		{coreWeave, "gb200-nvl72", []string{"nccl.version=2.26.2"}, []int{36}},
	} {
		preset, all := Cluster{catalog.Default(), c.preset, c.overrides}, c.rows(t)
		unfitted := predict(t, preset, all)
		for _, most := range c.nodes {
			fitted := preset.With(fit(t, preset, where(all, func(r measured.Row) bool { return r.Nodes <= most })))
			before := Summarize(where(unfitted, func(p Prediction) bool { return p.Nodes > most }))
			after := Summarize(predict(t, fitted, where(all, func(r measured.Row) bool { return r.Nodes > most })))
			rows = append(rows, fmt.Sprintf("%s | `%s` | %d | %d | %.1f%% | %.0f%% | %.1f%% | %.0f%%",
				c.name, c.preset, most, after.Rows, 100*before.Median, 100*before.P90, 100*after.Median, 100*after.P90))
		}
	}
	return rows
}

// One B200 node must give the channels' rate at which MIT ORCD's scatter ran on two.
func TestARefitKeepsWhatHoldsBetweenNodes(t *testing.T) {
	preset := Cluster{Catalog: catalog.Default(), Name: "dgx-b200"}
	scatters := where(fromOneNode[0].rows(t), func(r measured.Row) bool {
		return r.Collective == measured.Scatter && r.Nodes == 2 && r.Bytes >= sim.GiB
	})
	for _, start := range []Cluster{preset, guarded[5].hardware()} {
		if e := Summarize(predict(t, start.With(fit(t, start, guarded[5].rows(t))), scatters)); e.Worst > 0.25 {
			t.Errorf("from %s: %v", start.Name, e)
		}
	}
}

// These runs have too few sizes or node counts to bind most costs.
func TestAFitPredictsMoreNodesAboutAsWellAsAGoodBase(t *testing.T) {
	load := func(file string) []measured.Row {
		set, err := measured.Load([]string{testdir.Shared(t, file)}, measured.Hints{})
		if err != nil {
			t.Fatal(err)
		}
		return set.Rows
	}
	onDell := func(nodes int) []measured.Row {
		return where(dell.rows(t), func(r measured.Row) bool { return r.Nodes == nodes })
	}
	for _, c := range []struct {
		preset       string
		small, large []measured.Row
	}{
		{"dgx-h100", load("cases/nccl/fit-on-two-two.csv"), load("cases/nccl/fit-on-two-four.csv")},
		{"dgx-a100", load("cases/nccl/warm-up-small.log"), load("cases/nccl/warm-up-eight.csv")},
		{"dgx-h100", onDell(2), onDell(4)},
	} {
		preset := Cluster{Catalog: catalog.Default(), Name: c.preset}
		if before, after := Summarize(predict(t, preset, c.large)), Summarize(predict(t, preset.With(fit(t, preset, c.small)), c.large)); after.Median > before.Median+0.015 {
			t.Errorf("on %d nodes %s has %v, and its fit %v", c.large[0].Nodes, c.preset, before, after)
		}
	}
}
