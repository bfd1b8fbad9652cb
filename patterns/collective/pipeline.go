package collective

import (
	"math"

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
	name    string
	chunks  blocks
	combine sim.PerByte
	legs    [][]leg // by member
	// shares is the number of parts into which a leg may cut a chunk.
	shares int
	// owned, if set, makes a share of a chunk a part of one member's block. The
	// pipeline moves the part-th of so many parts of each block.
	owned       *blocks
	part, parts int
	// window bounds how far a member sends ahead of its last receiving leg.
	window int32

	// cursors has a run for each live instance, which begins at its State.A.
	cursors []cursor
	free    [][]int32 // runs, by length
}

type leg struct {
	peers []int32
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
)

type action uint8

const (
	sends action = 1 << iota
	// combines marks data that is added to the receiver's, and on a receiving leg
	// charges the GPU for that.
	combines
	// inTurn sends to one peer after another, not to all at once.
	inTurn
	// timingOnly marks messages that occupy links and change no data.
	timingOnly
	// overwrites marks a receive that must have a chunk before later ones add to it.
	overwrites
)

type cursor struct {
	done    int32 // chunks
	pending int32 // operations of the next one
}

// newPipeline returns a pipeline without legs, for one of so many parts of the
// job's buffer. Its chunks have shares of at most the job's Chunk.
func newPipeline(j job, part, parts, shares int) *pipeline {
	return &pipeline{
		name: j.name, chunks: cut(j.buffer().Piece(part, parts), j.chunks(parts*shares)), combine: j.combine(),
		legs: make([][]leg, j.group.Size()), shares: shares, part: part, parts: parts, window: math.MaxInt32 - MaxChunks,
	}
}

// pipelineTraffic is that of so many pipelines, each of which sends so many
// messages for a chunk.
func pipelineTraffic(o Options, s Shape, pipelines, shares, messages int) Traffic {
	perChunk, chunks := float64(pipelines)*float64(messages), float64(o.chunks(pipelines*shares))
	return Traffic{perChunk * chunks, perChunk * min(chunks, 2), 350 * float64(pipelines) * float64(s.Ranks)}
}

// limitAhead lets each of the hops of a chunk's round trip hold a window of
// chunks, and adds enough that short trips are not held up.
func (p *pipeline) limitAhead(hops int) { p.window = int32(256 + usualWindow*hops) }

func (p *pipeline) add(member int32, l leg) {
	if len(l.peers) > 0 {
		p.legs[member] = append(p.legs[member], l)
	}
}

func (p *pipeline) String() string { return p.name }

// A token is a leg's index above a bit that marks the end of combining.
const combined = 1

func (p *pipeline) React(c *patterns.Context, w patterns.Wake) {
	s, legs := c.State(), p.legs[c.Member()]
	if w.Reason == patterns.Begin {
		s.A = p.newCursors(len(legs))
	}
	cursors := p.cursors[s.A:][:len(legs)]
	if i := int(w.Token >> 1); w.Reason == patterns.Done && !p.advance(c, &legs[i], &cursors[i], w.Token) {
		return
	}
	all := int32(p.chunks.parts)
	ready, busy := all, false
	for i := len(legs) - 1; i >= 0; i-- {
		if legs[i].does&sends == 0 {
			ready = min(all, cursors[i].done+p.window)
			break
		}
	}
	for i := range legs {
		l, at := &legs[i], &cursors[i]
		if l.does&sends == 0 {
			ready = min(ready, at.done)
		} else if at.pending == 0 && at.done < ready {
			p.send(c, l, at, uint32(i<<1))
		}
		busy = busy || at.done < all
	}
	// Receives come second, the order in which the network takes them.
	ready = all
	for i := range legs {
		l, at := &legs[i], &cursors[i]
		if l.does&sends == 0 && at.pending == 0 && at.done < ready {
			for _, peer := range l.peers {
				c.Recv(int(peer), int(l.tag)).Notify(uint32(i << 1))
			}
			at.pending = int32(len(l.peers))
		}
		if l.does == overwrites {
			ready = min(ready, at.done)
		}
	}
	if !busy {
		p.free[len(legs)] = append(p.free[len(legs)], s.A)
	}
}

// advance notes the end of an operation, and reports whether its leg has
// finished a chunk.
func (p *pipeline) advance(c *patterns.Context, l *leg, at *cursor, token uint32) bool {
	if at.pending--; at.pending > 0 {
		if l.does&inTurn != 0 {
			p.sendTo(c, l, at, len(l.peers)-int(at.pending), token)
		}
		return false
	}
	if l.does == combines && token&combined == 0 {
		if d := p.combine.Time(p.piece(at.done, int(l.share)).Size); d > 0 {
			c.Compute(d).Notify(token | combined)
			at.pending = 1
			return false
		}
	}
	at.done++
	return true
}

func (p *pipeline) send(c *patterns.Context, l *leg, at *cursor, token uint32) {
	at.pending = int32(len(l.peers))
	for i := range l.peers {
		if p.sendTo(c, l, at, i, token); l.does&inTurn != 0 {
			return
		}
	}
}

func (p *pipeline) sendTo(c *patterns.Context, l *leg, at *cursor, i int, token uint32) {
	peer, share := int(l.peers[i]), int(l.share)
	if share == peersShare {
		share = i
	}
	send := c.Send(peer, int(l.tag), p.piece(at.done, share).Size).Via(l.via)
	if c.Audited() && l.does&timingOnly == 0 && peer != c.Member() {
		effect := patterns.Replace
		if l.does&combines != 0 {
			effect = patterns.Combine
		}
		for each := range p.shares {
			if share == wholeChunk || share == each {
				send.Carry(p.piece(at.done, each), effect)
			}
		}
	}
	send.Notify(token)
}

// piece returns a share of a chunk. Of a whole chunk of owned blocks, which lies
// in many places, it gives the size alone.
func (p *pipeline) piece(chunk int32, share int) patterns.Span {
	switch {
	case p.owned == nil && share == wholeChunk:
		return p.chunks.of(int(chunk))
	case p.owned == nil:
		return p.chunks.of(int(chunk)).Piece(share, p.shares)
	case share == wholeChunk:
		longer := p.owned.longer
		return patterns.Span{Size: longer*p.piece(chunk, 0).Size + (sim.Bytes(p.shares)-longer)*p.piece(chunk, p.shares-1).Size}
	}
	return p.owned.of(share).Piece(int(chunk)*p.parts+p.part, p.chunks.parts*p.parts)
}

func (p *pipeline) newCursors(n int) int32 {
	for len(p.free) <= n {
		p.free = append(p.free, nil)
	}
	if free := p.free[n]; len(free) > 0 {
		first := free[len(free)-1]
		p.free[n] = free[:len(free)-1]
		clear(p.cursors[first:][:n])
		return first
	}
	p.cursors = append(p.cursors, make([]cursor, n)...)
	return int32(len(p.cursors) - n)
}
