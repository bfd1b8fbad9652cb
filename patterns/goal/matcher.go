package goal

import (
	"slices"

	"simrun/patterns"
	"simrun/patterns/graph"
	"simrun/sim"
	"simrun/topology/network"
)

// A matcher runs a schedule's graph, and matches its messages as LogGOPSim does: when they
// arrive, and with wildcards. It numbers the operations of all ranks in one series.
type matcher struct {
	*Schedule
	run   graph.Run
	first []int32 // by rank: the number before its first operation
	state []operation
	// lastSent holds the latest send of each source, destination and tag, until it is delivered.
	lastSent           map[matchKey]int32
	posted, unexpected matchList
}

type operation struct {
	// arrivalEnd and message are those of a send that has arrived.
	arrivalEnd sim.Time
	message    network.OpID
	source     int32
	// A send is behind until the one before it is delivered, and then releases its follower.
	follower int32
	behind   bool
	open     bool // issued, and not ended
}

func newMatcher(s *Schedule) *matcher {
	count := s.operations + 1
	taken := make([]bool, count)
	side := func() matchList {
		return matchList{queues: map[matchKey]matchQueue{}, entries: make([]matchEntry, 1), taken: taken}
	}
	m := &matcher{
		Schedule: s, first: make([]int32, s.Ranks()+1), state: sim.Flat[operation](count, count),
		lastSent: map[matchKey]int32{}, posted: side(), unexpected: side(),
	}
	for rank, program := range s.graph {
		m.first[rank+1] = m.first[rank] + int32(program.Len())
	}
	m.run = graph.Run{Graph: s.graph, Message: m.issue}
	m.posted.holdsAnySource, m.posted.holdsAnyTag, m.posted.askedAnyTag = s.anySource, s.anyRecvTag, s.anySendTag
	m.unexpected.askedAnySource, m.unexpected.askedAnyTag, m.unexpected.holdsAnyTag = s.anySource, s.anyRecvTag, s.anySendTag
	return m
}

// Resources implements patterns.Provisioned.
func (m *matcher) Resources() (lanes, ports int) { return m.lanes, m.ports }

// ofMessage marks the tokens that are the matcher's own, beside a node's ID.
const ofMessage = 1 << 31

func (m *matcher) issue(c *patterns.Context, id graph.ID, n *graph.Node) {
	i := m.first[c.Rank()] + int32(id)
	m.state[i].open, m.state[i].source = true, int32(c.Rank())
	c.Expect(1)
	if n.Op == graph.Send {
		c.SendLoose(int(n.Peer), uint32(i), n.Size()).OnLane(n.Lane).On(n.Channel).NotifyStart(ofMessage | uint32(id))
	} else {
		c.PauseUntil(0).OnLane(n.Lane).Notify(ofMessage | uint32(id))
	}
}

func (m *matcher) node(i int32) *graph.Node {
	source := m.state[i].source
	return m.graph[source].Node(graph.ID(i - m.first[source]))
}

// React implements patterns.Machine.
func (m *matcher) React(c *patterns.Context, w patterns.Wake) {
	if w.Reason == patterns.Arrived {
		i := int32(w.Token)
		m.state[i].message, m.state[i].arrivalEnd = c.Message(), c.Clock(m.node(i).Lane)
		m.deliver(c, i)
		return
	}
	if w.Token&ofMessage == 0 {
		m.run.React(c, w)
		return
	}
	id := graph.ID(w.Token &^ ofMessage)
	i := m.first[c.Rank()] + int32(id)
	switch n := m.node(i); {
	case w.Reason == patterns.Started:
		m.run.Started(c, id)
		m.follow(i, matchKey{n.Peer, int32(c.Rank()), n.Tag})
	case n.Op == graph.Send:
		m.end(c, i, c.Clock(n.Lane))
	default:
		m.run.Started(c, id)
		m.post(c, i, matchKey{int32(c.Rank()), n.Peer, n.Tag})
	}
}

func (m *matcher) end(c *patterns.Context, i int32, at sim.Time) {
	m.state[i].open = false
	c.Expect(-1)
	m.run.Ended(c, graph.ID(i-m.first[c.Rank()]), at)
}

// follow puts a send that has started behind the last one like it.
func (m *matcher) follow(i int32, key matchKey) {
	if last := m.lastSent[key]; last != 0 {
		m.state[last].follower, m.state[i].behind = i, true
	}
	m.lastSent[key] = i
}

// deliver offers a message to the receives, and then those that overtook it.
func (m *matcher) deliver(c *patterns.Context, i int32) {
	for !m.state[i].behind && m.state[i].message != 0 {
		key := matchKey{int32(c.Rank()), m.state[i].source, m.node(i).Tag}
		if receive, ok := m.posted.take(key); ok {
			m.match(c, i, receive)
		} else {
			m.unexpected.add(i, key)
		}
		i = m.state[i].follower
		if i == 0 {
			delete(m.lastSent, key)
		}
		m.state[i].behind = false
	}
}

func (m *matcher) post(c *patterns.Context, i int32, key matchKey) {
	if message, ok := m.unexpected.take(key); ok {
		m.match(c, message, i)
	} else {
		m.posted.add(i, key)
	}
}

func (m *matcher) match(c *patterns.Context, message, receive int32) {
	c.Accept(m.state[message].message)
	m.end(c, receive, m.state[message].arrivalEnd)
}

// Awaits implements patterns.Diagnosed.
func (m *matcher) Awaits(rank int) string {
	open := slices.IndexFunc(m.state[m.first[rank]+1:], func(o operation) bool { return o.open })
	n := m.graph[rank].Node(graph.ID(open + 1))
	if n.Op == graph.Recv {
		return "a message for " + n.Describe(rank)
	}
	return "a receive for " + n.Describe(rank)
}
