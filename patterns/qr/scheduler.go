package qr

import (
	"errors"
	"iter"
	"slices"
)

// Plan yields the launches that factorize m. A launch, with its tasks' Tiles, is
// valid until the next one.
func Plan(m Matrix, o Options) (iter.Seq[*Launch], error) {
	if err := errors.Join(m.Check(), o.check()); err != nil {
		return nil, err
	}
	return plan(m, o), nil
}

func plan(m Matrix, o Options) iter.Seq[*Launch] {
	return func(yield func(*Launch) bool) {
		if m.small() {
			whole := Task{Shape: Shape{Rows: int16(m.Rows), Cols: int16(m.Cols)}, Tiles: []int32{0, 1, 2}[:Tiles(m.Rows)], To: 1}
			yield(&Launch{runs: []taskRun{{whole, 1}}})
			return
		}
		for s := newScheduler(m, o); s.round(); {
			if !yield(&s.launch) {
				return
			}
		}
	}
}

// A bucket holds the idle row tiles whose leftmost nonzero tile is in its column.
type bucket struct {
	top, idle int32 // a stack, linked through scheduler.below
	bundles   int32
	touched   bool
}

// A bundle is some row tiles that are factorized together in a column, and then
// apply their reflectors to the columns that follow.
type bundle struct {
	// rows[0] is the tile that was left behind, triangular, in the last column. The
	// next size are the bundle's own, of which the last joined have just joined it.
	rows               [1 + MaxPanel]int32
	size, joined       int32
	column             int32
	apply, factorizing bool
}

func (b *bundle) tiles() []int32 { return b.rows[1 : 1+b.size] }

type scheduler struct {
	Matrix
	Options
	buckets    []bucket
	below      []int32
	triangular []bool
	bundles    []bundle
	// touched lists the buckets that have gained a tile in this round. Only they can
	// start a bundle, so that a round need not cost a look at every column.
	touched []int32
	// The columns before the wavefront are finished.
	wavefront int32
	launch    Launch
}

func newScheduler(m Matrix, o Options) *scheduler {
	s := &scheduler{
		Matrix: m, Options: o,
		buckets: make([]bucket, Tiles(m.Cols)), below: make([]int32, Tiles(m.Rows)), triangular: make([]bool, Tiles(m.Rows)),
	}
	placed := 0
	for column := range s.buckets {
		end := Tiles(m.reach(column))
		for tile := end - 1; tile >= placed; tile-- {
			s.push(int32(column), int32(tile), false)
		}
		placed = end
	}
	return s
}

func (s *scheduler) push(column, tile int32, triangular bool) {
	b := &s.buckets[column]
	s.below[tile], s.triangular[tile] = b.top, triangular
	b.top, b.idle = tile, b.idle+1
	if !b.touched {
		b.touched, s.touched = true, append(s.touched, column)
	}
}

// fill moves idle tiles into a bundle until it is full, and returns them.
func (s *scheduler) fill(b *bundle) []int32 {
	from, had := &s.buckets[b.column], b.size
	for ; from.idle > 0 && int(b.size) < s.Panel; from.idle-- {
		b.size++
		b.rows[b.size], from.top = from.top, s.below[from.top]
	}
	return b.tiles()[had:]
}

// round makes the next launch, and reports whether there is one.
func (s *scheduler) round() bool {
	s.advance()
	if s.Pipelining {
		s.grow()
	}
	s.create()
	s.launch.runs, s.launch.ReflectorTiles = s.launch.runs[:0], 0
	for i := range s.bundles {
		s.emit(&s.bundles[i])
	}
	return len(s.bundles) > 0
}

// advance takes every bundle past the launch that has just ended.
func (s *scheduler) advance() {
	for i := 0; i < len(s.bundles); {
		if s.moveOn(&s.bundles[i]) {
			i++
			continue
		}
		last := len(s.bundles) - 1
		s.bundles[i], s.bundles = s.bundles[last], s.bundles[:last]
	}
}

// moveOn reports whether the bundle lives on.
func (s *scheduler) moveOn(b *bundle) bool {
	s.buckets[b.column].bundles--
	tiles := b.tiles()
	if b.apply && len(tiles) > 0 {
		lowest := slices.Min(tiles)
		copy(tiles[1:], tiles[:slices.Index(tiles, lowest)])
		tiles[0] = lowest
	}
	if !b.factorizing {
		for _, tile := range tiles {
			s.push(b.column, tile, false)
		}
		return false
	}
	s.push(b.column, tiles[0], true)
	copy(b.rows[:], tiles)
	b.size, b.joined, b.column, b.apply, b.factorizing = b.size-1, 0, b.column+1, true, false
	if int(b.column) == len(s.buckets) {
		return false
	}
	s.buckets[b.column].bundles++
	return true
}

// grow lets bundles that are about to apply take in idle tiles and factorize at once.
func (s *scheduler) grow() {
	for i := range s.bundles {
		if b := &s.bundles[i]; b.size > 0 {
			joined := s.fill(b)
			slices.Sort(joined)
			b.joined = int32(len(joined))
			b.factorizing = b.size > 1 || s.buckets[b.column].bundles == 1 && s.wavefront == b.column-1
		}
	}
}

// create bundles up the idle tiles.
func (s *scheduler) create() {
	slices.Sort(s.touched)
	first := s.wavefront
	for _, column := range s.touched {
		from := &s.buckets[column]
		from.touched = false
		for column >= first && (from.idle > 1 || from.idle == 1 && from.top == column && !s.triangular[column]) {
			s.bundles = append(s.bundles, bundle{column: column, factorizing: true})
			tiles := s.fill(&s.bundles[len(s.bundles)-1])
			// Each tile goes first if it is the lowest so far, and otherwise second.
			for i := 1; i < len(tiles); i++ {
				tile := tiles[i]
				copy(tiles[2:], tiles[1:i])
				tiles[0], tiles[1] = min(tiles[0], tile), max(tiles[0], tile)
			}
			from.bundles++
			if column == s.wavefront && len(tiles) == 1 && from.bundles == 1 {
				s.wavefront++
			}
		}
	}
	s.touched = s.touched[:0]
}

func (s *scheduler) emit(b *bundle) {
	l, column := &s.launch, int(b.column)
	l.ReflectorTiles++
	if !b.apply {
		edge := Tile*int(slices.Max(b.tiles())+1) > s.Rows || Tile*(column+1) > s.Cols
		l.runs = append(l.runs, taskRun{Task{Shape{Factorize: b.size}, b.tiles(), column, column, column + 1, edge}, 1})
		return
	}
	height, from := 1+b.size-b.joined, column
	if b.factorizing {
		l.ReflectorTiles++
		fused := Shape{Apply: height, Width: 1, Factorize: b.size}
		l.runs = append(l.runs, taskRun{Task{fused, b.rows[:1+b.size], column - 1, from, from + 1, false}, 1})
		from++
	}
	for from < len(s.buckets) {
		width := min(s.Granularity, len(s.buckets)-from)
		count := (len(s.buckets) - from) / width
		l.runs = append(l.runs, taskRun{Task{Shape{Apply: height, Width: int32(width)}, b.rows[:height], column - 1, from, from + width, false}, count})
		from += count * width
	}
}
