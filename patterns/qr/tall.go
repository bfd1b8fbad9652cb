package qr

import (
	"errors"
	"sort"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/workload"
	"simrun/sim"
	"simrun/topology"
)

// Tall is one matrix, cut into a band of rows for each GPU. Each factorizes its band,
// and the triangles that remain meet in a binomial tree. Every merge factorizes two
// triangles with their rows interleaved, which is a staircase.
type Tall struct {
	Matrix
	Options
	Efficiency
}

// A triangle is what a factorization leaves: some rows, of which the first begins
// in some column and each of the others one further right.
type triangle struct{ rows, column int }

// Schedule plans the factorization on a given number of GPUs. Those beyond the number of row
// tiles stay idle.
func (t Tall) Schedule(device topology.GPU, ranks int) (*workload.Schedule, error) {
	if err := errors.Join(t.Check(), t.Options.check(), t.Efficiency.check()); err != nil {
		return nil, err
	}
	schedule := workload.NewSchedule(ranks)
	plans, timed := profiles{t.Options, map[profileKey]*profile{}}, map[*profile]*workload.Kernels{}
	factorize := func(rank int, m Matrix) triangle {
		p := plans.of(m)
		if timed[p] == nil {
			timed[p] = t.kernels(device, p)
		}
		schedule.Launch(rank, timed[p])
		return triangle{min(m.usedRows(), m.Cols), t.Cols - m.Cols}
	}
	bands := min(ranks, Tiles(t.usedRows()))
	var reduce func(rank int) triangle
	reduce = func(rank int) triangle {
		own := factorize(rank, t.band(rank, bands))
		for i := range collective.Deep.Children(rank, bands) {
			child := collective.Deep.Child(rank, i)
			other := reduce(child)
			schedule.Send(child, rank, t.bytes(other))
			own = factorize(rank, t.stack(own, other))
		}
		return own
	}
	reduce(0)
	return schedule, nil
}

func (m Matrix) usedRows() int { return m.reach(Tiles(m.Cols) - 1) }

// band returns the i-th of n bands of whole tiles, less the zero columns on its left.
func (m Matrix) band(i, n int) Matrix {
	tiles := patterns.Span{Size: sim.Bytes(Tiles(m.usedRows()))}.Piece(i, n)
	first, end := Tile*int(tiles.Offset), Tile*int(tiles.Offset+tiles.Size)
	if i == n-1 {
		end = m.Rows
	}
	skipped := sort.Search(Tiles(m.Cols), func(column int) bool { return m.reach(column) > first })
	band := Matrix{Rows: end - first, Cols: m.Cols - Tile*skipped}
	for column := skipped; column < len(m.Stair); column++ {
		band.Stair = append(band.Stair, min(m.reach(column), end)-first-1)
	}
	return band
}

// stack returns the staircase of two triangles, of which b begins no further left.
func (m Matrix) stack(a, b triangle) Matrix {
	stacked := Matrix{Rows: a.rows + b.rows, Cols: m.Cols - a.column}
	for column := range Tiles(stacked.Cols) {
		end := min(m.Cols, a.column+Tile*(column+1))
		stacked.Stair = append(stacked.Stair, min(end-a.column, a.rows)+max(0, min(end-b.column, b.rows))-1)
	}
	return stacked
}

// bytes returns the size of a triangle, packed.
func (m Matrix) bytes(t triangle) sim.Bytes {
	return 8 * sim.Bytes(t.rows*(m.Cols-t.column)-t.rows*(t.rows-1)/2)
}
