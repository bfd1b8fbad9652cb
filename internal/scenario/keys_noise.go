package scenario

import (
	"fmt"
	"slices"
	"strings"

	"simrun/internal/table"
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
	messageJitterKey = newKey("noise.message_jitter", times, `"0s"`, "The mean of an exponential delay on each message's arrival.")
	computeJitterKey = newShareOrKey("noise.compute_jitter", times, "The mean of an exponential delay on each computation: a time, or a share of its own.")

	osPeriodKey   = newKey("noise.os_period", times.where(func(t sim.Time) bool { return t > 0 }, `write a time above zero, such as "1ms"`), "(none)", "The time from one detour of the operating system to the next.")
	osDurationKey = newKey("noise.os_duration", times, "(none)", "How long each detour stops a rank.")
	osInStepKey   = newKey("noise.os_in_step", flags, "false", "Whether all ranks have their detours at the same time.").only("with noise.os_duration")

	chances          = shares.where(func(p float64) bool { return p <= 1 }, `write at most "100%"`)
	stallChanceKey   = newKey("noise.stall_chance", chances, "(none)", "The probability that a kernel takes `stall_duration` longer.").only(whenKernels)
	stallDurationKey = newKey("noise.stall_duration", times, "(none)", "What a stalled kernel loses.").only(whenKernels)

	lateByKey   = newKey("noise.late_by", times, "(none)", "How late one rank starts. It makes the timing `single`.")
	lateRankKey = newKey("noise.late_rank", integers(0, patterns.MaxRanks-1), "0", "The rank that starts late.").only("with noise.late_by")

	partNumbers = integers(0, topology.MaxLinks)

	slowGPUsKey        = newKey("noise.slow_gpus", listsOf(partNumbers), "(none)", "The ranks whose GPUs are slow.")
	slowNICsKey        = newKey("noise.slow_nics", listsOf(partNumbers), "(none)", "The NICs that are slow, numbered node by node.").only(whenFlowModel)
	slowLinksKey       = newKey("noise.slow_links", listsOf(texts), "(none)", "The links that are slow, named by their ends: `\"leaf0-spine3\"`.").only(whenFlowModel)
	randomSlowGPUsKey  = newShareOrKey("noise.random_slow_gpus", partNumbers, "Slow GPUs drawn anew for each set: a count, or the probability for each.")
	randomSlowNICsKey  = newShareOrKey("noise.random_slow_nics", partNumbers, "Slow NICs drawn anew for each set: a count, or the probability for each.").only(whenFlowModel)
	randomSlowLinksKey = newShareOrKey("noise.random_slow_links", partNumbers, "Slow links between switches, drawn anew for each set: a count, or the probability for each.").
				only(whenFlowModel + " and " + strings.TrimPrefix(whenFabricLinks, "with "))
	slowdownKey = newKey("noise.slowdown", numbers(1, 1e6), "2", "How many times slower the slow parts are.").only(whenSlow)
	slowFromKey = newKey("noise.slow_from", times, `"0s"`, "When they become slow, from the start of each set.").only(whenSlow)

	failedLinksKey = newKey("noise.failed_links", listsOf(texts), "(none)", "The links that carry nothing, named as in `slow_links`. Routes go round them.")
)

// A shareOr is a share, or a plain value such as a time or a count.
type shareOr[T any] struct {
	share float64
	plain T
}

// newShareOrKey declares a key that takes shares or plain values. An axis has one
// or the other, so that its column has one unit.
func newShareOrKey[T any](name string, plain valueType[T], doc string) *key[shareOr[T]] {
	k := newKey(name, asShareOr(plain, func(s *shareOr[T]) *T { return &s.plain }), "(none)", doc)
	k.typeName += " or share"
	ofShares := key[shareOr[T]]{keyInfo: k.keyInfo, valueType: asShareOr(shares, func(s *shareOr[T]) *float64 { return &s.share })}
	k.parse = func(v value) (choices, error) {
		if strings.Contains(v.String(), "%") {
			return ofShares.parseChoices(v)
		}
		parsed, err := k.parseChoices(v)
		if err != nil {
			err = fmt.Errorf(`%w, or a share such as "5%%"`, err)
		}
		return parsed, err
	}
	return k
}

func asShareOr[T, Part any](t valueType[Part], part func(*shareOr[T]) *Part) valueType[shareOr[T]] {
	return valueType[shareOr[T]]{
		name: t.name,
		parse: func(v value) (s shareOr[T], err error) {
			*part(&s), err = t.parse(v)
			return s, err
		},
		cell:       func(s shareOr[T]) table.Cell { return t.cell(*part(&s)) },
		toNumber:   func(s shareOr[T]) float64 { return t.toNumber(*part(&s)) },
		fromNumber: t.fromNumber,
	}
}

func readNoise(r *reader, p *Point) {
	z := &p.Noise
	z.MessageJitter = messageJitterKey.get(r)
	jitter, _ := computeJitterKey.lookup(r)
	z.ComputeJitter = network.ComputeJitter{Time: jitter.plain, Share: jitter.share}
	z.Detours = readDetours(r)
	if !p.Workload.Repeatable && kinds.get(r) != "goal" {
		z.Stalls.Chance, z.Stalls.Duration, _ = readBoth(r, stallChanceKey, stallDurationKey)
	}
	var late bool
	if z.LateBy, late = lateByKey.lookup(r); late {
		if z.LateRank = lateRankKey.get(r); z.LateRank >= p.Ranks {
			lateRankKey.refuse(r, tooFewParts(p.Ranks, "ranks", p.Ranks-1))
		}
	}
	z.Slow = readSlow(r, p)
	if names, _ := failedLinksKey.lookup(r); len(names) > 0 && !r.failed {
		if broken := searchLinks(r, failedLinksKey, p.Topology, names, p.Topology.Without); broken != nil {
			p.Topology = broken
		}
	}
}

// searchLinks goes through a machine's links once for all the points that share it.
func searchLinks[T any](r *reader, k *key[[]string], t *topology.Topology, names []string, search func([]string) (T, error)) T {
	id := loadKey{key: k.name, variant: fmt.Sprintf("%#v %d %q", t.Cluster, t.Ranks(), names)}
	if r.inputs.loaded[id] == nil {
		found, err := search(names)
		r.inputs.loaded[id] = &loadResult[T]{found, err}
	}
	result := r.inputs.loaded[id].(*loadResult[T])
	if result.err != nil {
		k.refuse(r, result.err.Error())
	}
	return result.value
}

func tooFewParts(count int, parts string, most int) string {
	return fmt.Sprintf("a point has only %d %s; write at most %d, or start the sweep higher", count, parts, most)
}

// readBoth reads two keys of which neither means anything alone.
func readBoth[A, B any](r *reader, first *key[A], second *key[B]) (A, B, bool) {
	a, hasFirst := first.lookup(r)
	b, hasSecond := second.lookup(r)
	const alone = "this needs %s too; set that, or leave this out"
	switch {
	case hasFirst && !hasSecond:
		first.refuse(r, fmt.Sprintf(alone, second.name))
	case hasSecond && !hasFirst:
		second.refuse(r, fmt.Sprintf(alone, first.name))
	}
	return a, b, hasFirst && hasSecond
}

func readDetours(r *reader) network.Detours {
	period, duration, ok := readBoth(r, osPeriodKey, osDurationKey)
	if !ok {
		return network.Detours{}
	}
	if duration >= period {
		osDurationKey.refuse(r, fmt.Sprintf("a detour of %v in every %v leaves no time to work; write less than noise.os_period", duration, period))
	}
	return network.Detours{Period: period, Duration: duration, InStep: osInStepKey.get(r)}
}

// slowParts reads the keys that say what is slow, and notes whether any was given.
type slowParts struct {
	r     *reader
	given bool
}

func readSlow(r *reader, p *Point) network.Slow {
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
		slow.Factor, slow.From = slowdownKey.get(r), slowFromKey.get(r)
	}
	return slow
}

func (s *slowParts) chosen(k *key[[]int], count int, parts string) []int {
	list, given := k.lookup(s.r)
	if s.given = s.given || given; len(list) > 0 && slices.Max(list) >= count && !s.r.failed {
		k.refuse(s.r, tooFewParts(count, parts, count-1))
	}
	return list
}

func (s *slowParts) drawn(k *key[shareOr[int]], count int, parts string) network.Selection {
	amount, given := k.lookup(s.r)
	s.given = s.given || given
	switch {
	case amount.share > 1:
		k.refuse(s.r, `this is a probability; write at most "100%"`)
	case amount.plain > count && !s.r.failed:
		k.refuse(s.r, tooFewParts(count, parts, count))
	}
	return network.Selection{Count: amount.plain, Chance: amount.share}
}

func (s *slowParts) named(t *topology.Topology) []topology.LinkID {
	names, given := slowLinksKey.lookup(s.r)
	if s.given = s.given || given; len(names) == 0 || s.r.failed {
		return nil
	}
	return searchLinks(s.r, slowLinksKey, t, names, t.Named)
}
