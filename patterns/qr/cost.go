package qr

import (
	"cmp"
	"errors"
	"slices"

	"simrun/patterns/workload"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/gpu"
)

// Efficiency is the share of a GPU's peak that each kind of flop reaches.
type Efficiency struct{ Apply, Factorize float64 }

// Published returns the saturated rates that GPUQREngine's authors measured on a
// Tesla C2070: 183.3 and 23.62 of 515 Gflop/s.
func Published() Efficiency { return Efficiency{Apply: 0.356, Factorize: 0.046} }

func (e Efficiency) check() error {
	if !(e.Apply > 0 && e.Factorize > 0) {
		return errors.New("an efficiency is above zero")
	}
	return nil
}

func (e Efficiency) work(s Shape) gpu.Work {
	bytes := 16 * int64(s.Rows) * int64(s.Cols)
	if s.Factorize > 0 {
		bytes += int64(ReflectorTile) + 2*tileBytes*int64(s.Factorize)
	}
	if s.Apply > 0 {
		bytes += int64(ReflectorTile) + tileBytes*(int64(s.Apply-1)+2*int64(s.Apply)*int64(s.Width))
	}
	return gpu.Work{Flops: float64(s.applyFlops())/e.Apply + float64(s.factorizeFlops())/e.Factorize, Bytes: float64(bytes)}
}

// weight is twice the figure by which GPUQREngine sorts a launch, lightest first.
func (s Shape) weight() int64 {
	switch {
	case s.Apply == 0:
		return 2 * s.Flops()
	case s.Factorize == 0:
		return s.Flops()
	}
	return 20 * s.Flops()
}

// A profile is a matrix's launches, with just what their cost depends on.
type profile []tally

// A tally is one launch.
type tally struct {
	classes        []class
	reflectorTiles int
}

// A class is the tasks of one shape.
type class struct {
	Shape
	count int
}

// A counter sorts tasks into classes.
type counter struct {
	classes []class
	index   map[Shape]int
}

func (c *counter) reset() {
	if c.index == nil {
		c.index = map[Shape]int{}
	}
	clear(c.index)
	c.classes = c.classes[:0]
}

func (c *counter) add(s Shape, count int) {
	i, ok := c.index[s]
	if !ok {
		i = len(c.classes)
		c.index[s], c.classes = i, append(c.classes, class{Shape: s})
	}
	c.classes[i].count += count
}

// profiles plans each distinct matrix once.
type profiles struct {
	options Options
	known   map[profileKey]*profile
}

type profileKey struct {
	rows, cols int
	stair      uint64
}

func (ps *profiles) of(m Matrix) *profile {
	key := profileKey{rows: m.Rows, cols: m.Cols}
	if !m.small() {
		key.rows, key.cols = Tile*Tiles(m.Rows), -Tiles(m.Cols) // kept apart from small ones
	}
	for column := range m.Stair {
		key.stair = sim.Hash(key.stair, uint64(Tiles(m.reach(column))))
	}
	if p := ps.known[key]; p != nil {
		return p
	}
	var p profile
	var c counter
	for launch := range plan(m, ps.options) {
		c.reset()
		for i := range launch.runs {
			c.add(launch.runs[i].Shape, launch.runs[i].count)
		}
		p = append(p, tally{slices.Clone(c.classes), launch.ReflectorTiles})
	}
	ps.known[key] = &p
	return &p
}

// kernels times matrices that share a GPU, and with it their launches: each gives
// its next round to the next launch. It takes over the slice.
func (e Efficiency) kernels(device topology.GPU, matrices ...*profile) *workload.Kernels {
	k, launch := &workload.Kernels{}, gpu.NewLaunch(device)
	var c counter
	for round := 0; len(matrices) > 0; round++ {
		c.reset()
		var reflectors sim.Bytes
		for _, p := range matrices {
			reflectors += ReflectorTile * sim.Bytes((*p)[round].reflectorTiles)
			for _, class := range (*p)[round].classes {
				c.add(class.Shape, class.count)
			}
		}
		slices.SortStableFunc(c.classes, func(a, b class) int { return cmp.Compare(a.weight(), b.weight()) })
		launch.Begin(1)
		tasks, flops := 0, int64(0)
		for _, class := range c.classes {
			launch.Add(class.count, e.work(class.Shape))
			tasks, flops = tasks+class.count, flops+int64(class.count)*class.Flops()
		}
		k.Add(launch.End(), tasks, float64(flops))
		k.Scratch = max(k.Scratch, reflectors)
		matrices = slices.DeleteFunc(matrices, func(p *profile) bool { return len(*p) == round+1 })
	}
	return k
}
