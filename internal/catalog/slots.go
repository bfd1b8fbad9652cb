package catalog

import (
	"fmt"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/lb"
	"simrun/patterns/phases"
)

var (
	slotsKey = newKey("balancer.slots", config.Integers(1, lb.MaxSlots).Or("none", 0), `"none"`,
		"How many objects each GPU holds. Spare slots get replicas, which share their object's load and traffic evenly. Without it, `eplb` takes the fewest that suffice.").
		Only(whenPhases + ` and the strategy "descent" or "eplb"`)
	expertGroupsKey = newKey("balancer.groups", config.Integers(1, maxObjects), "1",
		"How many equal runs the objects make. `eplb` keeps each run inside a node if the nodes divide their number, and is global otherwise.").
		Only(`with strategy = "eplb"`)
)

// readSlots reads the keys of replicas, for a loop of a given number of objects.
func readSlots(r *Reader, p *experiment.Point, b *phases.Balancer, objects int) {
	if !b.Strategy.Replicates() {
		return
	}
	b.Slots = slotsKey.Get(r)
	if b.Strategy == lb.EPLB {
		b.Groups = expertGroupsKey.Get(r)
		if b.Groups > 0 && objects%b.Groups != 0 {
			expertGroupsKey.Refuse(r, fmt.Sprintf("%d objects do not make %d equal groups; write a number that divides them", objects, b.Groups))
		}
	}
	if b.Slots == 0 || r.Failed() {
		return
	}
	if err := lb.CheckSlots(objects, p.Ranks, b.Slots); err != nil {
		slotsKey.Refuse(r, err.Error())
	}
	if b.GroupNodes > 0 || maxMigrationsKey.IsSet(r) && b.Strategy.Limited() {
		slotsKey.Refuse(r, `replicas are placed centrally and with no limit on migrations; leave out balancer.mode and balancer.max_migrations`)
	}
}
