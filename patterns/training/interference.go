package training

import "slices"

// interference estimates the share of the step by which rehearsals may be wrong, since each has
// its links to itself. counts says how often all ranks make each call.
func (t *scope) interference(counts map[collective]float64) float64 {
	step := float64(max(t.estimate(t.job.timer(t.price(0, 0))), 1))
	// These hold the share of the step for which each kind of call loads a GPU's links.
	var nics, inside [Causes]float64
	var staggered, uneven float64
	for _, c := range t.calls {
		calls, slowest := counts[c]/float64(t.Ranks), slices.Max(t.prices[c])
		share := calls * float64(slowest) / step
		// Ranks that are through early could go on, where a rehearsed call holds them.
		uneven += calls * float64(slowest-min(slices.Min(t.prices[c]), t.typical(c).earliest)) / step
		tiling := t.tiling(&t.grid, c.over)
		inside[c.over.cause()] += float64(share * tiling.inside)
		if tiling.remote {
			nics[c.over.cause()] += share
			uneven += share / 3 // even calls that end together on idle links drift apart in a row
		}
		if tiling.mixesStages { // they are rehearsed at once, but do not come at once
			staggered += share
		}
	}
	// Two kinds meet more often than by chance, since both follow the passes.
	const bunching = 8
	return staggered/2 + uneven/10 + float64(bunching*(t.meeting(&nics)+t.meeting(&inside)))
}

// meeting returns the chance that calls of two kinds are under way at once.
func (t *scope) meeting(shares *[Causes]float64) (chance float64) {
	inBackground := [Causes]bool{
		ExpertComm: t.Overlap.EP, PipelineComm: true,
		DataComm: t.Overlap.DP > OverlapNone || t.layout[ZeroStage] == 3 || t.grid.stages > 1,
	}
	for a := range Causes {
		for b := range a {
			if inBackground[a] || inBackground[b] {
				chance += float64(shares[a] * shares[b])
			}
		}
	}
	return chance
}
