package collective

import (
	"math"
	"slices"

	"simrun/patterns"
	"simrun/sim"
	"simrun/topology"
)

// A pipeline streams a buffer in chunks along fixed connections. Each member has
// a list of legs, each of which sends or receives one chunk at a time. A leg
// sends a chunk once all receiving legs before it have had that chunk.
//
// Receiving legs never wait for sending ones, so a backlog is a difference
// between two counts and takes no memory.
type pipeline struct {
	name   string
	chunks blocks
	peers  []int32 // of the legs that have several
	// shares is the number of parts into which a leg may cut a chunk.
	shares int
	// owned, if set, makes a share of a chunk a part of the block of each member of a
	// rail. The pipeline moves only one part of each block: number part, of parts.
	owned       *blocks
	rails       [][]int32
	everyone    []int32
	part, parts int
	// count is the number of messages on a connection. The one at bulkAt stands for bulk chunks.
	count, bulk int32
	// window bounds how far a member sends ahead of its last receiving leg.
	window int32

	// cursors has a run for each member, from first[member] on, and then copies for
	// instances that overlap. An instance uses State.B of them from State.A on.
	cursors []cursor
	first   []int32
	spare   map[int32][]int32 // copies, by length
}

// bulkAt is how many chunks go ahead of the bulk, to fill the pipeline.
const bulkAt = 3

type leg struct {
	// share is the part of each chunk that the leg moves.
	share int16
	tag   uint8
	via   topology.Via
	does  action
}

// Shares other than a numbered one.
const (
	wholeChunk = -1
	// peersShare is the i-th share for the i-th peer.
	peersShare = -2
	// These are parts of one owned block: the sender's and the receiver's.
	ownBlock   = -3
	peersBlock = -4
)

type action uint8

const (
	sends action = 1 << iota
	// combines marks data that is added to the receiver's.
	combines
	// inTurn sends to one peer after another, not to all at once.
	inTurn
	// timingOnly marks messages that occupy links and change no data.
	timingOnly
	// overwrites marks a receive that must have a chunk before later ones add to it.
	overwrites
)

// A cursor is a leg with its progress. It holds all that a reaction reads, since
// on a large machine each further place in memory costs a cache miss.
type cursor struct {
	leg
	peers   int32
	peer    int32 // the only one, or where they begin in pipeline.peers
	done    int32 // chunks
	pending int32 // operations of the next one
}

// newPipeline returns a pipeline without legs, for one of several parts of the
// job's buffer. Its chunks have shares of at most the job's Chunk.
func newPipeline(j job, part, parts, shares int) *pipeline {
	chunks := j.chunks(parts * shares)
	bulk := max(1, min(j.Bulk, chunks-bulkAt-1))
	return &pipeline{
		name: j.name, chunks: cut(j.buffer().Piece(part, parts), chunks), count: int32(chunks - bulk + 1), bulk: int32(bulk),
		first: make([]int32, j.group.Size()+1), spare: map[int32][]int32{},
		shares: shares, part: part, parts: parts, window: math.MaxInt32 - MaxChunks,
	}
}

// pipelineTraffic is the traffic of some pipelines, each of which sends the given
// messages for a chunk.
func pipelineTraffic(o Options, s patterns.Shape, pipelines, shares, messages int) Traffic {
	perChunk, chunks := float64(pipelines)*float64(messages), float64(max(1, o.chunks(pipelines*shares)-max(o.Bulk-1, 0)))
	// Each connection has a receive posted, but not all carry a message at once.
	const busy = 0.7
	return Traffic{
		Messages: perChunk * chunks, InFlight: busy * perChunk * min(chunks, 2),
		Bytes: 200 * float64(pipelines) * float64(s.Ranks), Seconds: secondsForStreamed * perChunk * chunks,
	}
}

// limitAhead lets each of the hops of a chunk's round trip hold a window of
// chunks, and adds enough that short trips are not held up.
func (p *pipeline) limitAhead(hops int) { p.window = int32(256 + usualWindow*hops) }

// lay runs addLegs twice: to count each member's legs, and to put them in place.
func (p *pipeline) lay(addLegs func()) *pipeline {
	addLegs()
	var legs int
	for i, count := range p.first {
		p.first[i], legs = int32(legs), legs+int(count)
	}
	p.cursors = sim.Flat[cursor](legs, legs)
	addLegs()
	return p
}

// add gives a member its next leg. It moves the end of the member's run, which is
// where the next member's begins once all are added.
func (p *pipeline) add(member int32, peers []int32, l leg) {
	place := p.first[member+1]
	p.first[member+1]++
	if p.cursors == nil {
		return
	}
	at := cursor{leg: l, peers: int32(len(peers)), peer: peers[0]}
	if len(peers) > 1 {
		at.peer, p.peers = int32(len(p.peers)), append(p.peers, peers...)
	}
	p.cursors[place] = at
}

func (p *pipeline) peer(at *cursor, i int32) int {
	if at.peers == 1 {
		return int(at.peer)
	}
	return int(p.peers[at.peer+i])
}

func (p *pipeline) String() string { return p.name }

// React implements patterns.Machine. An operation's token is the index of its leg.
func (p *pipeline) React(c *patterns.Context, w patterns.Wake) {
	s := c.State()
	if w.Reason == patterns.Begin {
		s.A, s.B = p.begin(c.Member())
	}
	cursors := p.cursors[s.A:][:s.B]
	if w.Reason == patterns.Done && !p.advance(c, &cursors[w.Token], w.Token) {
		return
	}
	p.sendReady(c, cursors)
	if busy := p.receiveNext(c, cursors); !busy && s.A >= p.first[len(p.first)-1] {
		p.spare[s.B] = append(p.spare[s.B], s.A)
	}
}

// advance notes the end of an operation, and reports whether its leg has
// finished a chunk.
func (p *pipeline) advance(c *patterns.Context, at *cursor, token uint32) bool {
	at.pending--
	if at.pending > 0 {
		if at.does&inTurn != 0 {
			p.send(c, at, at.peers-at.pending, token)
		}
		return false
	}
	at.done++
	return true
}

// sendReady starts each idle sending leg whose next chunk is here.
func (p *pipeline) sendReady(c *patterns.Context, cursors []cursor) {
	ready := p.count
	for i := len(cursors) - 1; i >= 0; i-- {
		if at := &cursors[i]; at.does&sends == 0 {
			ready = min(ready, at.done+p.window)
			break
		}
	}
	for i := range cursors {
		at := &cursors[i]
		if at.does&sends == 0 {
			ready = min(ready, at.done)
		} else if at.pending == 0 && (at.done < ready || at.done == ready && ready == bulkAt && p.bulk > 1) {
			at.pending = at.peers
			for k := range at.peers {
				p.send(c, at, k, uint32(i))
				if at.does&inTurn != 0 {
					break
				}
			}
		}
	}
}

// receiveNext starts each idle receiving leg, and reports whether any leg has
// chunks left.
func (p *pipeline) receiveNext(c *patterns.Context, cursors []cursor) (busy bool) {
	all := p.count
	allowed := all
	for i := range cursors {
		at := &cursors[i]
		if at.does&sends == 0 && at.pending == 0 && at.done < allowed {
			at.pending = at.peers
			for k := range at.peers {
				c.Recv(p.peer(at, k), int(at.tag)).Notify(uint32(i))
			}
		}
		if at.does == overwrites {
			allowed = min(allowed, at.done)
		}
		busy = busy || at.done < all
	}
	return busy
}

// send sends a leg's next chunk to its i-th peer.
func (p *pipeline) send(c *patterns.Context, at *cursor, i int32, token uint32) {
	peer, effect := p.peer(at, i), patterns.Replace
	if at.does&combines != 0 {
		effect = patterns.Combine
	}
	piece := p.piece(c, at, i)
	if at.done == bulkAt {
		piece.Size *= sim.Bytes(p.bulk)
	}
	send := c.Send(peer, int(at.tag), piece.Size).Via(at.via)
	switch {
	case at.does&timingOnly != 0 || peer == c.Member():
	case p.owned == nil:
		send.Carry(piece, effect)
	case c.Audited():
		for _, owner := range p.owners(at, c.Member(), i) {
			send.Carry(p.ofBlock(at.done, owner), effect)
		}
	}
	send.Notify(token)
}

// piece returns what a leg sends of its next chunk to its i-th peer. Of owned blocks, which lie
// in many places, it gives the size alone, and to the byte only for an auditor.
func (p *pipeline) piece(c *patterns.Context, at *cursor, i int32) (s patterns.Span) {
	switch {
	case p.owned == nil && at.share == wholeChunk:
		return p.chunks.of(int(at.done))
	case p.owned == nil:
		return p.chunks.of(int(at.done)).Piece(at.shareOf(i), p.shares)
	}
	owners := p.owners(at, c.Member(), i)
	if !c.Audited() {
		return patterns.Span{Size: sim.Bytes(len(owners)) * p.ofBlock(at.done, owners[0]).Size}
	}
	for _, owner := range owners {
		s.Size += p.ofBlock(at.done, owner).Size
	}
	return s
}

func (l *leg) shareOf(peer int32) int {
	if l.share == peersShare {
		return int(peer)
	}
	return int(l.share)
}

// owners returns the members of whose blocks a leg sends a part to its i-th peer.
func (p *pipeline) owners(at *cursor, sender int, i int32) []int32 {
	switch at.share {
	case ownBlock:
		return p.everyone[sender:][:1]
	case peersBlock:
		return p.everyone[p.peer(at, i):][:1]
	case wholeChunk:
		return p.everyone
	}
	return p.rails[at.shareOf(i)]
}

func (p *pipeline) ofBlock(chunk, owner int32) patterns.Span {
	return p.owned.of(int(owner)).Piece(int(chunk)*p.parts+p.part, p.chunks.parts*p.parts)
}

// begin returns a member's cursors at their start. They are the pipeline's own,
// unless an earlier instance on the member is still using those.
func (p *pipeline) begin(member int) (first, count int32) {
	first, count = p.first[member], p.first[member+1]-p.first[member]
	if own := p.cursors[first:][:count]; slices.ContainsFunc(own, func(at cursor) bool { return at.pending > 0 }) {
		if spare := p.spare[count]; len(spare) > 0 {
			first, p.spare[count] = spare[len(spare)-1], spare[:len(spare)-1]
			copy(p.cursors[first:], own)
		} else {
			first, p.cursors = int32(len(p.cursors)), append(p.cursors, own...)
		}
	}
	for i := range count {
		p.cursors[first+i].done, p.cursors[first+i].pending = 0, 0
	}
	return first, count
}
