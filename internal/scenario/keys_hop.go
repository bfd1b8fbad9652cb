package scenario

import (
	"errors"
	"fmt"

	"simrun/internal/table"
	"simrun/sim"
	"simrun/topology/network/hop"
)

const (
	whenHop      = `with model = "hop"`
	curveExample = `[["0B", "50ns"], ["32KiB", "3us"]]`
)

var hopCurves = func() valueType[hop.Curve] {
	points := listsOf(valueType[hop.Point]{
		lists: 1,
		parse: func(v value) (hop.Point, error) {
			if len(v.items) != 2 {
				return hop.Point{}, fmt.Errorf("%.60s is not a size and a time; write a curve like %s", v, curveExample)
			}
			size, sizeErr := sizes.parse(v.items[0])
			time, timeErr := times.parse(v.items[1])
			return hop.Point{Size: size, Time: time}, errors.Join(sizeErr, timeErr)
		},
		cell: func(p hop.Point) table.Cell { return table.Label(fmt.Sprintf("%v:%v", p.Size, p.Time)) },
	})
	return valueType[hop.Curve]{
		name: "list of [size, time]", lists: points.lists,
		parse: func(v value) (hop.Curve, error) {
			curve, err := points.parse(v)
			if err != nil {
				return nil, err
			}
			return curve, hop.Curve(curve).Check()
		},
		cell: func(c hop.Curve) table.Cell { return points.cell(c) },
	}
}()

// hopKeys are the costs of one of the two networks.
type hopKeys struct {
	nic, delay, hold *key[hop.Curve]
	share            *key[float64]
	gap              *key[sim.Time]
}

func newHopKeys(side, where, senderShare string) hopKeys {
	prefix := "network." + side + "."
	return hopKeys{
		nic:   newKey(prefix+"nic_curve", hopCurves, "(from the links)", "What the two ends of a message pay together, "+where+".").only(whenHop),
		share: newKey(prefix+"sender_share", chances, senderShare, "The sender's part of `nic_curve`.").only(whenHop + " and " + prefix + "nic_curve"),
		gap:   newKey(prefix+"gap", times, `"0s"`, "Paid by a message that finds its sender's NIC busy, "+where+".").only(whenHop),
		delay: newKey(prefix+"router_delay", hopCurves, "(the links' latencies)", "The time to cross a router, "+where+".").only(whenHop),
		hold:  newKey(prefix+"router_hold", hopCurves, "(`nic_curve`, or from the links)", "How long a message keeps a router's ports, "+where+".").only(whenHop),
	}
}

var (
	hopIntraKeys = newHopKeys("intra", "inside a node", `"50%"`)
	hopInterKeys = newHopKeys("inter", "between nodes", `"75%"`)
)

func (k hopKeys) read(r *reader) hop.Costs {
	costs := hop.Costs{Gap: k.gap.get(r)}
	if costs.NIC, _ = k.nic.lookup(r); costs.NIC != nil {
		costs.SenderShare = k.share.get(r)
	}
	costs.Delay, _ = k.delay.lookup(r)
	costs.Hold, _ = k.hold.lookup(r)
	return costs
}

func init() {
	models.add("hop", func(r *reader, _ *Point) Network {
		costs := hop.Params{Intra: hopIntraKeys.read(r), Inter: hopInterKeys.read(r)}
		return Network{Name: "hop", SecondsEach: 800e-9, BytesEach: 500, BytesForLink: 24, Spec: costs}
	})
}
