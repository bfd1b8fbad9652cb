package collective

import (
	"fmt"

	"simrun/patterns"
	"simrun/topology"
)

// The algorithms here reduce and multicast in switches. A switch is not a rank,
// so the first member that uses one keeps its books: messages into the switch
// are addressed to that member and cross only the sender's links, and messages
// out of it come from that member and cross only the receiver's.

// addUpload has the members send a share of each chunk to the keeper's switch.
func (p *pipeline) addUpload(keeper, members []int32, tag uint8, share int16, does action) {
	for i, member := range members {
		l := leg{share: share, tag: tag, via: topology.ToSwitch, does: sends | does}
		if share == peersShare {
			l.share = int16(i)
		}
		p.add(member, keeper, l)
	}
	p.add(keeper[0], members, leg{tag: tag})
}

// addDownload has the keeper's switch send a share of each chunk to the members.
func (p *pipeline) addDownload(keeper, members []int32, tag uint8, share int16) {
	p.add(keeper[0], members, leg{share: share, tag: tag, via: topology.FromSwitch, does: sends})
	for _, member := range members {
		p.add(member, keeper, leg{tag: tag, does: overwrites})
	}
}

// addFabricSwitch reduces a share among members of different nodes. A message
// from the keeper to itself would not leave its node, so its own upload and
// download are exchanged with the second member, which only times them.
func (p *pipeline) addFabricSwitch(members []int32, share int16) {
	if len(members) == 1 {
		return
	}
	keeper, second, others := members[:1], members[1:2], members[1:]
	p.add(keeper[0], second, leg{share: share, tag: tagUp, via: topology.ToSwitch, does: sends | timingOnly})
	p.addUpload(keeper, others, tagUp, share, combines)
	p.add(second[0], keeper, leg{tag: tagUp})
	p.add(second[0], keeper, leg{share: share, tag: tagDown, via: topology.FromSwitch, does: sends | timingOnly})
	p.addDownload(keeper, others, tagDown, share)
	p.add(keeper[0], second, leg{tag: tagDown})
}

// addNodeSwitches has each node's switch reduce a chunk and scatter its shares,
// lets between reduce each share along its rail, and has the switches gather and
// multicast the result. There are as many rails as the smallest node has members.
func (p *pipeline) addNodeSwitches(l *patterns.Layout, between func(rail []int32, share int16)) {
	for _, node := range l.ByDomain {
		if len(node) > 1 {
			p.addUpload(node[:1], node, tagIntoSwitch, wholeChunk, combines)
			p.addDownload(node[:1], node[:p.shares], tagScatter, peersShare)
		}
	}
	rail := make([]int32, l.Domains)
	for share := range p.shares {
		for i, node := range l.ByDomain {
			rail[i] = node[share]
		}
		between(rail, int16(share))
	}
	for _, node := range l.ByDomain {
		if len(node) > 1 {
			p.addUpload(node[:1], node[:p.shares], tagGather, peersShare, 0)
			p.addDownload(node[:1], node, tagOutOfSwitch, wholeChunk)
		}
	}
	p.limitAhead(4 + 2*log2(l.Domains))
}

// maxRails keeps a share's number within a leg's field.
const maxRails = 1 << 14

// A refusal stands for an algorithm on a group that lacks its switches. It would
// load too few links, and seem faster than any real one.
type refusal struct{ name, lacks string }

func (r refusal) React(c *patterns.Context, _ patterns.Wake) {
	c.Fail(fmt.Errorf("%s needs %s, and this cluster has none; choose another algorithm for the group of rank %d", r.name, r.lacks, c.Rank()))
}

func (j job) lacksNodeSwitch(l *patterns.Layout) bool {
	return l.PerDomain > 1 && j.topology.Cluster.Intra.Kind != topology.IntraSwitch
}

const nodeSwitch = "a switch inside each node"

func planInNetwork(j job) patterns.Machine {
	l := j.layout()
	switch {
	case j.lacksNodeSwitch(l):
		return refusal{j.name, nodeSwitch}
	case l.Domains > 1 && !j.topology.FabricReduces():
		return refusal{j.name, "a tree of switches between the nodes"}
	case l.Domains > 1:
		p := newPipeline(j, 0, 1, min(l.Fewest, maxRails))
		return p.lay(func() { p.addNodeSwitches(l, p.addFabricSwitch) })
	}
	p, node := newPipeline(j, 0, 1, 1), l.ByDomain[0]
	p.limitAhead(2)
	return p.lay(func() {
		p.addUpload(node[:1], node, tagIntoSwitch, wholeChunk, combines)
		p.addDownload(node[:1], node, tagOutOfSwitch, wholeChunk)
	})
}

func inNetworkTraffic(_ Kind, o Options, s patterns.Shape) Traffic {
	if s.Domains == 1 {
		return pipelineTraffic(o, s, 1, 1, nodeSwitchMessages(s)/2)
	}
	return pipelineTraffic(o, s, 1, s.Fewest, nodeSwitchMessages(s)+2*s.Fewest*s.Domains)
}

// planNVLSTree is NCCL's NVLS tree, and on one node its NVLS.
func planNVLSTree(j job) patterns.Machine {
	l := j.layout()
	if j.lacksNodeSwitch(l) {
		return refusal{j.name, nodeSwitch}
	}
	trees := min(2, l.Domains)
	var all strands
	for part := range trees * j.channels() {
		p, edges := newPipeline(j, part, trees*j.channels(), min(l.Fewest, maxRails)), doubleTree(l.Domains, part%trees)
		between := func(rail []int32, share int16) { p.addTree(Allreduce, rail, edges, share) }
		all = append(all, strand{p.lay(func() { p.addNodeSwitches(l, between) }), part / trees})
	}
	return &all
}

func nvlsTreeTraffic(_ Kind, o Options, s patterns.Shape) Traffic {
	return pipelineTraffic(o, s, min(2, s.Domains)*o.channels(), s.Fewest, nodeSwitchMessages(s)+2*s.Fewest*(s.Domains-1))
}

// InOneNode returns the algorithm by which a node's switch computes an allgather
// or a reduce-scatter, which is one half of NCCL's NVLS. It takes Channels and
// Chunk, and is not among Algorithms because its group must not leave the node.
func InOneNode(k Kind) *Algorithm {
	return &Algorithm{k, "in-switch", pipelined | NeedsNodeSwitch, planInOneNode, func(_ Kind, o Options, s patterns.Shape) Traffic {
		return pipelineTraffic(o, s, o.channels(), s.Ranks, 2*s.Ranks)
	}}
}

func planInOneNode(j job) patterns.Machine {
	node := identity(j.group.Size())
	var all strands
	for channel := range j.channels() {
		p := newPipeline(j, channel, j.channels(), len(node))
		p.owned = &j.blocks
		p.lay(func() {
			if j.kind.Reduces() {
				p.addUpload(node[:1], node, tagIntoSwitch, wholeChunk, combines)
				p.addDownload(node[:1], node, tagScatter, peersShare)
			} else {
				p.addUpload(node[:1], node, tagGather, peersShare, 0)
				p.addDownload(node[:1], node, tagOutOfSwitch, wholeChunk)
			}
		})
		p.limitAhead(2)
		all = append(all, strand{p, channel})
	}
	return &all
}

func nodeSwitchMessages(s patterns.Shape) int {
	if s.PerDomain == 1 {
		return 0
	}
	return 2 * (s.Ranks + s.Fewest*s.Domains)
}
