package chart

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot/vg"

	"simrun/internal/table"
)

type tick struct {
	value float64
	lines []string
}

// ticks are what an axis shows at one length.
type ticks struct {
	title    string
	labelled []tick
	minor    []float64
	// upright turns the labels to read upwards.
	upright bool
}

func (t ticks) each(do func(v float64, length vg.Length)) {
	for _, one := range t.labelled {
		do(one.value, tickLength)
	}
	for _, v := range t.minor {
		do(v, tickLength/2)
	}
}

// extent returns the size of the largest label.
func (t ticks) extent() (size vg.Point) {
	for _, one := range t.labelled {
		size.X, size.Y = max(size.X, small.widest(one.lines)), max(size.Y, small.height(one.lines))
	}
	if t.upright {
		size.X, size.Y = size.Y, size.X
	}
	return size
}

// ticks returns the densest round values whose labels keep apart.
func (r *ruler) ticks(length vg.Length, across bool) ticks {
	if r.Names != nil {
		return r.nameTicks(length, across)
	}
	title, format := r.notation()
	best := ticks{title: title}
	for _, values := range r.candidates() {
		if r.broken && (len(values) == 0 || values[0] != 0) {
			values = slices.Insert(values, 0, 0)
		}
		if len(values) < min(2, len(r.values)) || len(values) > 14 {
			continue
		}
		best.labelled = make([]tick, len(values))
		for i, v := range values {
			best.labelled[i] = tick{v, []string{format(v)}}
		}
		if kept := r.thin(best.labelled, length, across); len(kept) == len(values) {
			break
		}
	}
	best.labelled = r.thin(best.labelled, length, across)
	if low, high := r.bounds(); r.log && !r.Swept && r.Unit != table.Bytes && high < 1e7*low {
		best.minor = decades(low, high, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9)
	}
	return best
}

// thin leaves out the labels that would come too close to the one before.
func (r *ruler) thin(all []tick, length vg.Length, across bool) (kept []tick) {
	for _, t := range all {
		if len(kept) == 0 || r.apart(kept[len(kept)-1], t, length, across) {
			kept = append(kept, t)
		}
	}
	return kept
}

func (r *ruler) apart(a, b tick, length vg.Length, across bool) bool {
	need, room := vg.Length(15), length*(r.share(b.value)-r.share(a.value))
	if across {
		need, room = max(need, (small.widest(a.lines)+small.widest(b.lines))/2+5), r.centre(b, length)-r.centre(a, length)
	} else if a.value == 0 && r.broken {
		need = small.leading()
	}
	return room >= need && a.lines[0] != b.lines[0]
}

// centre places a label along a horizontal axis, short of the edge of the page.
func (r *ruler) centre(t tick, length vg.Length) vg.Length {
	at, half := length*r.share(t.value), small.widest(t.lines)/2
	if r.Min != nil { // there is no margin to keep it from the panel before
		at = max(at, half)
	}
	return min(at, length+panelGap-1-half)
}

// isRound reports whether a value is short enough to be a tick.
func isRound(v float64) bool {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 4, 64), 64)
	return isWhole(v) || short == v
}

// candidates returns sets of ticks, from dense to sparse.
func (r *ruler) candidates() [][]float64 {
	low, high := r.bounds()
	var sets [][]float64
	if r.Swept && len(r.values) <= 10 && (len(r.values) == 1 || r.all(isRound)) {
		sets = append(sets, r.values)
	}
	binary := r.Unit == table.Bytes && (!r.Swept || r.all(func(v float64) bool { return math.Mod(v, 10) != 0 || math.Mod(v, 1024) == 0 }))
	counted := (r.Unit == table.Bytes || r.Unit == table.Number && r.Swept) && r.all(isWhole)
	switch {
	case r.log && high > 4*low && (binary || r.Swept && isPowerOfTwo(r.positive()[0]) && isPowerOfTwo(r.values[len(r.values)-1])):
		strides := []int{1, 2, 3, 4, 5, 10, 20}
		if binary { // these all reach 1 KiB and 1 MiB
			strides = []int{1, 2, 5, 10, 20}
		}
		for _, stride := range strides {
			sets = append(sets, powersOfTwo(low, high, stride))
		}
	case r.log && high > 6*low:
		sets = append(sets, decades(low, high, 1, 1, 2, 5), decades(low, high, 1, 1, 3))
		for _, stride := range []int{1, 2, 3, 6, 12} {
			sets = append(sets, decades(low, high, stride, 1))
		}
	default:
		steps := decades((high-low)/9, high-low, 1, 1, 2, 5)
		if binary {
			steps = powersOfTwo((high-low)/9, high-low, 1)
		}
		for _, step := range steps {
			if step >= 1 || !counted {
				sets = append(sets, multiples(low, high, step))
			}
		}
	}
	return sets
}

const slack = 1e-9

func multiples(low, high, step float64) (values []float64) {
	for i := math.Ceil(low/step - slack); i <= high/step+slack; i++ {
		values = append(values, i*step+0) // -0 + 0 is 0
	}
	return values
}

func powersOfTwo(low, high float64, stride int) (values []float64) {
	for e := int(math.Ceil(math.Log2(low) - slack)); float64(e) <= math.Log2(high)+slack; e++ {
		if e%stride == 0 {
			values = append(values, math.Ldexp(1, e))
		}
	}
	return values
}

// decades returns the given digits times every stride-th power of ten.
func decades(low, high float64, stride int, digits ...float64) (values []float64) {
	for e := int(math.Floor(math.Log10(low))); float64(e) <= math.Log10(high)+slack; e++ {
		for _, digit := range digits {
			if v := digit * math.Pow10(e); e%stride == 0 && v >= low*(1-slack) && v <= high*(1+slack) {
				values = append(values, v)
			}
		}
	}
	return values
}

// notation returns the axis's title and how its ticks are written. Where they
// can share a unit, it goes in the title.
func (r *ruler) notation() (title string, format func(float64) string) {
	low, high := r.bounds()
	size, name := 1.0, ""
	switch most := max(high, -low); {
	case r.Unit == table.Seconds && !r.log:
		size, name = timeUnit(most / 2)
	case r.Unit == table.Rate:
		size, name = 1e9, "GB/s"
	case r.Unit == table.Share:
		size, name = 0.01, "%"
	case r.Unit != table.Number:
		return r.Label, func(v float64) string {
			if v == 0 {
				return "0"
			}
			return Quantity(r.Unit.Of(v))
		}
	}
	title = r.Label
	if name != "" && !strings.HasSuffix(title, "("+name+")") {
		title += " (" + name + ")"
	}
	return title, func(v float64) string { return strings.Replace(number(v/size), "-", "−", 1) }
}

func timeUnit(seconds float64) (size float64, name string) {
	size = 1
	for _, name = range []string{"s", "ms", "µs", "ns"} {
		if seconds >= size*(1-slack) {
			return size, name
		}
		size /= 1000
	}
	return size, "ps"
}

// Quantity writes a value as print has it, such as "2.5 µs" or "1 MiB".
func Quantity(c table.Cell) string {
	switch {
	case c.Unit == table.Seconds && c.Number == 0:
		return "0"
	case c.Unit == table.Seconds:
		size, name := timeUnit(math.Abs(c.Number))
		return number(c.Number/size) + " " + name
	case c.Unit == table.Number:
		return number(c.Number)
	}
	return c.String()
}

// number drops rounding error, and keeps long numbers readable.
func number(v float64) string {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 9, 64), 64)
	if size := math.Abs(v); v == 0 || size >= 1e-4 && (size < 1e6 || size < 1e8 && math.Mod(v, 1e4) != 0) {
		return strconv.FormatFloat(v+0, 'f', -1, 64)
	}
	for i, prefix := range []string{"M", "G", "T", "P", "E"} {
		if scaled := v / math.Pow10(6+3*i); math.Abs(scaled) >= 1 && math.Abs(scaled) < 1000 {
			return strconv.FormatFloat(scaled, 'g', 6, 64) + prefix
		}
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}

// nameTicks labels categories. Words go on up to three lines if that makes them
// fit, else upright. Where there is still no room, some are left out.
func (r *ruler) nameTicks(length vg.Length, across bool) ticks {
	const longest = 80
	t, room := ticks{title: r.Label}, length/vg.Length(len(r.Names))
	if across && room > small.leading() && !r.Ordered {
		for i, name := range r.Names {
			lines := small.wrap(name, room-3)
			t.upright = len(lines) > 3 || small.widest(lines) > room-3
			if t.upright {
				break
			}
			t.labelled = append(t.labelled, tick{float64(i), lines})
		}
		if !t.upright {
			return t
		}
	}
	t.labelled, t.upright = nil, across && !r.Ordered
	need := small.leading()
	if across && r.Ordered {
		need = small.widest(r.Names) + 3
	}
	stride := 1
	for room*vg.Length(stride) < need {
		stride *= 2
	}
	for i := 0; i < len(r.Names); i += stride {
		t.labelled = append(t.labelled, tick{float64(i), []string{small.shorten(r.Names[i], longest)}})
	}
	return t
}
