package config_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"regexp"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sort"
	"strconv"
	"strings"
	"testing"
	"time"

	"simrun/internal/catalog"
	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/table"
	"simrun/sim"
)

var (
	edgeWalks   = flag.Int("walks", 100, "the number of walks in TestEdgeValues")
	edgeSeed    = flag.Int64("seed", 1, "the seed of TestEdgeValues")
	edgeSeconds = flag.Float64("seconds", 0.003, "the estimated cost of the largest point that TestEdgeValues simulates")
	edgeTimed   = flag.Bool("timed", false, "make TestEdgeValues compare real time with the estimate")
)

// edgeTexts are tried on every key; its type keeps those that it can read.
var edgeTexts = []string{
	"0s", "1ps", "3us", "1s", "1h", "2400h",
	"1B", "7kB", "1GB", "1024TiB",
	"0B/s", "1B/s", "1kB/s", "1TB/s", "1000000TB/s",
	"1flop/s", "1Tflop/s", "1e30flop/s",
	"0%", "1e-300%", "0.01%", "50%", "100%", "10000%", "1e300%",
	"1e-300", "0.5", "1.01", "2.18", "2.99", "1e300", "true", "false",
	"[]", "[0, 0]", "[1, 1, 1]", "[3, 1, 2]", "[2, 0]", "[40, 200, 299]", "[4096, 4096, 4096]", "{from=1, to=300, step=1}",
	"[[0, 0s], [1, 0s]]", "[[0, 1us], [1MiB, 9us]]", "[[0, 1ps], [1, 1h]]", "[[1, 1h], [2, 1ps]]", "[[1, 1ps], [2, 1h]]", "[[1024TiB, 1ps]]",
}

// edgeWords are the values of keys of plain text that no message lists.
var edgeWords = map[string][]string{
	"sweep.step":             {"1", "x1.01", "xinf"},
	"noise.slow_links":       {"leaf0-spine0", "gpu0-nvswitch0", "nic0-leaf0"},
	"noise.failed_links":     {"leaf0-spine0", "leaf1-spine1"},
	"pattern.step.*.after":   {"a", "b"},
	"objects.columns":        {"object=object"},
	"objects.where":          {"phase=0"},
	"training.gradient_bits": {"16", "32"},
	"training.order":         {"pp-dp-cp-tp"},
	"training.routing_file":  {"testdata/edge.csv"},
	"model.config":           {"testdata/edge.json"},
	"pattern.file":           {"testdata/edge.goal"},
	"objects.file":           {"testdata/edge.csv"},
}

var language = catalog.Default().Language

var quotedName = regexp.MustCompile(`"([a-z][a-z0-9-]*)"`)

// An edgeWalk changes one key after another of a scenario, always one that applies.
type edgeWalk struct {
	*testing.T
	dice      sim.Stream
	overrides []string
	scenario  *experiment.Scenario
	// tried counts the uses of each key, and of each KEY=VALUE.
	tried     map[string]int
	values    map[*config.KeyInfo][]string
	unreached map[string]*config.KeyInfo
}

func (w *edgeWalk) parse(overrides []string) (*experiment.Scenario, error) {
	began := time.Now()
	s, err := catalog.Default().Parse("edge.toml", "", overrides)
	if took := time.Since(began); *edgeTimed && took > time.Second {
		w.Errorf("%s\ntakes %v to read", commandLine(overrides), took)
	}
	if err != nil && !input.IsBad(err) {
		w.Errorf("%s\nis refused as a failure: %v", commandLine(overrides), err)
	}
	return s, err
}

func commandLine(overrides []string) string {
	return "--set '" + strings.Join(overrides, "' --set '") + "'"
}

// edges returns the values to try for a key. Names come from the message that
// refuses a wrong one, since the choices may depend on the point.
func (w *edgeWalk) edges(name string) []string {
	k := language.FindKey(name)
	if w.values[k] == nil {
		w.values[k] = append(typeEdges(k), edgeWords[k.Name]...)
	}
	values := slices.Concat(w.values[k], language.Choices(name))
	if !k.IsText() {
		return values
	}
	if _, err := w.parse(append(slices.Clip(w.overrides), name+"=?")); err != nil {
		_, choices, _ := strings.Cut(err.Error(), `"?" is unknown`)
		choices, _, _ = strings.Cut(choices, "\n")
		for _, m := range quotedName.FindAllStringSubmatch(choices, -1) {
			values = append(values, m[1])
		}
	}
	return values
}

func typeEdges(k *config.KeyInfo) []string {
	refuses := k.Refuses
	if !refuses("?") {
		return []string{"x"}
	}
	texts := append([]string{"-1", "0", "1", "2", "3", "4", "7", "33", "64", "1001", "65537"}, edgeTexts...)
	if !refuses("3") {
		largest := 2 + sort.Search(math.MaxInt-3, func(n int) bool { return refuses(strconv.Itoa(n + 3)) })
		texts = append(texts, strconv.Itoa(largest))
	}
	return slices.DeleteFunc(texts, refuses)
}

// rarest picks one of the names that have been tried least.
func (w *edgeWalk) rarest(prefix string, names []string) string {
	first := w.dice.IntN(len(names))
	name := slices.MinFunc(slices.Concat(names[first:], names[:first]), func(a, b string) int { return w.tried[prefix+a] - w.tried[prefix+b] })
	w.tried[prefix+name]++
	return name
}

func (w *edgeWalk) oneOf(values ...string) string { return values[w.dice.IntN(len(values))] }

// set keeps the overrides if the scenario takes them.
func (w *edgeWalk) set(overrides ...string) bool {
	first, _, _ := strings.Cut(overrides[0], "=")
	rivals := language.Rivals(first)
	overrides = append(slices.DeleteFunc(slices.Clone(w.overrides), func(earlier string) bool {
		name, _, _ := strings.Cut(earlier, "=")
		return slices.Contains(rivals, name)
	}), overrides...)
	s, err := w.parse(overrides)
	if err != nil {
		return false
	}
	p := s.Points[len(s.Points)-1]
	cost := p.Cost()
	if !usable(cost.Messages) || !usable(cost.Seconds) || !usable(cost.Bytes) {
		w.Errorf("%s\nhas the estimate %+v", commandLine(overrides), cost)
	}
	if !(cost.Seconds <= *edgeSeconds && cost.Bytes <= *edgeSeconds*1e9) {
		return false
	}
	w.overrides, w.scenario = overrides, s
	return true
}

func (w *edgeWalk) begin() {
	kind := w.rarest("", []string{"allreduce", "phases", "sequence", "any", "any other"})
	if strings.HasPrefix(kind, "any") {
		kind = w.rarest("kind ", language.Choices("pattern.kind"))
	}
	base := append([]string{"sweep.num_sets=1", "pattern.kind=" + kind}, map[string][]string{
		"goal":      {"pattern.file=testdata/edge.goal"},
		"trace":     {"pattern.file=../../scenarios/traces/rank0.json", "cluster.preset=ideal"},
		"phases":    {"objects.per_gpu=3", "pattern.phases=3"},
		"reduction": {"pattern.systems=9", "pattern.phases=2"},
		"qr":        {"pattern.rows=300", "pattern.cols=70"},
		"pscr":      {"pattern.n=100"},
		"training":  {"model.layers=3", "training.global_batch=6", "training.seq=16", "training.pp=3"},
		"sequence":  {"pattern.step=[{name=a}, {name=b, kind=allreduce}, {name=c, kind=exchange}]"},
	}[kind]...)
	if kind == "phases" && w.dice.IntN(4) == 0 {
		base[2] = "objects.file=testdata/edge.csv"
		base = append(base, "cluster.pes_per_gpu=4")
	}
	if kind == "training" && w.dice.IntN(2) == 0 {
		base = append(base, "model.config=testdata/edge.json")
	}
	if kind == "reduction" && w.dice.IntN(2) == 0 {
		base[2] = "pattern.atom_counts=[600, 9]"
	}
	if kind != "goal" && kind != "trace" {
		base = append(base, "sweep.ranks=3")
	}
	if w.overrides = nil; !w.set(base...) {
		_, err := w.parse(base)
		w.Fatalf("%s\ncannot begin a walk: %v", commandLine(base), err)
	}
	w.set("sweep.num_ops=2")
	w.set("sweep.ranks=" + w.oneOf("1", "2", "5", "9", "16", "17", "35", "73", "263", "4099", "65539"))
	for _, name := range []string{"cluster.preset", "network.model", "cluster.fabric.kind", "pattern.algorithm", "pattern.size", "objects.generator", "objects.traffic"} {
		if w.dice.IntN(4) > 0 && slices.Contains(w.scenario.KeysRead(), name) {
			w.set(name + "=" + w.oneOf(w.edges(name)...))
		}
	}
}

// step sets a key that the point has read or, at times, any key, since some are
// read only once they are set.
func (w *edgeWalk) step() bool {
	names, prefix := w.scenario.KeysRead(), "read "
	if w.dice.IntN(4) == 0 {
		names, prefix = slices.Sorted(maps.Keys(language.AllKeys())), "any "
	}
	name := w.rarest(prefix, slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "plot.") }))
	name = strings.Replace(name, "*", w.oneOf("a", "b", "c"), 1)
	values := w.edges(name)
	if len(values) == 0 {
		w.Fatalf("%s takes none of edgeTexts; add some for its type", name)
	}
	overrides := []string{name + "=" + w.rarest(name+"=", values)}
	if partner := edgePartners[name]; partner != "" {
		overrides = append(overrides, partner+"="+w.oneOf(w.edges(partner)...))
	}
	accepted := w.set(overrides...)
	if accepted {
		delete(w.unreached, language.FindKey(name).Name)
	}
	return accepted
}

// edgePartners are the keys that others need beside them.
var edgePartners = map[string]string{
	"noise.os_period": "noise.os_duration", "noise.os_duration": "noise.os_period",
	"noise.stall_chance": "noise.stall_duration", "noise.stall_duration": "noise.stall_chance",
}

func usable(v float64) bool { return v >= 0 && !math.IsInf(v, 1) }

func allocatedBytes() float64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64())
}

// simulateEdge says what is wrong with a point's first sample, if anything.
func simulateEdge(ctx context.Context, p *experiment.Point) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	cost, began, before := p.Cost(), time.Now(), allocatedBytes()
	sample, err := p.Sample(ctx, 0, experiment.Watchers{})
	switch seconds, bytes := time.Since(began).Seconds(), allocatedBytes()-before; {
	case bytes > 30*cost.Bytes+1e9*cost.Seconds+16e6:
		return fmt.Errorf("allocates %.3g bytes, with the estimate %+v", bytes, cost)
	case *edgeTimed && seconds > 50*cost.Seconds+0.5:
		return fmt.Errorf("takes %.3g s, with the estimate %+v", seconds, cost)
	case errors.Is(err, sim.ErrEndOfTime) || input.IsBad(err):
		return nil
	case err != nil:
		return err
	case sample.Messages > 10*cost.Messages+100:
		return fmt.Errorf("sends %g messages, with the estimate %+v", sample.Messages, cost)
	}
	fields := append([]table.Field{
		{Name: "time", Cell: table.Seconds.Of(sample.Seconds)}, {Name: "bytes", Cell: table.Bytes.Of(sample.Bytes)},
	}, sample.Metrics...)
	if p.Workload.Derive != nil {
		fields = append(fields, p.Workload.Derive(sample.Seconds)...)
	}
	for _, details := range sample.Details {
		for row := range details.Rows {
			fields = append(fields, details.Fields(row)...)
		}
	}
	if i := slices.IndexFunc(fields, func(f table.Field) bool { return !usable(f.Number) }); i >= 0 {
		return fmt.Errorf("gives %s = %g", fields[i].Name, fields[i].Number)
	}
	return nil
}

func (w *edgeWalk) simulate() bool {
	const hung = 10 * time.Second
	ctx, cancel := context.WithTimeout(w.Context(), hung)
	defer cancel()
	line := commandLine(w.overrides)
	deaf := time.AfterFunc(2*hung, func() { panic(line + "\ncannot be interrupted") })
	defer deaf.Stop()
	err := simulateEdge(ctx, w.scenario.Points[len(w.scenario.Points)-1])
	if err != nil {
		w.Errorf("%s\n%v", line, err)
	}
	return err == nil
}

// A longer search: go test ./internal/config -run Edge -walks 2000 -seconds 0.1 -timed -seed 2
func TestEdgeValues(t *testing.T) {
	const steps = 8
	w := &edgeWalk{
		T: t, dice: sim.NewSeed(*edgeSeed, 0).Stream(0),
		tried: map[string]int{}, values: map[*config.KeyInfo][]string{}, unreached: maps.Clone(language.AllKeys()),
	}
	maps.DeleteFunc(w.unreached, func(name string, _ *config.KeyInfo) bool { return strings.HasPrefix(name, "plot.") })
	simulated := 0
	for range *edgeWalks {
		w.begin()
		for i, sound := 0, true; i < steps && sound; i++ {
			if w.step() {
				sound, simulated = w.simulate(), simulated+1
			}
		}
	}
	if t.Logf("simulated %d points, with all keys but %v", simulated, slices.Sorted(maps.Keys(w.unreached))); simulated < *edgeWalks {
		t.Error("the walks hardly ever reach a simulation")
	}
}
