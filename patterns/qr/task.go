// Package qr simulates the tiled QR factorization of SuiteSparse's GPUQREngine.
//
// Plan gives the launches of its bucket scheduler. Tall spreads one matrix over
// GPUs and Many several, and both time them with the model of package gpu.
package qr

import (
	"fmt"
	"iter"
	"slices"

	"simrun/sim"
)

// Tile is the side of a tile.
const Tile = 32

// Limits on a problem.
const (
	MaxSide  = 1 << 27 // rows or columns
	MaxTiles = 1 << 28
	MaxPanel = 16
)

const (
	tileBytes = 8 * Tile * Tile
	// ReflectorTile is the memory that holds one factorization's reflectors.
	ReflectorTile sim.Bytes = 8 * (Tile + 1) * Tile
)

// A Matrix is the shape of what is factorized.
type Matrix struct {
	Rows, Cols int
	// Stair holds, for each column of tiles, its last row that is not zero. If nil,
	// the matrix is dense.
	Stair []int
}

// Tiles returns how many tiles cover n rows or columns.
func Tiles(n int) int { return (n + Tile - 1) / Tile }

// Check reports a shape that makes no sense or passes the limits.
func (m Matrix) Check() error {
	switch {
	case min(m.Rows, m.Cols) < 1 || max(m.Rows, m.Cols) > MaxSide:
		return fmt.Errorf("a matrix has from 1 to %d rows and columns, not %d x %d", MaxSide, m.Rows, m.Cols)
	case Tiles(m.Rows)*Tiles(m.Cols) > MaxTiles:
		return fmt.Errorf("%d x %d passes the limit of %d tiles of %d x %d; use a smaller matrix", m.Rows, m.Cols, MaxTiles, Tile, Tile)
	case m.Stair == nil:
		return nil
	case len(m.Stair) != Tiles(m.Cols):
		return fmt.Errorf("%d columns need %d steps, not %d; give the last nonzero row of each %d columns", m.Cols, Tiles(m.Cols), len(m.Stair), Tile)
	case !slices.IsSorted(m.Stair):
		return fmt.Errorf("a staircase never goes back up; give the last nonzero row of each %d columns in rising order", Tile)
	case m.Stair[0] < 0 || m.Stair[len(m.Stair)-1] >= m.Rows:
		return fmt.Errorf("a step lies outside the matrix; write rows from 0 to %d", m.Rows-1)
	}
	return nil
}

// small reports whether one task factorizes the whole matrix.
func (m Matrix) small() bool { return m.Rows <= 3*Tile && m.Cols <= Tile }

// reach returns how many rows take part in a column of tiles: those that are not
// zero there, and those down to the diagonal.
func (m Matrix) reach(col int) int {
	if m.Stair == nil {
		return m.Rows
	}
	return min(m.Rows, max(m.Stair[col]+1, min(m.Cols, Tile*(col+1))))
}

// Options are the scheduler's settings.
type Options struct {
	// Panel is the most row tiles in a bundle.
	Panel int
	// Granularity is the most column tiles in an apply.
	Granularity int
	// Pipelining fuses a bundle's next factorization with its apply.
	Pipelining bool
}

// Defaults returns the settings of GPUQREngine.
func Defaults() Options { return Options{Panel: 3, Granularity: 16} }

func (o Options) check() error {
	if o.Panel < 2 || o.Panel > MaxPanel || o.Granularity < 1 {
		return fmt.Errorf("a panel has from 2 to %d tiles and an apply at least 1, not %d and %d", MaxPanel, o.Panel, o.Granularity)
	}
	return nil
}

// A Shape is all that decides what a task costs. One that both applies and
// factorizes is fused.
type Shape struct {
	// Apply counts the row tiles that it applies reflectors to, over Width column
	// tiles, and Factorize those that it factorizes.
	Apply, Width, Factorize int32
	// A matrix of at most three tiles in one column is a single task, which has its
	// Rows and Cols and nothing else.
	Rows, Cols int16
}

// Flops returns GPUQREngine's own count, in which a tile at the edge is full.
func (s Shape) Flops() int64 { return s.applyFlops() + s.factorizeFlops() }

func (s Shape) applyFlops() int64 {
	if s.Apply == 0 {
		return 0
	}
	return Tile * Tile * int64(s.Width) * int64(128*s.Apply-29)
}

func (s Shape) factorizeFlops() int64 {
	if s.Factorize > 0 {
		return 99_328*int64(s.Factorize) - 30_528
	}
	if s.Rows == 0 {
		return 0
	}
	m, n := int64(s.Rows), int64(s.Cols)
	v := min(m, n)
	return 2*(m-1) + v*(4*m*n+5*n+2*m+6) - (2*n+m+2)*v*(v+1) + v*(v+1)*(2*v+1)/3 - 2*(m-v+1)*(n-v) - 2*(m-v-1)
}

// A Task is the work of one thread block.
type Task struct {
	Shape
	// Tiles are the row tiles that it changes.
	Tiles []int32
	// Reflectors is the column whose reflectors it applies, or else makes.
	Reflectors int
	// From and To bound the column tiles that it changes; To is not one of them.
	From, To int
	// Edge is set for a plain factorization that reaches past the matrix.
	Edge bool
}

// String names the kind of task by its heights: F3, A2, A3F2, or W for a whole matrix.
func (t Task) String() string {
	switch {
	case t.Rows > 0:
		return "W"
	case t.Factorize == 0:
		return fmt.Sprintf("A%d", t.Apply)
	case t.Apply > 0:
		return fmt.Sprintf("A%dF%d", t.Apply, t.Factorize)
	case t.Edge:
		return fmt.Sprintf("F%de", t.Factorize)
	}
	return fmt.Sprintf("F%d", t.Factorize)
}

// A Launch is the tasks of one round of the scheduler.
type Launch struct {
	// ReflectorTiles counts those in use: one for each bundle, two if it is fused.
	ReflectorTiles int
	runs           []taskRun
}

// A taskRun is a task and those like it in the columns that follow.
type taskRun struct {
	Task
	count int
}

// Tasks yields the tasks in the scheduler's order.
func (l *Launch) Tasks() iter.Seq[Task] {
	return func(yield func(Task) bool) {
		for _, run := range l.runs {
			for range run.count {
				if !yield(run.Task) {
					return
				}
				run.From, run.To = run.To, run.To+int(run.Width)
			}
		}
	}
}
