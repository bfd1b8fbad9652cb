package loadfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"simrun/lb"
)

// A number is any JSON value. What is no number becomes NaN, so that it is
// refused with its object's place, where encoding/json would take null for 0.
type number float64

func parseNumber(text string) number {
	v, err := strconv.ParseFloat(strings.Trim(text, `"`), 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return number(math.NaN())
	}
	return number(v)
}

func (n *number) UnmarshalJSON(text []byte) error {
	*n = parseNumber(string(text))
	return nil
}

// numbers is an array, which is read several times faster whole than value by value.
type numbers []number

func (all *numbers) UnmarshalJSON(text []byte) error {
	text = bytes.TrimSpace(bytes.TrimSuffix(bytes.TrimPrefix(text, []byte("[")), []byte("]")))
	*all = make(numbers, 0, bytes.Count(text, []byte(","))+1)
	if len(text) > 0 {
		for value := range strings.SplitSeq(string(text), ",") {
			*all = append(*all, parseNumber(strings.TrimSpace(value)))
		}
	}
	return nil
}

// A truth is a number that may also be written true or false.
type truth number

func (t *truth) UnmarshalJSON(text []byte) error {
	v, err := strconv.ParseBool(strings.Trim(string(text), `"`))
	*t = 0
	if err != nil {
		*t = truth(math.NaN())
	} else if v {
		*t = 1
	}
	return nil
}

// Python writes these, though JSON has no such words.
var nonFinite = regexp.MustCompile(`([\[,:]\s*)(NaN|-?Infinity)\b`)

func decodeJSON[T any](text []byte, into *T) error {
	err := json.Unmarshal(text, into)
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		text = nonFinite.ReplaceAll(text, []byte(`$1"$2"`))
		err = json.Unmarshal(text, into)
	}
	line := func(offset int64) int { return 1 + bytes.Count(text[:min(int(offset), len(text))], []byte("\n")) }
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: this is not valid JSON: %w", line(e.Offset), e)
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: %s cannot be a JSON %.40s; see docs/balancing.md for the formats", line(e.Offset), cmp.Or(e.Field, "the file"), e.Value)
	}
	return err
}

// A caseFile holds parallel arrays. Those of gpus are in the order of the GPUs' numbers.
type caseFile struct {
	PercentMoves *number `json:"percent_moves"`
	GPUs         struct{ Background, Speed, Memory, Node numbers }
	PEs          struct {
		GPU, Background, Speed numbers
		Available              []truth
	}
	Objects struct {
		GPULoad    numbers `json:"gpu_load"`
		CPULoad    numbers `json:"cpu_load"`
		PE, Size   numbers
		Migratable []truth
	}
	Phases json.RawMessage
}

func (f *caseFile) isVT() bool { return f.Phases != nil && f.PEs.GPU == nil && f.Objects.PE == nil }

// arrays reads the arrays of one table, and keeps the first mistake.
type arrays struct {
	table, each string
	length      int
	err         error
}

func (a *arrays) refuse(i int, name string, v float64, advice string) {
	if a.err == nil {
		a.err = fmt.Errorf("%s %d: %s.%s[%d] is %g; write %s", a.each, i, a.table, name, i, v, advice)
	}
}

// at returns an array's value, or the usual one if the file leaves the array out.
func at[T number | truth](a *arrays, name string, values []T, i int, usual float64) float64 {
	if values != nil && len(values) != a.length && a.err == nil {
		a.err = fmt.Errorf("%s.%s has %d values for %d %ss; write one for each", a.table, name, len(values), a.length, a.each)
	}
	if i >= len(values) {
		return usual
	}
	return float64(values[i])
}

func (a *arrays) whole(name string, values numbers, i int, most int64) int64 {
	v := at(a, name, values, i, 0)
	if v != math.Trunc(v) || v < 0 || v > float64(most) {
		a.refuse(i, name, v, fmt.Sprintf("a whole number from 0 to %d", most))
		return 0
	}
	return int64(v)
}

func (a *arrays) isFalse(name string, values []truth, i int) bool {
	v := at(a, name, values, i, 1)
	if math.IsNaN(v) {
		a.refuse(i, name, v, "true or false")
	}
	return v == 0
}

func (f *caseFile) recording(unit float64) (*Recording, error) {
	if f.PEs.GPU == nil || f.Objects.PE == nil || len(f.Objects.PE) > 0 && f.Objects.GPULoad == nil && f.Objects.CPULoad == nil {
		return nil, errors.New("it needs the arrays pes.gpu, objects.pe, and objects.gpu_load or objects.cpu_load, or else vt's phases")
	}
	if len(f.PEs.GPU) > MaxPEs {
		return nil, fmt.Errorf("%d PEs pass the limit of %d", len(f.PEs.GPU), MaxPEs)
	}
	p, err := f.machine(unit)
	if err != nil {
		return nil, err
	}
	o, a := &f.Objects, &arrays{table: "objects", each: "object", length: len(f.Objects.PE)}
	p.Objects = make([]lb.Object, 0, a.length)
	for i := range max(a.length, len(o.GPULoad), len(o.CPULoad)) {
		p.Objects = append(p.Objects, lb.Object{
			GPULoad: unit * at(a, "gpu_load", o.GPULoad, i, 0), CPULoad: unit * at(a, "cpu_load", o.CPULoad, i, 0),
			PE: int32(a.whole("pe", o.PE, i, int64(max(len(p.PEs)-1, 0)))), Size: a.whole("size", o.Size, i, lb.MaxBytes),
			Pinned: a.isFalse("migratable", o.Migratable, i),
		})
	}
	if err := cmp.Or(a.err, p.Check(), checkCount(a.length, 1)); err != nil {
		return nil, err
	}
	rec := &Recording{Machine: &lb.Problem{GPUs: p.GPUs, PEs: p.PEs}, PEs: len(p.PEs), Phases: []Phase{{Name: "0", Objects: p.Objects}}, HasSizes: o.Size != nil}
	if percent := f.PercentMoves; percent != nil {
		if valid := *percent >= 0 && *percent <= 100; !valid {
			return nil, fmt.Errorf("percent_moves is %g; write a number from 0 to 100", *percent)
		}
		rec.MaxMigrations = lb.Share(float64(*percent) / 100)
	}
	return rec, nil
}

// machine numbers the GPUs that the PEs name from 0, in their order.
func (f *caseFile) machine(unit float64) (*lb.Problem, error) {
	p, pes := &lb.Problem{}, &arrays{table: "pes", each: "PE", length: len(f.PEs.GPU)}
	ids := slices.Compact(slices.Sorted(slices.Values(f.PEs.GPU)))
	for i := range pes.length {
		gpu, _ := slices.BinarySearch(ids, number(pes.whole("gpu", f.PEs.GPU, i, 1<<53)))
		p.PEs = append(p.PEs, lb.PE{
			GPU: int32(gpu), Unavailable: pes.isFalse("available", f.PEs.Available, i),
			Background: unit * at(pes, "background", f.PEs.Background, i, 0),
			Speed:      float64(float32(at(pes, "speed", f.PEs.Speed, i, 1))), // as Charm++ holds it
		})
	}
	g, gpus := &f.GPUs, &arrays{table: "gpus", each: "GPU", length: len(ids)}
	for i := range ids {
		p.GPUs = append(p.GPUs, lb.GPU{
			Background: unit * at(gpus, "background", g.Background, i, 0), Speed: at(gpus, "speed", g.Speed, i, 1),
			Memory: gpus.whole("memory", g.Memory, i, lb.MaxBytes), Node: int32(gpus.whole("node", g.Node, i, math.MaxInt32)),
		})
	}
	return p, cmp.Or(pes.err, gpus.err)
}
