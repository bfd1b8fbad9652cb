package main

import (
	"fmt"
	"strconv"
)

// underContention times the flow model where nothing is symmetric, and at scale.
func underContention(b *bench) error {
	const (
		jitter       = "noise.message_jitter=100ns"
		hierarchical = `
sweep = { num_sets = 1, timing = "single" }
cluster.preset = "dgx-h100"
pattern = { kind = "allreduce", algorithm = "hierarchical", size = "1GiB" }
`
	)
	type work struct {
		name      string
		ranks     int
		scenario  string
		overrides []string
	}
	var works []work
	hashed := func(name, algorithm, overhead string, sizes ...int) {
		for _, ranks := range sizes {
			overrides := []string{"cluster.fabric.routing=ecmp", "cluster.nic.overhead=" + overhead, jitter}
			works = append(works, work{name, ranks, alltoallScenario(algorithm, ranks, pairBytes), overrides})
		}
	}
	hashed("pairwise, ecmp, jitter", "pairwise", "0s", 1024)
	hashed("direct, ecmp, jitter", "direct", "0s", 256, 512, 1024, 2048)
	// With an overhead, each message begins and ends at a time of its own.
	hashed("direct, ecmp, jitter, 200 ns overhead", "direct", "200ns", 256, 512, 1024)
	works = append(works,
		work{"hierarchical, dgx-h100", 131072, hierarchical, nil},
		work{"hierarchical, dgx-h100, jitter", 131072, hierarchical, []string{jitter}},
	)
	b.simulations("work", "ranks", "messages", "CPU s", "MiB", "us a message")
	for _, w := range works {
		if !b.wants(fmt.Sprint(w.name, " ", w.ranks)) {
			continue
		}
		s, err := b.simulate(w.scenario, append(w.overrides, fmt.Sprint("sweep.ranks=", w.ranks))...)
		if err != nil {
			return err
		}
		messages := s.row["messages"]
		b.row(w.name, strconv.Itoa(w.ranks), figure(messages), figure(s.cpu), figure(s.mib), figure(1e6*s.cpu/messages))
	}
	return nil
}
