package catalog

import (
	"io"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/patterns/goal"
	"simrun/sim"
)

const whenGoal = `with kind = "goal"`

var (
	goalFileKey = builtIn(config.NewPathKey("pattern.file", "A schedule in GOAL, LogGOPSim's text format. It gives the ranks.")).Only(whenGoal)
	goalUnitKey = newKey("pattern.time_unit", timeUnits, `"1ns"`, "The unit of the schedule's `calc` values.").Only(whenGoal)
	timeUnits   = config.Times.Where(func(t sim.Time) bool { return t > 0 }, `write a time above zero, such as "1ns"`)
)

func readGoal(r *Reader, p *experiment.Point) experiment.Workload {
	w := experiment.Workload{Name: "goal"}
	unit := goalUnitKey.Get(r)
	if !goalFileKey.IsSet(r) {
		goalFileKey.Refuse(r, `kind = "goal" needs a schedule; write file = "NAME.goal"`)
		return w
	}
	path := goalFileKey.Get(r)
	schedule, ok := config.Remember(r, goalFileKey.KeyInfo, path+" "+unit.String(), func() (s *goal.Schedule, err error) {
		err = r.Checksums.ReadFile(path, func(text io.Reader) (err error) {
			s, err = goal.Read(text, unit)
			return err
		})
		return s, err
	})
	if !ok {
		return w
	}
	setSize(r, p, goalFileKey.KeyInfo, schedule.Ranks())
	w.Messages, w.InFlight = float64(schedule.Messages()), float64(schedule.Ranks())
	w.Seconds, w.Bytes = 100e-9*float64(schedule.Operations()), 32*float64(schedule.Operations())
	w.Start = func(sim.Seed) (experiment.Instance, error) {
		return experiment.Instance{Machine: schedule.Machine()}, nil
	}
	return w
}
