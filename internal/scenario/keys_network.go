package scenario

var (
	models   = newVariants[Network]("network.model", "flow", "How long messages take.")
	exactKey = newKey("network.exact", flags, "false", "Whether to simulate every message. Otherwise NCCL's long pipelines send most chunks as one; see [nccl](nccl.md).")
)

func readNetwork(r *reader, p *Point) Network {
	n := models.read(r, p)
	n.Exact = exactKey.get(r)
	return n
}
