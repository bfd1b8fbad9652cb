package collective

import (
	"slices"

	"simrun/patterns"
)

// A Feed is how a node's GPUs reach those that talk to the fabric.
type Feed uint8

// The feeds of NCCL's NVLS, CollNet direct and CollNet chain.
const (
	BySwitch Feed = iota
	Directly
	ByChain
)

// InSwitches returns the algorithm in which the fabric's switches reduce and multicast
// between nodes. It takes Channels and Chunk. It is not among Algorithms, since its caller
// must see to the switches; and for an allgather or a reduce-scatter also that all nodes
// are full, with a NIC for each GPU, and that the feed is no chain.
func InSwitches(k Kind, feed Feed) *Algorithm {
	plan := func(j job) patterns.Machine {
		l := j.layout()
		var all strands
		for channel := range j.channels() {
			if feed == ByChain {
				all = append(all, strand{chainToSwitch(j, l, channel), j.port(l, channel)})
				continue
			}
			p := newPipeline(j, channel, j.channels(), heads(l.Shape))
			if k != Allreduce {
				p.owned, p.everyone = &j.blocks, identity(l.Ranks)
			}
			all = append(all, strand{p.lay(func() { p.addHeads(k, headsFirst(l), feed, p.addFabricSwitch) }), channel})
		}
		return &all
	}
	traffic := func(_ Kind, o Options, s patterns.Shape) Traffic {
		shares, inside := heads(s), nodeSwitchMessages(s)/2
		switch feed {
		case ByChain:
			shares, inside = 1, s.Ranks-s.Domains
		case Directly:
			inside = shares * (s.Ranks - s.Domains)
		}
		t := pipelineTraffic(o, s, o.channels(), shares, int(k.passes())*inside+2*shares*s.Domains*min(s.Domains-1, 1))
		t.InSwitches = true
		return t
	}
	return &Algorithm{k, "in-switch", pipelined, plan, traffic}
}

func chainToSwitch(j job, l *patterns.Layout, channel int) *pipeline {
	p, members := newPipeline(j, channel, j.channels(), 1), identity(l.Ranks)
	gates, chains := j.chains(l, channel)
	p.limitAhead(2 * (l.PerDomain + 1))
	return p.lay(func() {
		p.addTree(Reduce, members, chains, wholeChunk)
		p.addFabricSwitch(Allreduce, gates, wholeChunk)
		p.addTree(Broadcast, members, chains, wholeChunk)
	})
}

func without(node []int32, place int) []int32 { return slices.Concat(node[:place], node[place+1:]) }

// addDirectScatter has each member of a node send each head its share.
func (p *pipeline) addDirectScatter(node []int32) {
	for share := range p.shares {
		for _, member := range without(node, share) {
			p.add(member, node[share:][:1], leg{share: int16(share), tag: tagScatter, does: sends | combines})
		}
	}
	for share, head := range node[:p.shares] {
		p.add(head, without(node, share), leg{tag: tagScatter})
	}
}

// addDirectGather has each head send its share to the other members of its node.
func (p *pipeline) addDirectGather(node []int32) {
	for share, head := range node[:p.shares] {
		p.add(head, without(node, share), leg{share: int16(share), tag: tagGather, does: sends})
	}
	for share := range p.shares {
		for _, member := range without(node, share) {
			p.add(member, node[share:][:1], leg{tag: tagGather})
		}
	}
}
