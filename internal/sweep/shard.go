package sweep

import (
	"container/heap"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"simrun/internal/config"
	"simrun/internal/experiment"
)

// A Shard is one of Count parts of a sweep, counting from 1.
type Shard struct{ Index, Count int }

// Whole is a sweep that is not split.
var Whole = Shard{1, 1}

// ParseShard reads "I/N".
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	if indexErr != nil || countErr != nil || i < 1 || i > n || n > config.MaxPoints {
		return Shard{}, fmt.Errorf("write I/N, such as 2/8, with I from 1 to N and N at most %d", config.MaxPoints)
	}
	return Shard{i, n}, nil
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Of returns the places of the shard's points, in order.
func (s Shard) Of(points []*experiment.Point) []int { return Split(points, s.Count)[s.Index-1] }

// Split deals the points out to count shards: the costliest first, each to the
// shard with the least so far.
func Split(points []*experiment.Point, count int) [][]int {
	places := make([]int, len(points))
	for i := range places {
		places[i] = i
	}
	shards, loads := make([][]int, count), make(lightest, count)
	for i := range loads {
		loads[i].shard = i
	}
	for _, place := range costliestFirst(points, places) {
		least := &loads[0]
		shards[least.shard] = append(shards[least.shard], place)
		least.seconds += points[place].Cost().Seconds
		heap.Fix(&loads, 0)
	}
	for _, shard := range shards {
		slices.Sort(shard)
	}
	return shards
}

// lightest is a heap of shards by their load. It never grows or shrinks.
type lightest []struct {
	seconds float64
	shard   int
}

func (h lightest) Len() int      { return len(h) }
func (h lightest) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h lightest) Push(any)      {}
func (h lightest) Pop() any      { return nil }

func (h lightest) Less(i, j int) bool {
	return h[i].seconds < h[j].seconds || h[i].seconds == h[j].seconds && h[i].shard < h[j].shard
}
