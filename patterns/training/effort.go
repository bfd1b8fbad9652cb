package training

import "simrun/topology"

// An Effort estimates what a step costs to simulate.
type Effort struct {
	// Rehearsals is the seconds of simulating each distinct collective once.
	Rehearsals float64
	// Calls counts those that all ranks make. Messages is how many they send, and Remote how
	// many of those are in calls that need NICs.
	Calls, Messages, Remote float64
	// Passes counts the forward and backward passes of each of the Replicas.
	Passes, Replicas float64
}

// MaySendAll reports whether the step is so small that its messages are sent if they might interfere.
func (e Effort) MaySendAll() bool { return e.Messages <= maxSent }

// Effort takes each collective's first group for all.
func (s *Simulator) Effort(step *Step, t *topology.Topology) Effort {
	const secondsForMessage = 400e-9
	_, replicas := step.grid.replicas()
	e := Effort{Passes: float64(2 * step.microBatches * len(step.chunks)), Replicas: float64(replicas)}
	guess, messages := s.guesser(t), map[collective]float64{}
	step.tally(func(c collective, times float64) {
		shape := guess.on(&step.grid, c.over).shape
		if _, known := messages[c]; !known {
			plan, _ := s.library(c, shape.Ranks).Plan(t, shape) // simulating reports a failure
			traffic, groups := plan.Traffic(), 1.0
			if shape.Domains > 1 && t.Blocking() {
				groups = float64(step.Ranks / shape.Ranks)
			}
			messages[c] = traffic.Messages / float64(shape.Ranks)
			e.Rehearsals += groups * (traffic.Seconds + secondsForMessage*traffic.Messages)
		}
		calls := times * float64(step.grid.places)
		e.Calls, e.Messages = e.Calls+calls, e.Messages+calls*messages[c]
		if shape.Domains > 1 {
			e.Remote += calls * messages[c]
		}
	})
	return e
}
