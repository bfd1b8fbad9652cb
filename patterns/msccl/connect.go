package msccl

import "fmt"

// A connection carries messages in order, with no tags.
type connection struct{ from, to, channel int }

// ends holds the block at each end of a connection, and their steps on it.
type ends struct {
	sender, receiver *block
	sends, receives  []*step
}

// connect pairs each send with its receive.
func (s *Schedule) connect() (map[connection]*ends, error) {
	all := map[connection]*ends{}
	var order []connection
	at := func(c connection) *ends {
		if all[c] == nil {
			all[c], order = &ends{}, append(order, c)
		}
		return all[c]
	}
	for rank, g := range s.gpus {
		for id := range g.blocks {
			b := &g.blocks[id]
			for i := range b.steps {
				st, shared := &b.steps[i], false
				if st.sends {
					e := at(connection{rank, b.send, b.channel})
					shared, e.sender, e.sends = e.sender != nil && e.sender != b, b, append(e.sends, st)
				}
				if st.receives {
					e := at(connection{b.receive, rank, b.channel})
					shared, e.receiver, e.receives = shared || e.receiver != nil && e.receiver != b, b, append(e.receives, st)
				}
				if shared {
					return nil, fmt.Errorf("line %d: two blocks of rank %d use one connection; give them different channels", st.line, rank)
				}
			}
		}
	}
	for _, c := range order {
		if err := all[c].check(c); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (e *ends) check(c connection) error {
	both := min(len(e.sends), len(e.receives))
	for i, send := range e.sends[:both] {
		if receive := e.receives[i]; receive.count != send.count {
			return fmt.Errorf("line %d: rank %d sends %d chunks, but on line %d rank %d receives %d", send.line, c.from, send.count, receive.line, c.to, receive.count)
		}
	}
	switch {
	case len(e.sends) > both:
		return fmt.Errorf("line %d: rank %d sends rank %d more messages on channel %d than that receives", e.sends[both].line, c.from, c.to, c.channel)
	case len(e.receives) > both:
		return fmt.Errorf("line %d: rank %d is stuck, since it receives more messages on channel %d than rank %d sends it", e.receives[both].line, c.to, c.channel, c.from)
	}
	return nil
}
