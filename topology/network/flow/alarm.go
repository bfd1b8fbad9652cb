package flow

import "simrun/sim"

// Queued events cannot be withdrawn, so each free flow and each shared link keeps
// the time of the one that counts: its alarm. An alarm may be early, never late.

const never sim.Time = -1

func (t *traffic) runFree(id int32, f *flow, left float64) {
	f.bottleneck, f.left, f.since = 0, left, t.queue.Now()
	if f.alarm == never {
		t.setFlowAlarm(id, f)
	}
}

func (t *traffic) setFlowAlarm(id int32, f *flow) {
	f.alarm, f.hindered = f.since.Add(duration(f.left, f.peak)), false
	t.queue.Schedule(f.alarm, flowAlarm, id)
}

// flowEnds takes a flowAlarm event, and reports whether the flow is through.
func (t *traffic) flowEnds(id int32) bool {
	f := &t.flows[id]
	if f.alarm != t.queue.Now() {
		return false
	}
	if !f.hindered {
		t.vacate(f)
		return true
	}
	f.alarm = never
	if f.bottleneck == 0 {
		f.left, f.since = t.withdraw(id, f), t.queue.Now()
		t.setFlowAlarm(id, f)
	}
	return false
}

// bottleneckedEnds takes a sharedAlarm event, and returns a bottlenecked flow that is through.
// Call it until it finds none.
func (t *traffic) bottleneckedEnds(at int32) (id int32, found bool) {
	j, now := &t.shared[at], t.queue.Now()
	if j.alarm != now {
		return 0, false
	}
	if len(j.bottlenecked) == 0 || j.nextEnd() > now {
		j.alarm = never
		t.retime(at, j)
		return 0, false
	}
	id, j.advances = j.bottlenecked[0].id, 0
	j.bottlenecked.remove(0, t.places)
	if len(j.bottlenecked) > 0 {
		t.unsettle(at, j)
	}
	t.vacate(&t.flows[id])
	return id, true
}

// withinTime brings forward an alarm past the end of time. Its event would be an
// error, but the rate may yet rise.
func (t *traffic) withinTime(alarm sim.Time) sim.Time {
	if t.queue.Now() < sim.EndOfTime {
		return min(alarm, sim.EndOfTime)
	}
	return alarm
}

func (t *traffic) retime(at int32, j *sharedLink) {
	if !j.retimed && len(j.bottlenecked) > 0 {
		j.retimed, t.retimed = true, append(t.retimed, at)
	}
}

// setSharedAlarms follows a change of levels or bottlenecked flows.
func (t *traffic) setSharedAlarms() {
	const patience = 2
	now := t.queue.Now()
	for _, at := range t.retimed {
		j := &t.shared[at]
		j.retimed = false
		if len(j.bottlenecked) == 0 {
			continue
		}
		end := t.withinTime(max(now, j.nextEnd()))
		if j.alarm != never {
			if j.alarm <= end {
				continue
			}
			// An end that keeps coming nearer would fill the queue with dead events.
			j.advances++
			if j.advances > patience {
				end -= (end - now) / 2
			}
		}
		j.alarm = end
		t.queue.Schedule(end, sharedAlarm, at)
	}
	t.retimed = t.retimed[:0]
}
