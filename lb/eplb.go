package lb

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
)

// eplb deals groups of objects to the nodes, and then fills each node's slots.
func eplb(_ context.Context, p *Problem, o Options) (Placement, error) {
	n := len(p.Objects)
	each, groups := cmp.Or(o.Slots, (n+len(p.GPUs)-1)/len(p.GPUs)), max(o.Groups, 1)
	loads, _, err := p.slotLoads(each)
	if err != nil || n == 0 {
		return p.Placement(), err
	}
	if n%groups != 0 {
		return Placement{}, fmt.Errorf("%d objects do not make %d equal groups; write a number of groups that divides them", n, groups)
	}
	nodes := p.GPUsByNode()
	if groups%len(nodes) != 0 || slices.ContainsFunc(nodes, func(gpus []int32) bool { return len(gpus) != len(nodes[0]) }) {
		nodes, groups = [][]int32{count(len(p.GPUs))}, 1 // the global policy
	}
	groupLoads, size := make([]float64, groups), n/groups
	for i, load := range loads {
		groupLoads[i/size] += load
	}
	slots := make([][]int32, len(p.GPUs))
	for node, dealt := range packEvenly(groupLoads, len(nodes)) {
		var objects []int32
		for _, group := range dealt {
			for i := range int32(size) {
				objects = append(objects, group*int32(size)+i)
			}
		}
		for i, held := range fillSlots(loads, objects, len(nodes[node]), each) {
			slots[nodes[node][i]] = held
		}
	}
	return p.seat(slots), nil
}

// GPUsByNode lists the GPUs of each node, with the nodes in the order of their first GPUs.
func (p *Problem) GPUsByNode() (nodes [][]int32) {
	places := map[int32]int{}
	for i, gpu := range p.GPUs {
		if _, known := places[gpu.Node]; !known {
			places[gpu.Node], nodes = len(nodes), append(nodes, nil)
		}
		nodes[places[gpu.Node]] = append(nodes[places[gpu.Node]], int32(i))
	}
	return nodes
}

// count returns the numbers below n.
func count(n int) []int32 {
	numbers := make([]int32, n)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}

// fillSlots gives each spare slot to the object with most load for each copy, and
// packs the copies. It returns the objects of each GPU.
func fillSlots(loads []float64, objects []int32, gpus, each int) [][]int32 {
	copies, hottest := slices.Repeat([]float64{1}, len(objects)), newPeak(len(objects))
	for i, object := range objects {
		hottest.set(int32(i), loads[object])
	}
	owners := count(len(objects))
	for len(owners) < gpus*each {
		i, _ := hottest.largest()
		owners = append(owners, i)
		copies[i]++
		hottest.set(i, loads[objects[i]]/copies[i])
	}
	shares := make([]float64, len(owners))
	for c, i := range owners {
		shares[c] = loads[objects[i]] / copies[i]
	}
	packs := packEvenly(shares, gpus)
	for _, pack := range packs {
		for i, c := range pack {
			pack[i] = objects[owners[c]]
		}
	}
	return packs
}

// packEvenly deals items out, the heaviest first, each to the lightest pack that has
// room. All packs get equally many; if that is one, the order is kept.
func packEvenly(loads []float64, n int) [][]int32 {
	packs, order, lightest := make([][]int32, n), count(len(loads)), newTournament(n)
	if len(loads) > n {
		slices.SortStableFunc(order, func(x, y int32) int { return cmp.Compare(loads[y], loads[x]) })
	}
	for pack := range int32(n) {
		lightest.set(pack, 0)
	}
	for _, item := range order {
		pack := lightest.least()
		packs[pack] = append(packs[pack], item)
		load := lightest.key(pack) + loads[item]
		if len(packs[pack]) == len(loads)/n {
			load = math.Inf(1)
		}
		lightest.set(pack, load)
	}
	return packs
}
