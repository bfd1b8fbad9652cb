package catalog_test

import "testing"

// sequenceOf runs steps on two nodes of two GPUs, whose links carry 50 MB in 1 ms.
func sequenceOf(steps string) string {
	return "sweep.ranks = [4]\ncluster.gpus_per_node = 2\npattern.kind = 'sequence'\npattern.step = [" + steps + "]\n"
}

func TestInnerStepsTakeTheGroupOfTheOuterStep(t *testing.T) {
	const allreduce = "{ kind = 'allreduce', size = '50MB' }" // a tree: 1 ms up and 1 ms down for each level
	for steps, want := range map[string]float64{
		"{ step = [" + allreduce + "] }":                                                       4e-3,
		"{ group = 'node', step = [" + allreduce + "] }":                                       2e-3,
		"{ group = 'node', only = [-1], repeat = 3, step = [{ step = [" + allreduce + "] }] }": 6e-3,
		"{ group = 'node', step = [{ kind = 'allreduce', size = '50MB', group = 'all' }] }":    4e-3,
	} {
		reportedTimes(t, []float64{want}, sequenceOf(steps))
		stored := parsed(t, "cluster.preset = 'ideal'\n"+sequenceOf(steps)).Resolved(".")
		if got := reportedSample(t, parsed(t, stored).Points[0]).Seconds; !within(got, want, 1e-7) {
			t.Errorf("%s: the stored scenario takes %g s, want %g", steps, got, want)
		}
	}
}

func TestOnlyPicksGroupsThatExist(t *testing.T) {
	reportedTimes(t, []float64{2e-3}, sequenceOf(`{ group = { size = 1 }, only = [3] }, { group = 'node', only = [-1] }, { group = 'node', only = [-2] }`))
	refused(t, sequenceOf("{ only = [3] }"), nil, "pattern.step.1.only", "group = { size = 1 }")
	for _, only := range []string{"[0, 2]", "[-3]"} {
		refused(t, sequenceOf("{ group = 'node', only = "+only+" }"), nil, "pattern.step.1.only", "from -2 to 1")
	}
}
