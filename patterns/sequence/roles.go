package sequence

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// roles holds each rank's part in a step: absent, or how far ahead its peer is.
type roles []int32

const absent = math.MinInt32

func (r roles) include(rank int) bool { return r == nil || r[rank] != absent }

// A cast sorts the ranks into classes that have the same part in every step, and so
// can share a program.
type cast struct {
	classes []int32 // by rank
	known   map[casting]roles
}

// A casting is all that a step's roles depend on.
type casting struct {
	groups Groups
	only   string
	offset int
}

func newCast(ranks int) *cast { return &cast{make([]int32, ranks), map[casting]roles{}} }

func (c *cast) rolesIn(s *Step) roles {
	key := casting{groups: s.Groups}
	if s.Only != nil {
		key.only = fmt.Sprint(s.Only)
	}
	if t := s.Transfer; t != nil && t.Receives {
		key.offset = -t.Offset
	} else if t != nil {
		key.offset = t.Offset
	}
	if s.Only == nil && s.Transfer == nil && s.Groups.only.Size() == 0 {
		return nil
	}
	if c.known[key] == nil {
		c.known[key] = newRoles(s, key.offset, len(c.classes))
		c.split(c.known[key])
	}
	return c.known[key]
}

func newRoles(s *Step, offset, ranks int) roles {
	r, groups := slices.Repeat(roles{absent}, ranks), slices.Collect(s.Groups.All(ranks))
	chosen := map[int]bool{}
	for _, number := range s.Only {
		chosen[number] = true
	}
	for i, g := range groups {
		if s.Only != nil && !chosen[i] && !chosen[i-len(groups)] || i+offset < 0 || i+offset >= len(groups) {
			continue
		}
		peers := groups[i+offset]
		for member := range min(g.Size(), peers.Size()) {
			r[g.Rank(member)] = int32(peers.Rank(member) - g.Rank(member))
		}
	}
	return r
}

// split divides each class by its ranks' roles.
func (c *cast) split(r roles) {
	numbers := map[[2]int32]int32{}
	for rank, class := range c.classes {
		key := [2]int32{class, r[rank]}
		if numbers[key] == 0 {
			numbers[key] = int32(len(numbers) + 1)
		}
		c.classes[rank] = numbers[key]
	}
}

// checkTransfers finds a pair of ranks between which more or less is sent than received.
func (s *step) checkTransfers(ranks int) error {
	surplus := map[[2]int]float64{}
	s.countTransfers(ranks, 1, nil, surplus)
	for _, pair := range slices.SortedFunc(maps.Keys(surplus), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
		if n := surplus[pair]; n > 0 {
			return fmt.Errorf("rank %d sends %.0f more messages to rank %d than that receives", pair[0], n, pair[1])
		} else if n < 0 {
			return fmt.Errorf("rank %d receives %.0f more messages from rank %d than that sends", pair[1], -n, pair[0])
		}
	}
	return nil
}

func (s *step) countTransfers(ranks int, times float64, outer []roles, surplus map[[2]int]float64) {
	times, outer = times*float64(max(s.Repeat, 1)), append(outer, s.roles)
	for _, inner := range s.inner {
		inner.countTransfers(ranks, times, outer, surplus)
	}
	for rank := 0; s.Transfer != nil && rank < ranks; rank++ {
		switch peer := rank + int(s.roles[rank]); {
		case slices.ContainsFunc(outer, func(r roles) bool { return !r.include(rank) }):
		case s.Transfer.Receives:
			surplus[[2]int{peer, rank}] -= times
		default:
			surplus[[2]int{rank, peer}] += times
		}
	}
}
