package lb

import (
	"math"
	"slices"
)

// Loads holds what each GPU and PE has to do.
type Loads struct {
	GPU, PE []float64
}

// Loads returns the loads under an assignment. A PE or GPU that is unavailable
// and holds no object has none, whatever its background.
func (p *Problem) Loads(assignment []int32) Loads {
	l := Loads{make([]float64, len(p.GPUs)), make([]float64, len(p.PEs))}
	holds := make([]bool, len(p.PEs))
	for i := 0; i < len(assignment); { // a run of objects on one PE is summed before it is divided
		pe := assignment[i]
		var gpu, cpu, pinnedGPU, pinnedCPU float64
		for ; i < len(assignment) && assignment[i] == pe; i++ {
			if o := &p.Objects[i]; o.Pinned {
				pinnedGPU, pinnedCPU = pinnedGPU+o.GPULoad, pinnedCPU+o.CPULoad
			} else {
				gpu, cpu = gpu+o.GPULoad, cpu+o.CPULoad
			}
		}
		gpu, cpu = p.Times(&Object{GPULoad: gpu, CPULoad: cpu}, pe)
		l.GPU[p.PEs[pe].GPU] += gpu + pinnedGPU
		l.PE[pe] += cpu + pinnedCPU
		holds[pe] = true
	}
	counted := make([]bool, len(p.GPUs))
	for i, pe := range p.PEs {
		if pe.Unavailable && !holds[i] {
			continue
		}
		l.PE[i] += pe.Background
		if !counted[pe.GPU] {
			counted[pe.GPU] = true
			l.GPU[pe.GPU] += p.GPUs[pe.GPU].Background
		}
	}
	return l
}

// Times returns what an object adds to the loads of a PE's GPU and of the PE.
func (p *Problem) Times(o *Object, pe int32) (gpu, cpu float64) {
	if o.Pinned {
		return o.GPULoad, o.CPULoad
	}
	return o.GPULoad / p.GPUs[p.PEs[pe].GPU].Speed, o.CPULoad / p.PEs[pe].Speed
}

// Objective returns the largest load on either side.
func (l Loads) Objective() float64 { return max(slices.Max(l.GPU), slices.Max(l.PE)) }

// ByGPU returns the larger of each GPU's load and that of its busiest PE.
func (p *Problem) ByGPU(l Loads) []float64 {
	busy := slices.Clone(l.GPU)
	for i, pe := range p.PEs {
		busy[pe.GPU] = max(busy[pe.GPU], l.PE[i])
	}
	return busy
}

// Mean returns the mean load of the busier side, over what is available.
func (p *Problem) Mean(l Loads) float64 {
	var gpuSum, peSum, gpus, pes float64
	for gpu, members := range p.availablePEs() {
		gpuSum += l.GPU[gpu]
		gpus += float64(min(len(members), 1))
		pes += float64(len(members))
	}
	for _, load := range l.PE {
		peSum += load
	}
	return max(gpuSum/gpus, peSum/pes)
}

// Imbalance returns the largest load over the Mean, less 1, or 0 if there is no load.
func (p *Problem) Imbalance(l Loads) float64 {
	if mean := p.Mean(l); mean > 0 {
		return max(l.Objective()/mean-1, 0)
	}
	return 0
}

// Moved counts the objects whose PE an assignment changes, and the bytes of
// those that leave their GPU.
func (p *Problem) Moved(assignment []int32) (migrations int, bytes int64) {
	for i, pe := range assignment {
		if o := &p.Objects[i]; o.PE != pe {
			migrations++
			if p.PEs[o.PE].GPU != p.PEs[pe].GPU {
				bytes += o.Size
			}
		}
	}
	return migrations, bytes
}

// availablePEs lists them for each GPU, in ascending order.
func (p *Problem) availablePEs() [][]int32 {
	members := make([][]int32, len(p.GPUs))
	for i, pe := range p.PEs {
		if !pe.Unavailable {
			members[pe.GPU] = append(members[pe.GPU], int32(i))
		}
	}
	return members
}

// fixedLoads returns the loads that no balancer can move.
func (p *Problem) fixedLoads() Loads {
	l := Loads{make([]float64, len(p.GPUs)), make([]float64, len(p.PEs))}
	pinned := make([]float64, len(p.PEs)) // summing by PE first gives Charm++'s bits
	for i := range p.Objects {
		if o := &p.Objects[i]; o.Pinned {
			pinned[o.PE] += o.GPULoad
			l.PE[o.PE] += o.CPULoad
		}
	}
	for i, gpu := range p.GPUs {
		l.GPU[i] = gpu.Background
	}
	for i, pe := range p.PEs {
		l.GPU[pe.GPU] += pinned[i]
		l.PE[i] += pe.Background
	}
	return l
}

// LowerBound returns an objective that no placement on the available PEs beats.
// It looks at each side alone, so it may be out of reach.
func (p *Problem) LowerBound() float64 {
	gpus, pes := p.sides()
	return max(gpus.spread(), pes.spread(), gpus.alone, pes.alone)
}

// SpreadBound is LowerBound for objects that may have replicas.
func (p *Problem) SpreadBound() float64 {
	gpus, pes := p.sides()
	return max(gpus.spread(), pes.spread())
}

func (p *Problem) sides() (gpus, pes side) {
	gpus, pes = side{alone: math.Inf(1)}, side{alone: math.Inf(1)}
	for i := range p.Objects {
		if o := &p.Objects[i]; !o.Pinned {
			gpus.addObject(o.GPULoad)
			pes.addObject(o.CPULoad)
		}
	}
	fixed := p.fixedLoads()
	for gpu, members := range p.availablePEs() {
		if len(members) > 0 {
			gpus.addProcessor(fixed.GPU[gpu], p.GPUs[gpu].Speed)
		}
		for _, pe := range members {
			pes.addProcessor(fixed.PE[pe], p.PEs[pe].Speed)
		}
	}
	return gpus, pes
}

// A side sums up the GPUs or the PEs. It takes the objects first.
type side struct {
	work, speed, largestObject, largestFixed float64
	// alone is the least load that a processor would have with the largest object.
	alone float64
}

func (s *side) addObject(load float64) {
	s.work += load
	s.largestObject = max(s.largestObject, load)
}

func (s *side) addProcessor(fixed, speed float64) {
	s.work += float64(fixed * speed)
	s.speed += speed
	s.largestFixed = max(s.largestFixed, fixed)
	s.alone = min(s.alone, fixed+s.largestObject/speed)
}

func (s *side) spread() float64 { return max(s.work/s.speed, s.largestFixed) }
