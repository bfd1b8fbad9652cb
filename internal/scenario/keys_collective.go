package scenario

import (
	"math/bits"

	"simrun/internal/table"
	"simrun/patterns/collective"
	"simrun/sim"
)

var (
	algorithmKey = newKey("pattern.algorithm", texts, "(the kind's first)", "The algorithm of a collective.").only("to collectives")
	treeTypeKey  = newKey("pattern.tree_type", enum(collective.Deep, collective.Binary), `"deep"`, "The shape of the tree; `deep` is binomial.").
			only(`to allreduce with algorithm = "tree"`)
	sizeKey    = newKey("pattern.size", sizes, "(8 B; 0 for a barrier)", "The size of the operation, as nccl-tests counts it.").displaces("pattern.num_doubles")
	doublesKey = newKey("pattern.num_doubles", integers(0, int(sim.MaxBytes/8)), "(none)", "The size in doubles of 8 bytes.").displaces("pattern.size")
)

func init() {
	kinds.add("allreduce", readAllreduce)
	kinds.add("barrier", readBarrier)
}

func readPayload(r *reader, usual sim.Bytes) sim.Bytes {
	if doublesKey.isSet(r) {
		return 8 * sim.Bytes(doublesKey.get(r))
	}
	return sizeKey.getOr(r, usual)
}

func readAllreduce(r *reader, p *Point) Workload {
	readSize(r, p)
	n, size := float64(p.Ranks), readPayload(r, 8)
	w := Workload{Repeatable: true, Size: size, Messages: 2 * (n - 1), InFlight: 1.5 * n}
	if pick(r, algorithmKey, "tree", "ring") == "ring" {
		w.Name, w.Start, w.Messages = "allreduce (ring)", stateless(collective.RingAllreduce(size)), n*w.Messages
	} else {
		tree := treeTypeKey.get(r)
		w.Name, w.Start = "allreduce ("+tree.String()+" tree)", stateless(collective.TreeAllreduce(tree, size))
	}
	w.Derive = func(seconds float64) []table.Field {
		fields := []table.Field{{Name: "algbw_GBps"}, {Name: "busbw_GBps"}}
		if seconds > 0 {
			rate := float64(size) / seconds / 1e9
			fields[0].Cell, fields[1].Cell = table.Number.Of(rate), table.Number.Of(rate*2*(n-1)/n)
		}
		return fields
	}
	return w
}

func readBarrier(r *reader, p *Point) Workload {
	readSize(r, p)
	n := float64(p.Ranks)
	w := Workload{Name: "barrier (tree)", Repeatable: true, Messages: 2 * (n - 1), InFlight: 1.5 * n, Start: stateless(collective.TreeBarrier())}
	if pick(r, algorithmKey, "tree", "dissemination") == "dissemination" {
		w.Size = readPayload(r, 0)
		w.Name, w.Start = "barrier (dissemination)", stateless(collective.DisseminationBarrier(w.Size))
		w.Messages = n * float64(bits.Len(uint(p.Ranks-1)))
	}
	return w
}
