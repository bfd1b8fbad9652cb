package lb

import (
	"context"
	"slices"
)

// BalanceInGroups balances inside each group of GPUs, and then between the groups. The
// second level sees only the objects that would take a processor above the mean, which
// it returns too, and one sum for the rest of each PE.
func (s Strategy) BalanceInGroups(ctx context.Context, p *Problem, o Options, groups [][]int32) (assignment, offered []int32, err error) {
	if err := p.Check(); err != nil {
		return nil, nil, err
	}
	assignment = p.Assignment()
	allowed, limited := o.MaxMigrations.Allowed(p), o.MaxMigrations.set
	solve := func(part *subproblem, limit int) error {
		if !slices.ContainsFunc(part.PEs, func(pe PE) bool { return !pe.Unavailable }) {
			return nil // the second level takes its objects
		}
		if limited {
			o.MaxMigrations = Count(max(limit, 0))
		}
		placed, err := s.Balance(ctx, &part.Problem, o)
		for i := 0; err == nil && i < len(part.objects); i++ {
			assignment[part.objects[i]] = part.pes[placed[i]]
		}
		return err
	}
	for _, part := range p.divide(groups) {
		// Half of the limit is kept for the second level.
		if err := solve(part, allowed*len(part.objects)/max(2*len(p.Objects), 1)); err != nil {
			return nil, nil, err
		}
	}
	moved, _ := p.Moved(assignment)
	top := p.surplus(assignment)
	return assignment, top.objects, solve(top, allowed-moved)
}

// A subproblem knows the numbers that its objects and PEs have in the whole.
type subproblem struct {
	Problem
	objects, pes []int32
}

// divide returns each group's own problem, without the traffic that leaves it.
func (p *Problem) divide(groups [][]int32) []*subproblem {
	parts, partOf := make([]*subproblem, len(groups)), make([]*subproblem, len(p.GPUs))
	gpus, pes, objects := make([]int32, len(p.GPUs)), make([]int32, len(p.PEs)), make([]int32, len(p.Objects))
	for i, group := range groups {
		part := &subproblem{}
		for _, gpu := range group {
			partOf[gpu], gpus[gpu], part.GPUs = part, int32(len(part.GPUs)), append(part.GPUs, p.GPUs[gpu])
		}
		if p.Traffic != nil {
			part.Traffic = func(object int32, buffer []Peer) []Peer {
				all := p.Traffic(part.objects[object], buffer)
				for _, peer := range all[len(buffer):] {
					if partOf[p.PEs[p.Objects[peer.Object].PE].GPU] == part {
						buffer = append(buffer, Peer{objects[peer.Object], peer.Out, peer.In})
					}
				}
				return buffer
			}
		}
		parts[i] = part
	}
	for i, pe := range p.PEs {
		part := partOf[pe.GPU]
		pe.GPU, pes[i] = gpus[pe.GPU], int32(len(part.PEs))
		part.PEs, part.pes = append(part.PEs, pe), append(part.pes, int32(i))
	}
	for i, o := range p.Objects {
		part := partOf[p.PEs[o.PE].GPU]
		o.PE, objects[i] = pes[o.PE], int32(len(part.Objects))
		part.Objects, part.objects = append(part.Objects, o), append(part.objects, int32(i))
	}
	return parts
}

// surplus returns the problem of the second level. After the offered objects, it has a
// pinned one for each PE that stands for all that stay there.
func (p *Problem) surplus(assignment []int32) *subproblem {
	top := &subproblem{Problem: Problem{GPUs: p.GPUs, PEs: p.PEs}, pes: count(len(p.PEs))}
	loads, rests := p.Loads(assignment), make([]Object, len(p.PEs))
	mean, places := p.Mean(loads), slices.Repeat([]int32{-1}, len(p.Objects))
	for i, o := range p.Objects {
		o.PE = assignment[i]
		gpu, cpu := p.Times(&o, o.PE)
		onGPU, onPE, rest := &loads.GPU[p.PEs[o.PE].GPU], &loads.PE[o.PE], &rests[o.PE]
		if !o.Pinned && (gpu > 0 && *onGPU > mean || cpu > 0 && *onPE > mean || p.PEs[o.PE].Unavailable) {
			*onGPU, *onPE, places[i] = *onGPU-gpu, *onPE-cpu, int32(len(top.objects))
			top.Objects, top.objects = append(top.Objects, o), append(top.objects, int32(i))
		} else {
			*rest = Object{rest.GPULoad + gpu, rest.CPULoad + cpu, rest.Size + o.Size, o.PE, true}
		}
	}
	stands := make([]int32, len(p.PEs))
	for pe, rest := range rests {
		if rest.Pinned {
			stands[pe], top.Objects = int32(len(top.Objects)), append(top.Objects, rest)
		}
	}
	if p.Traffic == nil {
		return top
	}
	var edges []Edge
	var peers []Peer
	for i, object := range top.objects {
		peers = p.Traffic(object, peers[:0])
		for _, peer := range peers {
			other := places[peer.Object]
			if other < 0 {
				other = stands[assignment[peer.Object]]
				edges = append(edges, Edge{other, int32(i), peer.In})
			}
			edges = append(edges, Edge{int32(i), other, peer.Out})
		}
	}
	top.Traffic = Graph(len(top.Objects), edges)
	return top
}
