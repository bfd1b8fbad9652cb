package scenario

import (
	"fmt"

	"simrun/patterns/phases"
	"simrun/patterns/reduction"
	"simrun/patterns/workload"
	"simrun/sim"
)

const whenReduction = `with kind = "reduction"`

var (
	reductionAtoms = integers(1, reduction.MaxAtoms)

	reductionCountsKey = newKey("pattern.atom_counts", listsOf(reductionAtoms), "(generated)", "The atoms of each system.").
				only(whenReduction).displaces("pattern.systems", "pattern.atoms", "pattern.size_spread")
	reductionSystemsKey = newKey("pattern.systems", integers(1, reduction.MaxSystems), "1000", "How many systems to generate.").
				only(whenReduction).displaces("pattern.atom_counts")
	reductionMeanKey = newKey("pattern.atoms", reductionAtoms, "2000", "The mean number of atoms in a generated system.").
				only(whenReduction).displaces("pattern.atom_counts")
	reductionTasksKey = newKey("pattern.tasks_per_atom", integers(1, reduction.MaxTasksPerAtom), "3", "The values that each atom has.").only(whenReduction)
	reductionSplitKey = newKey("pattern.split_above", reductionAtoms, "(4096 for each SM)",
		"A system of more atoms than this, or than a GPU's memory holds, is split if it also passes a GPU's fair share.").only(whenReduction)
)

func init() { kinds.add("reduction", readReduction) }

func readReduction(r *reader, p *Point) Workload {
	readSize(r, p)
	tasks := reductionTasksKey.get(r)
	splitAbove, _ := reductionSplitKey.lookup(r)
	systems, total, sizeKey, counts := readSystems(r, p)
	workloadMustFit(r, p, sizeKey, total*reduction.StateBytes*float64(tasks))
	w := Workload{Name: fmt.Sprintf("reduction (%d systems)", systems), Seconds: 2e-6 * float64(systems), Bytes: 100 * float64(systems)}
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
func readSystems(r *reader, p *Point) (systems int, total float64, from *keyInfo, counts func() []int) {
	if reductionCountsKey.isSet(r) {
		listed := reductionCountsKey.get(r)
		if len(listed) == 0 {
			reductionCountsKey.refuse(r, "there are no systems; list the atoms of each, such as [600, 100]")
		}
		for _, atoms := range listed {
			total += float64(atoms)
		}
		return len(listed), total, reductionCountsKey.keyInfo, func() []int { return listed }
	}
	systems = reductionSystemsKey.get(r)
	mean, spread := reductionMeanKey.get(r), workloadSpreadKey.getOr(r, 1)
	return systems, float64(systems) * float64(mean), reductionMeanKey.keyInfo, func() []int {
		generated := make([]int, systems)
		for i, scale := range workload.Sizes(sim.NewSeed(p.Seed, 0), systems, spread) {
			generated[i] = workloadScaled(mean, scale)
		}
		return generated
	}
}
