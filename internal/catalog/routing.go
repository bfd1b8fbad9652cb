package catalog

import (
	"fmt"
	"slices"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/loadfile"
	"simrun/patterns/training"
	"simrun/patterns/training/model"
	"simrun/sim"
)

const whenRoutingFile = "with training.routing_file"

var (
	routingSkewKey = newKey("training.routing_skew", config.Numbers(0, 10), "0", "The k-th busiest expert of a layer gets tokens in proportion to 1/k to this power; 0 is even routing.").
			Only(whenExperts).Displaces("training.routing_file")
	routingFileKey = builtIn(config.NewPathKey("training.routing_file", "A [file of loads](balancing.md), with an object for each expert and a phase for each layer.")).
			Only(whenExperts).Displaces("training.routing_skew")
	routingColumnsKey = newKey("training.routing_columns", config.Texts, "(none)", "Like `objects.columns`: `\"object=expert,phase=layer,gpu_load=tokens\"`.").Only(whenRoutingFile)
	routingWhereKey   = newKey("training.routing_where", config.Texts, "(none)", "Like `objects.where`.").Only(whenRoutingFile)
)

// readRouting returns nil if it is even.
func readRouting(r *Reader, p *experiment.Point, m *model.Model) [][]float64 {
	path, given := routingFileKey.Lookup(r)
	if !given {
		if skew := routingSkewKey.Get(r); skew > 0 {
			return training.ZipfRouting(m.Layers, m.Experts, skew, sim.NewSeed(p.Seed, 0).For("routing"))
		}
		return nil
	}
	o := loadfile.Options{Unit: 1, Columns: routingColumnsKey.Get(r), Where: routingWhereKey.Get(r)}
	if r.Failed() { // the model may be a stand-in
		return nil
	}
	routing, _ := config.Remember(r, routingFileKey.KeyInfo, fmt.Sprintf("%q %#v %d", path, o, m.Experts), func() ([][]float64, error) {
		rec, err := loadfile.Read([]string{path}, o, r.Checksums.ReadFile)
		if err != nil {
			return nil, err
		}
		for _, note := range rec.Notes {
			r.Note("%s", note)
		}
		return routingOf(rec, path, m.Experts)
	})
	return routing
}

func routingOf(rec *loadfile.Recording, path string, experts int) (routing [][]float64, err error) {
	for _, phase := range rec.Phases[:min(len(rec.Phases), model.MaxLayers)] {
		if len(phase.Objects) != experts {
			return nil, fmt.Errorf("%s has the loads of %d objects, and the model has %d experts; make them agree", path, len(phase.Objects), experts)
		}
		loads := make([]float64, experts)
		for i, o := range phase.Objects {
			loads[i] = o.GPULoad
		}
		if slices.Max(loads) == 0 {
			return nil, fmt.Errorf("in %s no expert has a load in the phase %.40q; give them their tokens as gpu_load", path, phase.Name)
		}
		routing = append(routing, training.Shares(loads))
	}
	return routing, nil
}
