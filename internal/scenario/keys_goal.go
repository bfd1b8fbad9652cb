package scenario

import (
	"io"

	"simrun/patterns/goal"
	"simrun/sim"
)

const whenGoal = `with kind = "goal"`

var (
	goalFileKey = pathKey("pattern.file", "A schedule in GOAL, LogGOPSim's text format. It gives the ranks.").only(whenGoal)
	goalUnitKey = newKey("pattern.time_unit", timeUnits, `"1ns"`, "The unit of the schedule's `calc` values.").only(whenGoal)
	timeUnits   = times.where(func(t sim.Time) bool { return t > 0 }, `write a time above zero, such as "1ns"`)
)

func init() { kinds.add("goal", readGoal) }

func readGoal(r *reader, p *Point) Workload {
	w := Workload{Name: "goal"}
	unit := goalUnitKey.get(r)
	if !goalFileKey.isSet(r) {
		goalFileKey.refuse(r, `kind = "goal" needs a schedule; write file = "NAME.goal"`)
		return w
	}
	schedule, ok := load(r, goalFileKey, unit.String(), func(path string) (s *goal.Schedule, err error) {
		err = r.inputs.readFile(path, func(text io.Reader) (err error) {
			s, err = goal.Read(text, unit)
			return err
		})
		return s, err
	})
	if !ok {
		return w
	}
	setSize(r, p, goalFileKey.name, schedule.Ranks())
	w.Messages, w.InFlight = float64(schedule.Messages()), float64(schedule.Ranks())
	w.Seconds, w.Bytes = 150e-9*float64(schedule.Operations()), 32*float64(schedule.Operations())
	w.Start = func(sim.Seed) (Instance, error) { return Instance{Machine: schedule.Machine()}, nil }
	return w
}
