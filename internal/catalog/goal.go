package catalog

import (
	"context"
	"io"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/patterns/goal"
	"simrun/sim"
)

const whenGoal = `with kind = "goal"`

var (
	goalUnitKey = newKey("pattern.time_unit", timeUnits, `"1ns"`, "The unit of the schedule's `calc` values.").Only(whenGoal)
	timeUnits   = config.Times.Where(func(t sim.Time) bool { return t > 0 }, `write a time above zero, such as "1ns"`)
)

func readGoal(r *Reader, p *experiment.Point) experiment.Workload {
	w := experiment.Workload{Name: "goal"}
	unit := goalUnitKey.Get(r)
	if !fileKey.IsSet(r) {
		fileKey.Refuse(r, `kind = "goal" needs a schedule; write file = "NAME.goal"`)
	}
	files := readFiles(r, func(path string) (*goal.Schedule, int, bool) {
		s, ok := config.Remember(r, fileKey.KeyInfo, path+" "+unit.String(), func() (s *goal.Schedule, err error) {
			err = r.Checksums.ReadFile(path, func(text io.Reader) (err error) {
				s, err = goal.Read(text, unit)
				return err
			})
			return s, err
		})
		if !ok {
			return nil, 0, false
		}
		return s, s.Ranks(), true
	})
	if len(files) == 0 {
		return w
	}
	schedule := sizeFrom(r, p, files)
	w.Messages, w.InFlight = float64(schedule.Messages()), float64(schedule.Ranks())
	w.Seconds, w.Bytes = 100e-9*float64(schedule.Operations()), 32*float64(schedule.Operations())
	w.Start = func(context.Context, sim.Seed) (experiment.Instance, error) {
		return experiment.Instance{Machine: schedule.Machine()}, nil
	}
	return w
}
