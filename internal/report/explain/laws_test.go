package explain_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/report/explain"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/nccl"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

var lawCases = flag.Int("laws", 1500, "how many random scenarios to hold to the laws")

// A trial is a random scenario of one point.
type trial struct {
	*testing.T
	random *rand.Rand
	keys   map[string]string
	point  *experiment.Point
	tally  *tally
}

// A tally counts the worse machines that were tried, and those that were faster.
type tally struct{ compared, gained atomic.Int64 }

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (c *trial) set(key string, choices ...string) { c.keys[key] = oneOf(c.random, choices...) }

// maybe sets a key in one trial of so many.
func (c *trial) maybe(oneIn int, key string, choices ...string) {
	if c.random.IntN(oneIn) == 0 {
		c.set(key, choices...)
	}
}

func (c *trial) drawMachine() {
	c.set("cluster.preset", config.Presets()...)
	c.set("network.model", "flow", "flow", "flow", "flow", "loggops", "hop")
	c.set("cluster.fabric.kind", catalog.Default().Choices("cluster.fabric.kind")...)
	c.set("sweep.ranks", "2", "3", "5", "8", "9", "13", "16", "20", "24", "33")
	switch c.keys["cluster.fabric.kind"] {
	case "fat-tree", "rail", "rail-only":
		c.set("cluster.fabric.nodes_per_leaf", "1", "2", "32")
		c.set("cluster.fabric.routing", "destination", "ecmp", "spray")
		c.maybe(3, "cluster.fabric.oversubscription", "2", "4")
	case "dragonfly":
		c.maybe(2, "cluster.fabric.nodes_per_router", "1")
	case "file":
		c.set("cluster.fabric.file", "../../topofile/testdata/uneven.conf")
		c.set("cluster.fabric.routing", "destination", "ecmp", "spray")
	}
	c.maybe(3, "cluster.gpus_per_node", "2", "3", "4", "8")
	c.maybe(3, "cluster.nic.per_node", "1", "2", "3", "4")
	c.maybe(2, "cluster.nic.latency", "1us")
	if c.keys["cluster.preset"] == "gb200-nvl72" {
		c.set("cluster.intra.nodes", "2", "3")
	} else {
		c.maybe(2, "cluster.intra.kind", catalog.Default().Choices("cluster.intra.kind")...)
	}
}

// drawAllocation moves the job off the first nodes, and lets its routes follow the load.
func (c *trial) drawAllocation() {
	if c.keys["cluster.preset"] != "gb200-nvl72" { // holdsToBounds takes the first domain to be full
		c.maybe(4, "placement.policy", "scattered", "random")
	}
	c.maybe(8, "cluster.fabric.routing", "adaptive")
}

func (c *trial) drawPattern() {
	c.set("pattern.kind", append(catalog.Default().Choices("pattern.kind"), "allreduce", "allreduce", "allreduce", "broadcast", "reduce", "allgather")...)
	size := oneOf(c.random, "1", "1001", "100003", "3000001", "50000017")
	switch kind := c.keys["pattern.kind"]; kind {
	case "goal":
		delete(c.keys, "sweep.ranks")
		c.set("pattern.file", "../../../patterns/goal/testdata/19_ring_allreduce_8.goal", "../../../patterns/goal/testdata/21_gather_16.goal")
	case "trace":
		delete(c.keys, "sweep.ranks")
		c.set("pattern.file", "../../../scenarios/traces/rank0.json")
		c.maybe(3, "pattern.collectives", "recorded")
	case "sequence":
		c.set("pattern.step", fmt.Sprintf(`[{kind = %q, size = %s, group = %s, background = true}, {time = "10us"}, {kind = "allreduce", size = %[2]s}]`,
			oneOf(c.random, "allgather", "alltoall", "reduce", "exchange"), size, oneOf(c.random, `"rail"`, `"node"`, "{size = 3}", "{size = 5, stride = 2}")))
	case "phases":
		c.keys["objects.per_gpu"], c.keys["pattern.phases"], c.keys["balancer.strategy"] = "3", "2", "none"
		c.set("objects.traffic", "none", "neighbours", "experts")
	case "reduction":
		c.keys["pattern.atom_counts"], c.keys["pattern.phases"], c.keys["balancer.strategy"] = "[900000, 50, 700]", "2", "none"
	case "training":
		c.keys["model.layers"], c.keys["training.global_batch"], c.keys["training.seq"] = "2", c.keys["sweep.ranks"], "256"
		c.set("model.preset", "llama3-8b", "mixtral-8x7b")
		c.set("training", "{tp = 1, cp = 1, pp = 1, zero_stage = 3}", "{tp = 2, pp = 2}", "{tp = 1, cp = 2, zero_stage = 1}")
		c.keys["model.hidden"], c.keys["model.ffn"], c.keys["model.vocab"], c.keys["model.head_dim"] = "512", "1024", "1000", "16"
		c.keys["training.micro_batch"], c.keys["training.recompute"] = "1", "none"
	case "qr":
		c.keys["pattern.rows"], c.keys["pattern.cols"] = "2000", "70"
	case "pscr":
		c.keys["pattern.n"] = "200"
	default:
		c.keys["pattern.size"] = size
		c.set("sweep.timing", "loop", "loop", "single")
		if c.keys["sweep.timing"] == "loop" {
			c.set("sweep.num_ops", "1", "3")
		}
		for _, k := range collective.Kinds() {
			if k.String() == kind {
				c.drawAlgorithm(k)
			}
		}
	}
}

func (c *trial) drawAlgorithm(kind collective.Kind) {
	names := []string{"nccl"}
	for _, a := range collective.Algorithms(kind) {
		names = append(names, a.Name)
	}
	if kind == collective.Allreduce {
		names = append(names, "straggler-aware")
	}
	if c.random.IntN(5) > 0 {
		c.set("pattern.algorithm", names...)
	}
	if kind == collective.Allreduce && c.keys["sweep.ranks"] == "8" && c.random.IntN(2) == 0 {
		c.keys["pattern.algorithm"], c.keys["pattern.file"] = "msccl", "../../../scenarios/traces/ring-8.xml"
	}
	c.maybe(4, "network.stack", "none")
}

// load returns the trial's point under more keys, or nil if it is refused.
func (c *trial) load(more ...string) *experiment.Point {
	s, err := catalog.Default().Parse("law.toml", "", append(c.overrides(), more...))
	if err != nil {
		return nil
	}
	return s.Points[0]
}

func (c *trial) overrides() (all []string) {
	for _, key := range slices.Sorted(maps.Keys(c.keys)) {
		all = append(all, key+"="+c.keys[key])
	}
	return all
}

func (c *trial) fail(format string, args ...any) {
	c.Helper()
	c.Errorf("%s\n--set '%s'", fmt.Sprintf(format, args...), strings.Join(c.overrides(), "' --set '"))
}

// seconds holds a point to the law that what the reader accepts, runs.
func (c *trial) seconds(p *experiment.Point) float64 {
	sample, err := p.Sample(c.Context(), 0, experiment.Watchers{})
	if err != nil {
		c.fail("it was accepted, and failed: %v", err)
		c.FailNow()
	}
	return sample.Seconds
}

// crossing returns the bytes that must enter or leave some set of k of the n ranks.
func crossing(kind string, size, n, k float64) float64 {
	block := math.Floor(size / n)
	switch kind {
	case "allreduce", "broadcast", "reduce", "sendrecv", "exchange", "pingpong":
		return size
	case "allgather", "reduce-scatter", "gather", "scatter":
		return block * (n - k)
	case "alltoall":
		return block * k * (n - k)
	}
	return 0
}

// holdsToBounds looks at the links of the first domain, and of the first GPU.
func (c *trial) holdsToBounds(seconds float64) {
	p, kind := c.point, c.keys["pattern.kind"]
	cluster, n, domain := p.Cluster, float64(p.Ranks), p.Topology.DomainSize()
	if !p.Workload.Repeatable || kind == "pingpong" && p.Ranks/2 < domain {
		return
	}
	// LogGOPS and SST's model limit what each rank sends, and never what a node does.
	sharesLinks, size := c.keys["network.model"] == "flow", float64(p.Workload.Size)
	const rounding = 1 - 1e-6
	if nics := float64(cluster.NIC.PerNode * domain / cluster.GPUsPerNode); p.Ranks > domain && sharesLinks {
		if least := crossing(kind, size, n, float64(domain)) / (nics * float64(cluster.NIC.Bandwidth)); seconds < least*rounding {
			c.fail("%.4g s is below the %.4g s that the NICs of a domain need", seconds, least)
		}
	}
	// LogGOPS carries each message's first byte for free.
	free := p.Workload.Messages
	links := float64(cluster.Intra.Bandwidth) + float64(cluster.NIC.Bandwidth)*math.Ceil(float64(cluster.NIC.PerNode)/float64(cluster.GPUsPerNode))
	if least := (crossing(kind, size, n, 1) - free) / links; seconds < least*rounding {
		c.fail("%.4g s is below the %.4g s that the links of a GPU need", seconds, least)
	}
	if least := 2 * cluster.NIC.Latency.Seconds(); p.Ranks > domain && seconds < least*rounding {
		c.fail("%.4g s is below the latency between two nodes", seconds)
	}
}

func (c *trial) explainsSoundly() *explain.Explanation {
	e, err := explain.Run(c.Context(), c.point, 0, nil)
	if err != nil {
		c.Fatal(err)
	}
	rows := e.Table()
	for i := range rows.Rows {
		if share := rows.Cell(i, "share").Number; share > 1+1e-6 {
			c.fail("the %v %v is %.0f%% of the time", rows.Cell(i, "item"), rows.Cell(i, "name"), 100*share)
		}
	}
	return e
}

// faults returns ways to make one part worse.
func (c *trial) faults() []string {
	t := c.point.Topology
	link := t.LinkName(topology.LinkID(c.random.IntN(t.Links())))
	return []string{
		fmt.Sprint("noise.slow_gpus=", c.random.IntN(t.Ranks())), fmt.Sprint("noise.slow_nics=", c.random.IntN(t.NICs())),
		"noise.slow_links=" + link, "noise.failed_links=" + link, "noise.failed_links=" + t.LinkName(t.NICLink(0)),
		fmt.Sprintf("cluster.intra.bandwidth=%dB/s", t.Cluster.Intra.Bandwidth*9/10), fmt.Sprintf("cluster.nic.bandwidth=%dB/s", t.Cluster.NIC.Bandwidth*9/10),
	}
}

func (c *trial) neverGains(seconds float64, healthy *explain.Explanation) {
	for _, fault := range c.faults() {
		worse := c.load(fault)
		if worse == nil {
			continue
		}
		c.tally.compared.Add(1)
		if gain := 1 - c.seconds(worse)/seconds; gain > 0.02 {
			c.tally.gained.Add(1)
			if c.excuse(healthy, worse, fault) == "" {
				c.fail("%s gains %.1f%%", fault, 100*gain)
			}
		}
	}
}

// rings returns the channels that NCCL's search finds, on which those of its sends rest too.
func (c *trial) rings(p *experiment.Point) int {
	generation := map[string]nccl.Generation{"dgx-a100": nccl.Ampere, "dgx-h100": nccl.Hopper, "dgx-b200": nccl.Blackwell, "gb200-nvl72": nccl.Blackwell}
	call := nccl.Call{Config: nccl.Config{Generation: generation[c.keys["cluster.preset"]], Algorithm: nccl.Ring}, Size: sim.GiB}
	plan, err := call.Plan(p.Topology, patterns.ShapeOf(p.Topology, patterns.Range(0, 1, p.Ranks)))
	if err != nil {
		c.Fatal(err)
	}
	return plan.Channels
}

// excuse names the real mechanism by which a worse machine can be faster, if the two
// runs show one.
func (c *trial) excuse(healthy *explain.Explanation, point *experiment.Point, fault string) string {
	worse, err := explain.Run(c.Context(), point, 0, nil)
	if err != nil {
		c.Fatal(err)
	}
	gained := healthy.Time.Scale(0.98) - worse.Time
	shorter := healthy.Critical.Path[network.Latency]-worse.Critical.Path[network.Latency] >= gained
	failed, lostNIC := strings.Contains(fault, "failed"), strings.Contains(fault, "failed") && strings.Contains(fault, "nic")
	switch {
	case gained <= 0:
		return "one operation gains nothing; in a short loop, more of it overlaps with the warm-up"
	case gained < sim.Nanosecond:
		return "on links with no latency, a few bytes take a few picoseconds"
	case strings.Contains(fault, "bandwidth") && (worse.Messages != healthy.Messages || choice(c.point) != choice(point) || c.rings(c.point) != c.rings(point)):
		return "NCCL chooses another algorithm, protocol or count of channels for the slower links"
	case lostNIC && c.keys["cluster.fabric.kind"] == "rail-only":
		return "with the rails not joined, the far end moves to another NIC too"
	case lostNIC && point.Network.SharesLinks && strings.Contains(healthy.Links[0].Name, "nic") && worse.Time < healthy.Links[0].Busy.Scale(0.98):
		return "" // a borrowed NIC carries no more than one's own
	case failed && (!lostNIC || worse.Links[0].Busy < healthy.Links[0].Busy || shorter):
		return "the way round takes links that the fixed routes left idle, or is shorter"
	case healthy.Critical.Path[network.Contention] >= gained:
		return "under sharing, holding one message back lets a more urgent one through"
	case c.keys["cluster.fabric.routing"] == "adaptive" && shorter:
		return "adaptive routing sees less load, and takes no way round"
	case c.keys["network.model"] != "flow":
		return "a rank serves its messages as they come, and a late one changes their order"
	}
	return ""
}

// choice describes what NCCL picks, if the point is one call of it.
func choice(p *experiment.Point) string {
	instance, _ := p.Workload.Start(context.Background(), 0) // it has run already
	call, ok := instance.Machine.(*nccl.Call)
	if !ok {
		return ""
	}
	plan, err := call.Plan(p.Topology, patterns.ShapeOf(p.Topology, patterns.Range(0, 1, p.Ranks)))
	return fmt.Sprint(plan.Algorithm, plan.Protocol, plan.Channels, err)
}

func TestLawsHoldForEveryScenario(t *testing.T) {
	accepted, all := map[string]int{}, &tally{}
	t.Cleanup(func() {
		if gained, compared := all.gained.Load(), all.compared.Load(); 50*gained > compared {
			t.Errorf("%d of %d worse machines were faster; whatever the mechanism, that should be rare", gained, compared)
		}
	})
	for seed := range uint64(*lawCases) {
		c := &trial{random: rand.New(rand.NewPCG(seed, 0)), keys: map[string]string{}, tally: all}
		c.drawMachine()
		c.drawPattern()
		c.drawAllocation()
		if c.point = c.load(); c.point == nil {
			continue
		}
		for _, key := range []string{"pattern.kind", "pattern.algorithm", "cluster.preset", "cluster.fabric.kind", "network.model"} {
			accepted[key+"="+c.keys[key]]++
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			c.T = t
			seconds := c.seconds(c.point)
			c.holdsToBounds(seconds)
			c.neverGains(seconds, c.explainsSoundly())
		})
	}
	for _, key := range []string{"pattern.kind", "pattern.algorithm", "cluster.preset", "cluster.fabric.kind", "network.model"} {
		for _, name := range catalog.Default().Choices(key) {
			if accepted[key+"="+name] == 0 {
				t.Errorf("no trial had %s = %s", key, name)
			}
		}
	}
}

func TestTheOrderOfAGroupDoesNotChangeNCCL(t *testing.T) {
	for seed := range uint64(100) {
		c := &trial{T: t, random: rand.New(rand.NewPCG(seed, 1)), keys: map[string]string{}}
		c.drawMachine()
		c.keys["network.model"], c.keys["sweep.ranks"], c.keys["pattern.kind"] = "flow", "33", "sequence"
		kind := oneOf(c.random, "allreduce", "allgather", "reduce-scatter", "alltoall", "broadcast", "reduce", "gather", "scatter")
		ranks, size := c.random.Perm(33)[:2+c.random.IntN(30)], oneOf(c.random, 1001, 50000017)
		var times []float64
		for range 2 {
			listed, _ := json.Marshal(ranks) // numbers always encode
			c.set("pattern.step", fmt.Sprintf(`[{kind = %q, algorithm = "nccl", size = %d, group = %s}]`, kind, size, listed))
			times = append(times, c.seconds(c.load()))
			others := ranks[1:] // the first is the root
			c.random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
		}
		if times[0] != times[1] {
			c.fail("two orders took %v", times)
		}
	}
}
