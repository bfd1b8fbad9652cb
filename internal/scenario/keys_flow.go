package scenario

import "simrun/topology/network/flow"

func init() {
	models.add("flow", func(*reader, *Point) Network {
		return Network{Name: "flow", SecondsEach: 300e-9, BytesEach: 1100, BytesForLink: 8, Spec: flow.Spec{}}
	})
}
