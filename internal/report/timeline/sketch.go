package timeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"

	"simrun/internal/report/figure/chart"
	"simrun/patterns/graph"
	"simrun/sim"
	"simrun/topology"
	"simrun/topology/network"
)

// stepStyles leave out the colours of the critical path and of the other steps.
var stepStyles = []chart.Style{
	chart.Series(0), chart.Series(16), chart.Series(32), chart.Series(24), chart.Series(40),
	chart.Series(9), chart.Series(10), chart.Series(11), chart.Series(49), chart.Series(26),
	chart.Series(51), chart.Series(17), chart.Series(18), chart.Series(19), chart.Series(35),
}

// A graphLine is what the second run tells of a graph. For a trace it keeps each step.
// For a figure it is a sketch, which merges what could not be told apart.
type graphLine struct {
	*stepSurvey
	steps []span

	// grain is the least time that a sketch shows, or 0.
	grain sim.Time
	// named holds the steps that have a style of their own.
	named []string
	// rows holds the row of each kind that has just one, and sizes the ranks of each kind.
	rows, sizes map[*graph.Program]int
	// latest holds the place in steps of the last box of each sort.
	latest map[boxSort]int
	// lines holds the messages, and drawn when the last from one row to another left.
	lines []chart.Box
	drawn map[[2]int]sim.Time
	// thinned says that some were too close to others to be drawn.
	thinned bool
}

type boxSort struct {
	rank, style int32
	lane        int // or -1 for communication
}

func (g *graphLine) isSketch() bool { return g != nil && g.grain > 0 }

func (s *stepSurvey) line(ranks []int, end sim.Time, most Limit) *graphLine {
	g := &graphLine{stepSurvey: s}
	if most.Columns == 0 {
		return g
	}
	g.grain, g.latest, g.drawn = max(end/sim.Time(most.Columns), 1), map[boxSort]int{}, map[[2]int]sim.Time{}
	for _, total := range s.sorted(func(_, _ StepTotal) int { return 0 }) {
		if !total.pauses && total.Total > 0 && len(g.named) < len(stepStyles) {
			g.named = append(g.named, total.Name)
		}
	}
	g.rows, g.sizes = map[*graph.Program]int{}, map[*graph.Program]int{}
	shown := map[*graph.Program]int{}
	for row, rank := range ranks {
		program := s.run.Graph[rank]
		g.rows[program] = row
		shown[program]++
		if shown[program] > 1 {
			delete(g.rows, program)
		}
	}
	for _, program := range s.run.Graph {
		g.sizes[program]++
	}
	return g
}

func (g *graphLine) sortOf(s span) boxSort {
	sort := boxSort{s.rank, int32(slices.Index(g.named, g.run.NameOf(s.node))), -1}
	if s.node.Computes() {
		sort.lane = int(s.node.Processor())
	}
	if sort.lane == network.CPULane { // its strip lies above the GPU's
		sort.lane = math.MaxInt
	}
	return sort
}

func (t *Timeline) step(step graph.Step) {
	g, s := t.graph, span{step.Node, int32(step.Rank), step.Start, step.End}
	switch {
	case !t.has(s.rank) || g.idles(step.Node):
	case !g.isSketch():
		if t.admit() {
			g.steps = append(g.steps, s)
		}
	case step.Op != graph.Repeat && s.end > s.start:
		sort := g.sortOf(s)
		// Boxes that are wide enough keep their edges, so that they can be counted.
		if i, ok := g.latest[sort]; ok && s.start <= g.steps[i].end+g.grain/2 && min(s.end-s.start, s.end-g.steps[i].end) < 4*g.grain {
			g.steps[i].start, g.steps[i].end = min(s.start, g.steps[i].start), max(s.end, g.steps[i].end)
			return
		}
		g.latest[sort], g.steps = len(g.steps), append(g.steps, s)
	}
}

// rowFor returns the height of a rank's own row, or else of the one for its kind.
func (t *Timeline) rowFor(rank int32) (height int, found bool) {
	row, found := t.row(rank)
	if !found {
		row, found = t.graph.rows[t.graph.run.Graph[rank]]
	}
	return len(t.ranks) - 1 - row, found
}

func (t *Timeline) sketchMessage(f topology.Flow, issued, arrived sim.Time) {
	if !t.has(f.Src) && !t.has(f.Dst) {
		return
	}
	g := t.graph
	from, hasSource := t.rowFor(f.Src)
	to, hasDestination := t.rowFor(f.Dst)
	// The more rows there are, the fewer lines can cross them.
	apart := g.grain * sim.Time(max(25, len(t.ranks)))
	switch last, some := g.drawn[[2]int{from, to}]; {
	case !hasSource || !hasDestination || from == to:
	case some && issued < last+apart || len(g.lines) >= t.room:
		g.thinned = true
	default:
		g.drawn[[2]int{from, to}] = issued
		g.lines = append(g.lines, chart.Box{X0: issued.Seconds(), Y0: float64(from), X1: arrived.Seconds(), Y1: float64(to)})
	}
}

// graphGantt draws each row's computations above its line, and its communication below.
func (t *Timeline) graphGantt() *chart.Chart {
	g, rows := t.graph, &chart.Axis{Label: "Rank", Ordered: true}
	c := &chart.Chart{Width: chart.TwoColumns, Notes: []string{"Computation lies above each rank's line, and communication below"}}
	alike := false
	for _, rank := range slices.Backward(t.ranks) {
		name, program := fmt.Sprint(rank), g.run.Graph[rank]
		if _, alone := g.rows[program]; alone && g.sizes[program] > 1 {
			name, alike = fmt.Sprintf("%d (×%d)", rank, g.sizes[program]), true
		}
		rows.Names = append(rows.Names, name)
	}
	if alike {
		c.Notes = append(c.Notes, "A row marked ×n stands for n ranks that run the same program, and has the messages and the critical path of them all")
	}
	c.Panels = []chart.Panel{{X: timeAxis(), Y: rows}}
	boxes := t.stepBoxes()
	addBoxes(c, "other steps", chart.Part(0), boxes[-1])
	var listed []int32
	for _, s := range g.steps { // in the order of their first appearance
		if style := g.sortOf(s).style; style >= 0 && !slices.Contains(listed, style) {
			listed = append(listed, style)
			addBoxes(c, Brief(g.named[style], 36), stepStyles[style], boxes[style])
		}
	}
	if len(boxes[-1]) > 0 { // they are drawn first, and listed last
		c.Legend = append(c.Legend[1:], c.Legend[0])
	}
	c.Height = 75 + 3*vg.Length(len(c.Legend)) + max(100, min(40*vg.Length(len(t.ranks)), 420))
	addLines(c, "message", chart.Faint, g.lines)
	if marks := c.Panels[0].Marks; len(g.lines) > 0 { // they go beneath the steps
		c.Panels[0].Marks = slices.Concat(marks[len(marks)-1:], marks[:len(marks)-1])
	}
	if g.thinned {
		c.Notes = append(c.Notes, "Of messages that are close together, only the first is drawn")
	}
	levels, hops := t.criticalSteps()
	c.Panels[0].Marks = append(c.Panels[0].Marks, chart.Segments{Style: chart.Emphasis.Thin(), Segments: hops})
	addLines(c, "critical path", chart.Emphasis, levels)
	return c
}

// stepBoxes returns the boxes of each style. Each lane has a strip of its own, and
// communication takes the first strip that is free.
func (t *Timeline) stepBoxes() map[int32][]chart.Box {
	const inner, outer, mostStrips = 0.07, 0.43, 8
	g := t.graph
	slices.SortStableFunc(g.steps, func(a, b span) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.start, b.start)) })
	var lanes []int
	var free [mostStrips]sim.Time
	strips, used := make([]int, len(g.steps)), 1
	for i, s := range g.steps {
		if i > 0 && s.rank != g.steps[i-1].rank {
			clear(free[:])
		}
		if lane := g.sortOf(s).lane; lane < 0 {
			for strips[i] < mostStrips-1 && free[strips[i]] > s.start+4*g.grain {
				strips[i]++
			}
			free[strips[i]], used = max(free[strips[i]], s.end), max(used, strips[i]+1)
		} else if !slices.Contains(lanes, lane) {
			lanes = append(lanes, lane)
		}
	}
	slices.Sort(lanes)
	boxes := map[int32][]chart.Box{}
	for i, s := range g.steps {
		sort, strip, of, side := g.sortOf(s), strips[i], used, -1.0
		if sort.lane >= 0 {
			strip, of, side = slices.Index(lanes, sort.lane), len(lanes), 1
		}
		y := func(strip int) float64 {
			return t.height(s.rank) + side*(inner+(outer-inner)*float64(strip)/float64(of))
		}
		boxes[sort.style] = append(boxes[sort.style], chart.Box{X0: s.start.Seconds(), X1: s.end.Seconds(), Y0: y(strip), Y1: y(strip + 1)})
	}
	return boxes
}

// criticalSteps draws the path just above a row's line or, where it communicates, just
// below. The hops lead from row to row.
func (t *Timeline) criticalSteps() (lines, hops []chart.Box) {
	const aside = 0.04
	var level chart.Box // the stretch being drawn
	row, known := 0, false
	for _, s := range t.graph.critical {
		next, found := t.rowFor(s.rank)
		y, start, end := float64(next)-aside, s.start.Seconds(), s.end.Seconds()
		if s.node.Computes() || t.graph.idles(s.node) {
			y += 2 * aside
		}
		if known && found && (y == level.Y0 || end-level.X0 < t.graph.grain.Seconds() || next == row && s.end-s.start < t.graph.grain/4) {
			level.X1 = end
			continue
		}
		if known {
			lines = append(lines, level)
		}
		if known && found && next != row {
			hops = append(hops, chart.Box{X0: start, Y0: level.Y0, X1: start, Y1: y})
		}
		level, row, known = chart.Box{X0: start, Y0: y, X1: end, Y1: y}, next, found
	}
	if known {
		lines = append(lines, level)
	}
	return lines, hops
}
