package catalog

import (
	"fmt"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/patterns/phases"
	"simrun/patterns/reduction"
	"simrun/patterns/workload"
	"simrun/sim"
)

const whenReduction = `with kind = "reduction"`

var (
	reductionAtoms = config.Integers(1, reduction.MaxAtoms)

	reductionCountsKey = newKey("pattern.atom_counts", config.ListsOf(reductionAtoms), "(generated)", "The atoms of each system.").
				Only(whenReduction).Displaces("pattern.systems", "pattern.atoms", "pattern.size_spread")
	reductionSystemsKey = newKey("pattern.systems", config.Integers(1, reduction.MaxSystems), "1000", "How many systems to generate.").
				Only(whenReduction).Displaces("pattern.atom_counts")
	reductionMeanKey = newKey("pattern.atoms", reductionAtoms, "2000", "The mean number of atoms in a generated system.").
				Only(whenReduction).Displaces("pattern.atom_counts")
	reductionTasksKey = newKey("pattern.tasks_per_atom", config.Integers(1, reduction.MaxTasksPerAtom), "3", "The values that each atom has.").Only(whenReduction)
	reductionSplitKey = newKey("pattern.split_above", reductionAtoms, "(4096 for each SM)",
		"A system of more atoms than this, or than a GPU's memory holds, is split if it also passes a GPU's fair share.").Only(whenReduction)
)

func readReduction(r *Reader, p *experiment.Point) experiment.Workload {
	tasks := reductionTasksKey.Get(r)
	splitAbove, _ := reductionSplitKey.Lookup(r)
	systems, total, sizeKey, counts := readSystems(r, p)
	workloadMustFit(r, p, sizeKey, total*reduction.StateBytes*float64(tasks))
	w := experiment.Workload{Name: fmt.Sprintf("reduction (%d systems)", systems), Seconds: 0.4e-6 * float64(systems), Bytes: 100 * float64(systems)}
	if systems == 1 {
		w.Name = "reduction (1 system)"
	}
	readWorkloadBatch(r, p, &w, systems, workloadMetrics, func(placement phases.Placement) (*workload.Batch, error) {
		return reduction.Problem{Atoms: counts(), TasksPerAtom: tasks, SplitAbove: splitAbove}.Batch(p.Topology, placement)
	})
	return w
}

// readSystems returns the number of systems, their atoms in all, the key that gave
// those, and a function that lists them.
func readSystems(r *Reader, p *experiment.Point) (systems int, total float64, from *config.KeyInfo, counts func() []int) {
	if reductionCountsKey.IsSet(r) {
		listed := reductionCountsKey.Get(r)
		if len(listed) == 0 {
			reductionCountsKey.Refuse(r, "there are no systems; list the atoms of each, such as [600, 100]")
		}
		for _, atoms := range listed {
			total += float64(atoms)
		}
		return len(listed), total, reductionCountsKey.KeyInfo, func() []int { return listed }
	}
	systems = reductionSystemsKey.Get(r)
	mean, spread := reductionMeanKey.Get(r), workloadSpreadKey.GetOr(r, 1)
	return systems, float64(systems) * float64(mean), reductionMeanKey.KeyInfo, func() []int {
		generated := make([]int, systems)
		for i, scale := range workload.Sizes(sim.NewSeed(p.Seed, 0), systems, spread) {
			generated[i] = workloadScaled(mean, scale)
		}
		return generated
	}
}
