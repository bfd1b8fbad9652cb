package catalog

import (
	"errors"
	"fmt"

	"simrun/internal/config"
	"simrun/internal/table"
	"simrun/sim"
	"simrun/topology/network"
	"simrun/topology/network/hop"
)

const (
	whenHop      = `with model = "hop"`
	curveExample = `[["0B", "50ns"], ["32KiB", "3us"]]`
)

var hopCurves = func() config.Type[hop.Curve] {
	points := config.ListsOf(config.Type[hop.Point]{
		Lists: 1,
		Parse: func(v config.Value) (hop.Point, error) {
			if len(v.Items) != 2 {
				return hop.Point{}, fmt.Errorf("%.60s is not a size and a time; write a curve like %s", v, curveExample)
			}
			size, sizeErr := config.Sizes.Parse(v.Items[0])
			time, timeErr := config.Times.Parse(v.Items[1])
			return hop.Point{Size: size, Time: time}, errors.Join(sizeErr, timeErr)
		},
		Cell: func(p hop.Point) table.Cell { return table.Label(fmt.Sprintf("%v:%v", p.Size, p.Time)) },
	})
	return config.Type[hop.Curve]{
		Name: "list of [size, time]", Lists: points.Lists,
		Parse: func(v config.Value) (hop.Curve, error) {
			curve, err := points.Parse(v)
			if err != nil {
				return nil, err
			}
			return curve, hop.Curve(curve).Check()
		},
		Cell: func(c hop.Curve) table.Cell { return points.Cell(c) },
	}
}()

// hopKeys are the costs of one of the two networks.
type hopKeys struct {
	nic, delay, hold *config.Key[hop.Curve]
	share            *config.Key[float64]
	gap              *config.Key[sim.Time]
}

func newHopKeys(side, where, senderShare string) hopKeys {
	prefix := "network." + side + "."
	return hopKeys{
		nic:   newKey(prefix+"nic_curve", hopCurves, "(from the links)", "What the two ends of a message pay together, "+where+".").Only(whenHop),
		share: newKey(prefix+"sender_share", chances, senderShare, "The sender's part of `nic_curve`.").Only(whenHop + " and " + prefix + "nic_curve"),
		gap:   newKey(prefix+"gap", config.Times, `"0s"`, "Paid by a message that finds its sender's NIC busy, "+where+".").Only(whenHop),
		delay: newKey(prefix+"router_delay", hopCurves, "(the links' latencies)", "The time to cross a router, "+where+".").Only(whenHop),
		hold:  newKey(prefix+"router_hold", hopCurves, "(`nic_curve`, or from the links)", "How long a message keeps a router's ports, "+where+".").Only(whenHop),
	}
}

var (
	hopIntraKeys = newHopKeys("intra", "inside a node", `"50%"`)
	hopInterKeys = newHopKeys("inter", "between nodes", `"75%"`)
)

func (k hopKeys) read(r *Reader) hop.Costs {
	costs := hop.Costs{Gap: k.gap.Get(r)}
	costs.NIC, _ = k.nic.Lookup(r)
	if costs.NIC != nil {
		costs.SenderShare = k.share.Get(r)
	}
	costs.Delay, _ = k.delay.Lookup(r)
	costs.Hold, _ = k.hold.Lookup(r)
	return costs
}

func readHop(r *Reader) network.Described {
	return hop.Params{Intra: hopIntraKeys.read(r), Inter: hopInterKeys.read(r)}
}
