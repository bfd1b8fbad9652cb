package catalog

import (
	"fmt"
	"slices"
	"strings"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/patterns"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

const (
	whenKernels   = "where the pattern runs kernels, as a sequence's compute steps and the GPU workloads do"
	whenFlowModel = `with model = "flow"`
	whenSlow      = "with a slow GPU, NIC or link"
)

var (
	messageJitterKey = newKey("noise.message_jitter", config.Times, `"0s"`, "The mean of an exponential delay on each message's arrival.")
	computeJitterKey = builtIn(config.NewShareOrKey("noise.compute_jitter", config.Times, "The mean of an exponential delay on each computation: a time, or a share of its own."))

	osPeriodKey   = newKey("noise.os_period", config.Times.Where(func(t sim.Time) bool { return t > 0 }, `write a time above zero, such as "1ms"`), "(none)", "The time from one detour of the operating system to the next.")
	osDurationKey = newKey("noise.os_duration", config.Times, "(none)", "How long each detour stops a rank.")
	osInStepKey   = newKey("noise.os_in_step", config.Flags, "false", "Whether all ranks have their detours at the same time.").Only("with noise.os_duration")

	chances          = sharesUpTo(1)
	stallChanceKey   = newKey("noise.stall_chance", chances, "(none)", "The probability that a kernel takes `stall_duration` longer.").Only(whenKernels)
	stallDurationKey = newKey("noise.stall_duration", config.Times, "(none)", "What a stalled kernel loses.").Only(whenKernels)

	lateByKey   = newKey("noise.late_by", config.Times, "(none)", "How late one rank starts. It makes the timing `single`.")
	lateRankKey = newKey("noise.late_rank", config.Integers(0, patterns.MaxRanks-1), "0", "The rank that starts late.").Only("with noise.late_by")

	partNumbers = config.Integers(0, topology.MaxLinks)

	slowGPUsKey        = newKey("noise.slow_gpus", config.ListsOf(partNumbers), "(none)", "The ranks whose GPUs are slow.")
	slowNICsKey        = newKey("noise.slow_nics", config.ListsOf(partNumbers), "(none)", "The NICs that are slow, numbered through the job's nodes.").Only(whenFlowModel)
	slowLinksKey       = newKey("noise.slow_links", config.ListsOf(config.Texts), "(none)", "The links that are slow, named by their ends: `\"leaf0-spine3\"`.").Only(whenFlowModel)
	randomSlowGPUsKey  = builtIn(config.NewShareOrKey("noise.random_slow_gpus", partNumbers, "Slow GPUs drawn anew for each set: a count, or the probability for each."))
	randomSlowNICsKey  = builtIn(config.NewShareOrKey("noise.random_slow_nics", partNumbers, "Slow NICs drawn anew for each set: a count, or the probability for each.")).Only(whenFlowModel)
	randomSlowLinksKey = builtIn(config.NewShareOrKey("noise.random_slow_links", partNumbers, "Slow links between switches, drawn anew for each set: a count, or the probability for each.")).
				Only(whenFlowModel + " and " + strings.TrimPrefix(whenFabricLinks, "with "))
	slowdownKey = newKey("noise.slowdown", config.Numbers(1, 1e6), "2", "How many times slower the slow parts are.").Only(whenSlow)
	slowFromKey = newKey("noise.slow_from", config.Times, `"0s"`, "When they become slow, from the start of each set.").Only(whenSlow)
)

// readNoise reads that of a point which has the ranks of some jobs, or is its own only job.
func readNoise(r *Reader, p *experiment.Point, jobs ...*experiment.Point) {
	z := &p.Noise
	z.MessageJitter = messageJitterKey.Get(r)
	jitter, _ := computeJitterKey.Lookup(r)
	z.ComputeJitter = network.ComputeJitter{Time: jitter.Plain, Share: jitter.Share}
	z.Detours = readDetours(r)
	if p.Workload.Kernels {
		z.Stalls.Chance, z.Stalls.Duration, _ = readBoth(r, stallChanceKey, stallDurationKey)
	}
	var late bool
	z.LateBy, late = lateByKey.Lookup(r)
	if late {
		z.LateRank = lateRankKey.Get(r)
		if z.LateRank >= p.Ranks {
			lateRankKey.Refuse(r, tooFewParts(p.Ranks, "ranks", p.Ranks-1))
		}
	}
	z.Slow = readSlow(r, p)
	readFaults(r, p, jobs)
}

// searchLinks goes through a machine's links once for all the points that share it.
func searchLinks[T any](r *Reader, k *config.Key[[]string], t *topology.Topology, names []string, search func([]string) (T, error)) T {
	found, _ := config.Remember(r, k.KeyInfo, fmt.Sprintf("%#v %d %d %q", t.Cluster, t.Links(), t.Ranks(), names), func() (T, error) { return search(names) })
	return found
}

func tooFewParts(count int, parts string, most int) string {
	return fmt.Sprintf("a point has only %d %s; write at most %d, or start the sweep higher", count, parts, most)
}

// readBoth reads two keys of which neither means anything alone.
func readBoth[A, B any](r *Reader, first *config.Key[A], second *config.Key[B]) (A, B, bool) {
	a, hasFirst := first.Lookup(r)
	b, hasSecond := second.Lookup(r)
	const alone = "this needs %s too; set that, or leave this out"
	switch {
	case hasFirst && !hasSecond:
		first.Refuse(r, fmt.Sprintf(alone, second.Name))
	case hasSecond && !hasFirst:
		second.Refuse(r, fmt.Sprintf(alone, first.Name))
	}
	return a, b, hasFirst && hasSecond
}

func readDetours(r *Reader) network.Detours {
	period, duration, ok := readBoth(r, osPeriodKey, osDurationKey)
	if !ok {
		return network.Detours{}
	}
	if duration >= period {
		osDurationKey.Refuse(r, fmt.Sprintf("a detour of %v in every %v leaves no time to work; write less than noise.os_period", duration, period))
	}
	return network.Detours{Period: period, Duration: duration, InStep: osInStepKey.Get(r)}
}

// slowParts reads the keys that say what is slow, and notes whether any was given.
type slowParts struct {
	r     *Reader
	given bool
}

func readSlow(r *Reader, p *experiment.Point) network.Slow {
	parts, t := slowParts{r: r}, p.Topology
	var slow network.Slow
	slow.GPUs = parts.drawn(randomSlowGPUsKey, p.Ranks, "GPUs")
	slow.GPUs.Chosen = parts.chosen(slowGPUsKey, p.Ranks, "GPUs")
	if p.Network.SharesLinks {
		slow.NICs = parts.drawn(randomSlowNICsKey, t.NICs(), "NICs")
		slow.NICs.Chosen = parts.chosen(slowNICsKey, t.NICs(), "NICs")
		if p.Cluster.Fabric != nil {
			slow.Cables = parts.drawn(randomSlowLinksKey, t.FabricCables(), "links between switches")
		}
		slow.Links = parts.named(t)
	}
	if parts.given {
		slow.Factor, slow.From = slowdownKey.Get(r), slowFromKey.Get(r)
	}
	return slow
}

func (s *slowParts) chosen(k *config.Key[[]int], count int, parts string) []int {
	list, given := k.Lookup(s.r)
	s.given = s.given || given
	if len(list) > 0 && slices.Max(list) >= count && !s.r.Failed() {
		k.Refuse(s.r, tooFewParts(count, parts, count-1))
	}
	return list
}

func (s *slowParts) drawn(k *config.Key[config.ShareOr[int]], count int, parts string) network.Selection {
	amount, given := k.Lookup(s.r)
	s.given = s.given || given
	switch {
	case amount.Share > 1:
		k.Refuse(s.r, `this is a probability; write at most "100%"`)
	case amount.Plain > count && !s.r.Failed():
		k.Refuse(s.r, tooFewParts(count, parts, count))
	}
	return network.Selection{Count: amount.Plain, Chance: amount.Share}
}

func (s *slowParts) named(t *topology.Topology) []topology.LinkID {
	names, given := slowLinksKey.Lookup(s.r)
	s.given = s.given || given
	if len(names) == 0 || s.r.Failed() {
		return nil
	}
	return searchLinks(s.r, slowLinksKey, t, names, t.Named)
}
