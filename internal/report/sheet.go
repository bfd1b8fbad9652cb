package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"

	"simrun/internal/table"
)

// A sheet is a table as people get it.
type sheet struct {
	caption string
	// constants say what is the same in every row, as "nodes = 8".
	constants []string
	// blocks each have all the rows, and begin with the columns that tell those apart.
	blocks [][]*column
	// marked says what the marks mean, and notes what other signs do.
	marked  string
	notes   []string
	leftOut []string
	width   int
}

// A column has its cells as text.
type column struct {
	name, heading string
	cells         []string
	// unit is Text only if no cell is a number.
	unit table.Unit
	// marks is nil unless the column has the times that are compared.
	marks []bool
	width int
	// identifies is set if the column says which point a row is about.
	identifies, constant bool
}

const (
	meanTime  = "mean_s"
	shortcuts = "shortcuts"
	gutter    = 2
	// pageWidth is about how many characters of small type fit across two columns of a paper.
	pageWidth = 110
)

var (
	spreads = []string{"min_s", "median_s", "max_s", "sd_s"}
	// headlines come straight after the times, and traffic last.
	headlines = []string{"tokens_per_s", "mfu", "memory_bytes", "fits"}
	traffic   = []string{"messages", "bytes_sent"}
	// details are shown only where there is room, which the first ones get first.
	details = [][]string{
		{"busbw_GBps"}, {"migrations"}, {"nccl_protocol"}, {"nccl_channels"}, {"bytes_migrated"}, {"none_s"}, {"alone_s"}, {"algbw_GBps"},
		{"weights_bytes", "gradients_bytes", "optimizer_bytes", "activations_bytes"},
		{"messages"}, {"bytes_sent"}, {"samples"}, {"num_ops"}, {"launches"}, {"tasks"}, {"flops"}, {"reflector_bytes"},
	}
	// obvious holds the tables whose keys are clear without them.
	obvious = []string{"pattern", "balancer", "training", "cluster", "noise"}
)

func (v View) layOut(caption string, t *table.Table, chosen []string) *sheet {
	s := &sheet{caption: caption, width: cmp.Or(v.Width, usualWidth)}
	switch {
	case v.Format == "table":
	case v.Select != nil && !v.selectsAll(): // the author has decided what fits
		s.width = math.MaxInt32
	case v.Format == "latex":
		s.width = pageWidth
	default:
		s.width = usualWidth
	}
	all, steady := columnsOf(t), hasNoSpread(t)
	if steady && !v.selectsAll() {
		all[t.Index(meanTime)].heading = "time"
	}
	shown := s.choose(t, all, chosen)
	if v.Select == nil {
		shown = s.condense(t, all, steady)
	}
	s.mark(t, all, shown)
	for _, c := range shown {
		c.measure(s.width / 2)
	}
	if len(s.deal(shown)) > 1 && v.Select == nil && len(t.Rows) > 1 {
		s.abbreviate(shown)
		shown = s.dropDetails(shown)
	}
	s.blocks = s.deal(shown)
	return s
}

// columnsOf writes out all of a table's columns.
func columnsOf(t *table.Table) (all []*column) {
	identity := max(t.Axes, t.Index("ranks")+1, t.Index("phase")+1)
	for i, name := range t.Columns {
		c := &column{name: name, heading: table.Heading(name), identifies: i < identity, constant: true, unit: table.Text}
		for _, row := range t.Rows {
			cell := row[i]
			if cell.Numeric() {
				c.unit = cell.Unit
			}
			c.constant = c.constant && cell == t.Rows[0][i]
			if !c.identifies {
				cell = table.Field{Name: name, Cell: cell}.Readable()
			}
			c.cells = append(c.cells, cmp.Or(table.Printable(cell.String()), "-"))
		}
		if top, rest, _ := strings.Cut(name, "."); slices.Contains(obvious, top) {
			// A heading is short only if --select would take it.
			if meant, _ := table.Find(rest, t.Columns); meant == name || repeats(t, meant, name) {
				c.heading = rest
			}
		}
		all = append(all, c)
	}
	return all
}

// repeats reports whether a column of results only says again what an axis does.
func repeats(t *table.Table, result, axis string) bool {
	return strings.HasSuffix(axis, "."+result) && t.Index(result) >= t.Axes &&
		!slices.ContainsFunc(t.AllRows(), func(row int) bool { return t.Cell(row, result).Exact() != t.Cell(row, axis).Exact() })
}

func hasNoSpread(t *table.Table) bool {
	return t.Index(meanTime) >= 0 && !slices.ContainsFunc(t.AllRows(), func(row int) bool { return t.Cell(row, "min_s") != t.Cell(row, "max_s") })
}

// choose returns the columns that were asked for. The caption keeps what else is fixed about the points.
func (s *sheet) choose(t *table.Table, all []*column, chosen []string) (shown []*column) {
	for _, name := range chosen {
		if i := t.Index(name); i >= 0 {
			shown = append(shown, all[i])
		}
	}
	for _, c := range all {
		if c.identifies && c.constant && !slices.Contains(chosen, c.name) {
			s.addConstant(c)
		}
	}
	return shown
}

func (s *sheet) addConstant(c *column) {
	if len(c.cells) > 0 && c.cells[0] != "-" {
		s.constants = append(s.constants, c.heading+" = "+c.cells[0])
	}
}

// reorder puts a summary's results in their order of interest.
func reorder(t *table.Table, all []*column) []*column {
	times := max(t.Index(meanTime), t.Index("sd_s"))
	if times < 0 {
		return all
	}
	place := func(c *column) int {
		if i := slices.Index(headlines, c.name); i >= 0 {
			return i
		}
		return len(headlines) + 1 + slices.Index(traffic, c.name)
	}
	all = slices.Clone(all)
	slices.SortStableFunc(all[times+1:], func(a, b *column) int { return cmp.Compare(place(a), place(b)) })
	return all
}

// condense returns the columns that say something about a row.
func (s *sheet) condense(t *table.Table, all []*column, steady bool) (shown []*column) {
	for _, c := range reorder(t, all) {
		isTime := c.name == meanTime || slices.Contains(spreads, c.name)
		switch {
		case isTime && steady && c.name != meanTime:
		case slices.ContainsFunc(t.Columns[:t.Axes], func(axis string) bool { return repeats(t, c.name, axis) }):
		case isTime:
			shown = append(shown, c)
		case c.constant && (len(t.Rows) > 1 || c.name == "samples" || c.name == "num_ops" || c.name == shortcuts):
			s.addConstant(c)
		default:
			shown = append(shown, c)
		}
	}
	if len(shown) == 0 { // all rows are alike
		s.constants = nil
		return all
	}
	return shown
}

// measure finds the column's width, and cuts the middle out of any text that is wider than most.
func (c *column) measure(most int) {
	fit := func(text string) string {
		if width := runewidth.StringWidth(text); width > most {
			text = runewidth.Truncate(text, most/2, "…") + runewidth.TruncateLeft(text, width-most/2, "")
		}
		return text
	}
	c.heading = fit(table.Printable(c.heading))
	c.width = runewidth.StringWidth(c.heading)
	for i, cell := range c.cells {
		c.cells[i] = fit(cell)
		c.width = max(c.width, runewidth.StringWidth(c.cells[i]))
	}
}

func widthOf(columns []*column) (width int) {
	for _, c := range columns {
		width += gutter + c.width
		if c.marks != nil {
			width++
		}
	}
	return width
}

// abbreviate puts letters in the place of the long names of shortcuts.
func (s *sheet) abbreviate(shown []*column) {
	i := slices.IndexFunc(shown, func(c *column) bool { return c.name == shortcuts })
	if i < 0 {
		return
	}
	c, letters := shown[i], map[string]string{"-": "-"}
	var meanings []string
	for row, cell := range c.cells {
		if letters[cell] == "" {
			letters[cell] = string(rune('a' + len(meanings)))
			meanings = append(meanings, letters[cell]+" = "+cell)
		}
		c.cells[row] = letters[cell]
	}
	c.measure(s.width / 2)
	s.notes = append(s.notes, "Shortcuts: "+strings.Join(meanings, ", ")+".")
}

// dropDetails leaves out those that would take a further block.
func (s *sheet) dropDetails(all []*column) []*column {
	without := func(groups [][]string) []*column {
		names := slices.Concat(groups...)
		return slices.DeleteFunc(slices.Clone(all), func(c *column) bool { return !c.identifies && slices.Contains(names, c.name) })
	}
	fewest := len(s.deal(without(details)))
	var dropped [][]string
	for i, group := range details {
		if len(s.deal(without(slices.Concat(dropped, details[i+1:])))) > fewest {
			dropped = append(dropped, group)
		}
	}
	kept := without(dropped)
	for _, c := range all {
		if !slices.Contains(kept, c) {
			s.leftOut = append(s.leftOut, c.heading)
		}
	}
	return kept
}

// deal fills blocks with the columns, in order. A run of times stays together if it can.
func (s *sheet) deal(columns []*column) (blocks [][]*column) {
	if widthOf(columns) <= s.width {
		return [][]*column{columns}
	}
	identity := slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return !c.identifies })
	rest := slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return c.identifies })
	// Numbers join the blocks if nothing else does, or if that would leave little room.
	tooWide := func(c *column) bool { return widthOf(identity)+widthOf([]*column{c}) > s.width }
	if rows := len(columns[0].cells); len(identity) == 0 && rows > 1 || 3*widthOf(identity) > 2*s.width || slices.ContainsFunc(rest, tooWide) {
		identity, rest = []*column{numbering(rows)}, columns
	}
	block := slices.Clone(identity)
	for len(rest) > 0 {
		n := 1
		for n < len(rest) && rest[0].unit == table.Seconds && rest[n].unit == table.Seconds {
			n++
		}
		if len(block) == len(identity) || widthOf(identity)+widthOf(rest[:n]) > s.width || rest[0].unit == block[len(block)-1].unit {
			n = 1
		}
		if len(block) > len(identity) && widthOf(block)+widthOf(rest[:n]) > s.width {
			blocks, block = append(blocks, block), slices.Clone(identity)
		}
		block, rest = append(block, rest[:n]...), rest[n:]
	}
	return append(blocks, block)
}

func numbering(rows int) *column {
	c := &column{heading: "row", unit: table.Number}
	for row := range rows {
		c.cells = append(c.cells, strconv.Itoa(row+1))
	}
	c.measure(usualWidth)
	return c
}
