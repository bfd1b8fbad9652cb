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

// addFabricSwitch runs a collective on a share, among members of different nodes. A
// message from the keeper to itself would not leave its node, so its own upload and
// download are exchanged with the second member, which only times them.
func (p *pipeline) addFabricSwitch(kind Kind, members []int32, share int16) {
	if len(members) == 1 {
		return
	}
	up, down, does := share, share, combines
	switch kind {
	case Allgather:
		up, does = ownBlock, 0
	case ReduceScatter:
		down = peersBlock
	}
	keeper, second, others := members[:1], members[1:2], members[1:]
	p.add(keeper[0], second, leg{share: up, tag: tagUp, via: topology.ToSwitch, does: sends | timingOnly})
	p.addUpload(keeper, others, tagUp, up, does)
	p.add(second[0], keeper, leg{tag: tagUp})
	p.add(second[0], keeper, leg{share: down, tag: tagDown, via: topology.FromSwitch, does: sends | timingOnly})
	p.addDownload(keeper, others, tagDown, down)
	p.add(keeper[0], second, leg{tag: tagDown})
}

// heads returns how many members of each node have a share of a chunk.
func heads(s patterns.Shape) int {
	if s.Domains == 1 {
		return min(s.Ranks, maxRails)
	}
	return min(s.Fewest, s.Rails, maxRails)
}

// headsFirst lists each node's members, first those that have a NIC to themselves.
func headsFirst(l *patterns.Layout) (nodes [][]int32) {
	if l.Domains == 1 || l.Rails == l.PerDomain {
		return l.ByDomain
	}
	for _, domain := range l.ByDomain {
		node := make([]int32, len(domain))
		for i := range node {
			node[i] = domain[l.Gate(domain, i)]
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// addHeads has each node reduce a chunk and scatter its shares to the heads, lets between
// take each share along its rail, and has the nodes gather the result. Inside a node, that
// is done by the switch or directly.
func (p *pipeline) addHeads(kind Kind, nodes [][]int32, feed Feed, between func(kind Kind, rail []int32, share int16)) {
	for _, node := range nodes {
		switch {
		case len(node) == 1 || !kind.Reduces():
		case feed == Directly:
			p.addDirectScatter(node)
		default:
			p.addUpload(node[:1], node, tagIntoSwitch, wholeChunk, combines)
			p.addDownload(node[:1], node[:p.shares], tagScatter, peersShare)
		}
	}
	p.rails = make([][]int32, p.shares)
	for share := range p.rails {
		for _, node := range nodes {
			p.rails[share] = append(p.rails[share], node[share])
		}
		between(kind, p.rails[share], int16(share))
	}
	for _, node := range nodes {
		switch {
		case len(node) == 1 || !kind.spreads():
		case feed == Directly:
			p.addDirectGather(node)
		default:
			p.addUpload(node[:1], node[:p.shares], tagGather, peersShare, 0)
			p.addDownload(node[:1], node, tagOutOfSwitch, wholeChunk)
		}
	}
	p.limitAhead(4 + 2*log2(len(nodes)))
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
		p := newPipeline(j, 0, 1, heads(l.Shape))
		return p.lay(func() { p.addHeads(Allreduce, headsFirst(l), BySwitch, p.addFabricSwitch) })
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
	return pipelineTraffic(o, s, 1, heads(s), nodeSwitchMessages(s)+2*heads(s)*s.Domains)
}

// planNVLSTree is NCCL's NVLS tree, and on one node its NVLS.
func planNVLSTree(j job) patterns.Machine {
	l := j.layout()
	if j.lacksNodeSwitch(l) {
		return refusal{j.name, nodeSwitch}
	}
	trees, nodes := min(2, l.Domains), headsFirst(l)
	var all strands
	for part := range trees * j.channels() {
		p, edges := newPipeline(j, part, trees*j.channels(), heads(l.Shape)), doubleTree(l.Domains, part%trees)
		between := func(kind Kind, rail []int32, share int16) { p.addTree(kind, rail, edges, share) }
		all = append(all, strand{p.lay(func() { p.addHeads(Allreduce, nodes, BySwitch, between) }), part / trees})
	}
	return &all
}

func nvlsTreeTraffic(_ Kind, o Options, s patterns.Shape) Traffic {
	return pipelineTraffic(o, s, min(2, s.Domains)*o.channels(), heads(s), nodeSwitchMessages(s)+2*heads(s)*(s.Domains-1))
}

func nodeSwitchMessages(s patterns.Shape) int {
	if s.PerDomain == 1 {
		return 0
	}
	return 2 * (s.Ranks + heads(s)*s.Domains)
}
