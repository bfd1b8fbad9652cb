package catalog

import (
	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/topology/network"
	"simrun/topology/network/flow"
)

var (
	modelKey = newKey("network.model", config.Names("flow", "hop", "loggops"), `"flow"`, "How long messages take.")
	exactKey = newKey("network.exact", config.Flags, "false", "Whether to rule out the [shortcuts](performance.md#shortcuts) that are not exact. The column `shortcuts` names those that a row took.")

	models = map[string]struct {
		read     func(r *Reader) network.Described
		crowding func(*experiment.Point) float64
	}{
		"flow":    {func(*Reader) network.Described { return flow.Spec{} }, flowCrowding},
		"hop":     {read: readHop},
		"loggops": {read: readLogGOPS},
	}
)

func readNetwork(r *Reader) experiment.Network {
	name := modelKey.Get(r)
	spec := models[name].read(r)
	return experiment.Network{Name: name, Spec: spec, Physics: spec.Physics(), Exact: exactKey.Get(r), Crowding: models[name].crowding}
}
