package catalog

import (
	"fmt"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

var (
	failedLinksKey = newKey("noise.failed_links", config.ListsOf(config.Texts), "(none)", "The links that carry nothing, named as in `slow_links`. Routes go round them.")
	failAtKey      = newKey("noise.fail_at", config.Times, "(before the run)", "When they fail, from the start of each set. It makes the timing `single`.").
			Only("with noise.failed_links")
	recoverAtKey = newKey("noise.recover_at", config.Times, "(never)", "When they work again. It makes the timing `single`.").Only("with noise.failed_links")
	rerouteKey   = newKey("noise.reroute_delay", config.Times, `"1ms"`, "How long after the failure messages take other routes. Until then, those on a failed link wait.").
			Only("with noise.fail_at")
)

// hasOutage reports whether links fail or recover during the run.
func hasOutage(r *Reader) bool { return failAtKey.IsSet(r) || recoverAtKey.IsSet(r) }

// readFaults fails links for a point, which has the ranks of some jobs.
func readFaults(r *Reader, p *experiment.Point, jobs []*experiment.Point) {
	names, given := failedLinksKey.Lookup(r)
	outage := network.Outage{Until: sim.Forever}
	if given && hasOutage(r) {
		outage = readOutage(r, p)
	}
	if len(names) == 0 || r.Failed() {
		return
	}
	outage.Faults = searchLinks(r, failedLinksKey, p.Topology, names, p.Topology.Fail)
	if outage.Faults == nil {
		return
	}
	for _, job := range jobs {
		if outage.Until != sim.Forever { // messages can wait for the links
			break
		}
		if broken := survivor(r, job.Topology, outage.Faults); !hasOutage(r) {
			job.Topology = broken
		}
	}
	if hasOutage(r) {
		p.Noise.Outage = outage
	} else if jobs[0] != p {
		p.Topology = p.Topology.With(outage.Faults)
	}
}

func readOutage(r *Reader, p *experiment.Point) network.Outage {
	o := network.Outage{Until: sim.Forever}
	from, fails := failAtKey.Lookup(r)
	if fails {
		o.From, o.Reroute = from, rerouteKey.Get(r)
	}
	if until, recovers := recoverAtKey.Lookup(r); recovers {
		o.Until = until
	}
	if o.Until <= o.From {
		recoverAtKey.Refuse(r, fmt.Sprintf("the links fail at %v; write a later time", o.From))
	}
	if !p.Network.SharesLinks {
		modelKey.Refuse(r, `links fail or recover during a run only under "flow"; write that, or leave out noise.fail_at and noise.recover_at`)
	}
	return o
}

// survivor returns a job's machine with its faults, and refuses those that cut the job in two.
// Packed points of one size share the search and the machine.
func survivor(r *Reader, t *topology.Topology, f *topology.Faults) *topology.Topology {
	search := func() (*topology.Topology, error) { return t.With(f), t.Survives(f) }
	if t.Packed() {
		broken, _ := config.Remember(r, failedLinksKey.KeyInfo, fmt.Sprintf("%p %d", f, t.Ranks()), search)
		return broken
	}
	broken, err := search()
	if err != nil {
		failedLinksKey.Refuse(r, err.Error())
	}
	return broken
}
