package scenario

var models = newVariants[Network]("network.model", "flow", "How long messages take.")

func readNetwork(r *reader, p *Point) Network { return models.read(r, p) }
