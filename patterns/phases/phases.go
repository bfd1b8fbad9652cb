// Package phases simulates objects that work in phases, with a load balancer
// between the phases whose every part takes simulated time.
//
// In a phase the ranks exchange their objects' traffic, each GPU and its PEs work
// side by side, and a collective ends it. A balancing step gathers the loads on
// rank 0, decides, sends the decision out and moves the objects.
package phases

import (
	"simrun/lb"
	"simrun/patterns"
	"simrun/sim"
	"simrun/topology"
)

// Config describes a run.
type Config struct {
	Topology *topology.Topology
	// Problem has one GPU for each rank, and the objects where they start. Loads
	// are in seconds. The run takes it over, and gives the GPUs their nodes and,
	// where they have none, their memory.
	Problem *lb.Problem
	Phases  int
	// Loads, if set, is called for each phase in turn and sets the objects' loads.
	// Otherwise the balancer knows that they never change.
	Loads func(phase int, objects []lb.Object)
	// Work, if set, stands in for the sum of the GPU loads.
	Work    Work
	Traffic Traffic
	// End ends each phase, and no rank may leave it before all have entered. Nil is
	// an allreduce of 8 bytes.
	End      patterns.Machine
	Balancer Balancer
}

// A Balancer says how and when objects move.
type Balancer struct {
	Strategy lb.Strategy
	// Period counts the phases between balancing steps. With 0, a step comes when
	// the time lost to imbalance has grown to its cost.
	Period int
	// WarmUp counts the first phases, after which the automatic period never balances.
	WarmUp        int
	MaxMigrations lb.Limit
	// NoForecast makes Descent act on the last phase's loads, as the other strategies do.
	NoForecast bool
	// Overlap lets the next phase begin while objects are on their way. Each is
	// worked on once it has arrived.
	Overlap bool
	// A decision takes Time, and TimePerObject for each object that it is about.
	Time, TimePerObject sim.Time
	// Slots and Groups are those of lb.Options.
	Slots, Groups int
	// GroupNodes, if not 0, makes a hierarchy: each so many nodes balance among themselves,
	// and rank 0 then places only what they have too much.
	GroupNodes int
}

// A Record is what a run measured.
type Record struct {
	Phases []Phase
	// Before and After hold each GPU's load, or its busiest PE's if that is
	// larger, in the first phase and in the last.
	Before, After []float64
	// Unbalanced is what After would be had nothing moved.
	Unbalanced []float64
}

// A Phase is one phase and the balancing step after it, if any. Time and Balance
// add up, over the phases, to the time of the run.
type Phase struct {
	// Balance includes what overlapped moves held up the next phase.
	Time, Balance sim.Time
	Imbalance     float64
	Balanced      bool
	Migrations    int
	Bytes         int64
}

// A Placement deals objects out to the PEs of a machine.
type Placement uint8

const (
	// Block gives each PE a run of neighbours.
	Block Placement = iota
	// Cyclic gives each object to the next GPU, and there to the next PE.
	Cyclic
)

func (p Placement) String() string { return [...]string{"block", "cyclic"}[p] }

// Place returns the problem of these objects, which it takes over, on a job's GPUs.
func (p Placement) Place(t *topology.Topology, objects []lb.Object) *lb.Problem {
	return p.PlaceOn(t.Ranks(), max(t.Cluster.PEsPerGPU, 1), objects)
}

// PlaceOn is Place on so many GPUs with so many PEs each.
func (p Placement) PlaceOn(gpus, each int, objects []lb.Object) *lb.Problem {
	problem := lb.Machine(gpus, each)
	problem.Objects = objects
	for i := range objects {
		if p == Block {
			objects[i].PE = int32(i * gpus * each / len(objects))
		} else {
			objects[i].PE = int32(i%gpus*each + i/gpus%each)
		}
	}
	return problem
}
