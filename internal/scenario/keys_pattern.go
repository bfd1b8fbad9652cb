package scenario

// A kind's reader calls readSize if it needs the ranks, or setSize if it gives them.
var kinds = newVariants[Workload]("pattern.kind", "allreduce", "What the ranks do.")

func readWorkload(r *reader, p *Point) Workload { return kinds.read(r, p) }
