package phases

import (
	"math"
	"slices"

	"simrun/lb"
	"simrun/patterns"
	"simrun/sim"
)

// lists holds numbered lists in one array.
type lists struct {
	starts []int32
	values []int32
}

// group fills so many lists with n values, keeping their order.
func (l *lists) group(count, n int, entry func(i int) (list, value int32)) {
	l.starts, l.values = make([]int32, count+2), slices.Grow(l.values[:0], n)[:n]
	for i := range n {
		list, _ := entry(i)
		l.starts[list+2]++
	}
	for i := 2; i < len(l.starts); i++ {
		l.starts[i] += l.starts[i-1]
	}
	for i := range n {
		list, value := entry(i)
		l.values[l.starts[list+1]] = value
		l.starts[list+1]++
	}
}

// hold lists the objects of each GPU.
func (l *lists) hold(p *lb.Problem, assignment []int32) {
	l.group(len(p.GPUs), len(assignment), func(i int) (int32, int32) { return p.PEs[assignment[i]].GPU, int32(i) })
}

func (l *lists) of(list int) []int32 { return l.values[l.starts[list]:l.starts[list+1]] }

// An exchange is a set of messages, at most one for each pair of ranks.
type exchange struct {
	messages []message
	// These hold places in messages, by rank.
	out, in lists
	latest  []int32
}

type message struct {
	from, to int32
	size     sim.Bytes
}

func (e *exchange) begin(ranks int) {
	e.messages, e.latest = e.messages[:0], slices.Repeat([]int32{-1}, ranks)
}

// add puts bytes in a pair's message, and returns its place. All of one sender's
// are added together.
func (e *exchange) add(from, to int32, size sim.Bytes) int32 {
	if i := e.latest[to]; i < 0 || e.messages[i].from != from {
		e.latest[to], e.messages = int32(len(e.messages)), append(e.messages, message{from: from, to: to})
	}
	m := &e.messages[e.latest[to]]
	m.size += min(size, math.MaxInt64-m.size)
	return e.latest[to]
}

// carry makes the messages of some transfers. It returns the copies that leave their
// GPUs, and the message of each.
func (e *exchange) carry(p *lb.Problem, transfers []lb.Transfer) (copies, messages []int32) {
	var bySender lists
	bySender.group(len(p.GPUs), len(transfers), func(i int) (int32, int32) { return p.PEs[transfers[i].From].GPU, int32(i) })
	e.begin(len(p.GPUs))
	e.messages = slices.Grow(e.messages, min(len(transfers), len(p.GPUs)*len(p.GPUs)))
	copies, messages = make([]int32, 0, len(transfers)), make([]int32, 0, len(transfers))
	for _, i := range bySender.values {
		t := transfers[i]
		if from, to := p.PEs[t.From].GPU, p.PEs[t.To].GPU; to != from {
			copies, messages = append(copies, t.Copy), append(messages, e.add(from, to, sim.Bytes(t.Bytes)))
		}
	}
	return copies, messages
}

func (e *exchange) finish() {
	e.out.group(len(e.latest), len(e.messages), func(i int) (int32, int32) { return e.messages[i].from, int32(i) })
	e.in.group(len(e.latest), len(e.messages), func(i int) (int32, int32) { return e.messages[i].to, int32(i) })
}

// issue sends and receives some messages of a rank. If each is set, every arrival wakes
// the instance with the message's place.
func (e *exchange) issue(c *patterns.Context, out, in []int32, each bool) {
	for _, i := range out {
		c.Send(int(e.messages[i].to), 0, e.messages[i].size)
	}
	for _, i := range in {
		if recv := c.Recv(int(e.messages[i].from), 0); each {
			recv.Notify(uint32(i))
		}
	}
}
