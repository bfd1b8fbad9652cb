package scenario

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"simrun/internal/input"
	"simrun/internal/table"
	"simrun/sim"
)

// A valueType is a type of value that keys can have.
type valueType[T any] struct {
	name  string // for the reference
	parse func(value) (T, error)
	cell  func(T) table.Cell
	// names are its values, if it has a fixed set.
	names []string
	// lists counts the levels of list that a single value has by nature.
	lists int
	// A type that ranges can run over maps to and from plain numbers.
	toNumber   func(T) float64
	fromNumber func(float64) value
}

func wholeValue(n float64) value { return integerValue(int64(math.Round(n))) }

// integers takes whole numbers from least to most. Such as 1e6 count too.
func integers(least, most int) valueType[int] {
	return valueType[int]{
		name: "whole number",
		parse: func(v value) (int, error) {
			n, err := strconv.Atoi(v.text)
			if f, notFloat := strconv.ParseFloat(v.text, 64); err != nil && notFloat == nil && f == math.Trunc(f) {
				n, err = int(max(-1<<62, min(f, 1<<62))), nil
			}
			if err != nil || n < least || n > most {
				return 0, fmt.Errorf("%.60s is not allowed; write a whole number from %d to %d", v, least, most)
			}
			return n, nil
		},
		cell:       table.Count,
		toNumber:   func(n int) float64 { return float64(n) },
		fromNumber: wholeValue,
	}
}

// numbers takes numbers from least to most.
func numbers(least, most float64) valueType[float64] {
	return valueType[float64]{
		name: "number",
		parse: func(v value) (float64, error) {
			f, err := strconv.ParseFloat(v.text, 64)
			if err != nil || math.IsNaN(f) || f < least || f > most {
				return 0, fmt.Errorf("%.60s is not allowed; write a number from %g to %g", v, least, most)
			}
			return f, nil
		},
		cell:       table.Number.Of,
		toNumber:   func(f float64) float64 { return f },
		fromNumber: func(f float64) value { return value{form: floatForm, text: strconv.FormatFloat(f, 'g', 12, 64)} },
	}
}

// quantities takes text with a unit. A result's column holds the value over scale.
func quantities[T ~int64 | ~float64](name string, parse func(string) (T, error), unit table.Unit, scale float64, base string) valueType[T] {
	return valueType[T]{
		name:     name,
		parse:    scalar(parse),
		cell:     func(q T) table.Cell { return unit.Of(float64(q) / scale) },
		toNumber: func(q T) float64 { return float64(q) },
		fromNumber: func(f float64) value {
			return textValue(strconv.FormatFloat(math.Round(f), 'f', 0, 64) + base)
		},
	}
}

func scalar[T any](parse func(string) (T, error)) func(value) (T, error) {
	return func(v value) (T, error) {
		if v.form >= listForm {
			var zero T
			return zero, fmt.Errorf("%.60s is not a single value", v)
		}
		return parse(v.text)
	}
}

var (
	times = quantities("time", sim.ParseTime, table.Seconds, float64(sim.Second), "ps")
	sizes = quantities("size", sim.ParseBytes, table.Bytes, 1, "B")
	// A rate of 0 is no limit; a link needs one of bandwidths.
	rates      = quantities("rate", sim.ParseRate, table.Rate, 1, "B/s")
	bandwidths = rates.where(func(r sim.Rate) bool { return r > 0 }, `write a rate above zero, such as "50 GB/s"`)
	flopRates  = quantities("flop rate", sim.ParseFlops, table.Number, 1, "flop/s").
			where(func(f sim.Flops) bool { return f > 0 }, `write a rate above zero, such as "10 Tflop/s"`)
	shares = valueType[float64]{
		name: "share", parse: scalar(sim.ParseShare), cell: table.Share.Of,
		toNumber:   func(f float64) float64 { return f },
		fromNumber: func(f float64) value { return textValue(strconv.FormatFloat(100*f, 'g', 12, 64) + "%") },
	}
	perByteTimes = valueType[sim.PerByte]{
		name: "time for a byte", parse: scalar(sim.ParsePerByte),
		cell:       func(p sim.PerByte) table.Cell { return table.Seconds.Of(twelveDigits(p.Seconds())) },
		toNumber:   sim.PerByte.Seconds,
		fromNumber: func(f float64) value { return textValue(strconv.FormatFloat(f, 'g', 12, 64) + "s") },
	}
	texts = valueType[string]{
		name: "text", parse: scalar(func(s string) (string, error) { return s, nil }), cell: table.Label,
	}
	flags = valueType[bool]{
		name: "true or false", names: []string{"false", "true"},
		parse: scalar(func(s string) (bool, error) {
			i, err := input.Choose(s, []string{"false", "true"})
			return i == 1, err
		}),
		cell: func(b bool) table.Cell { return table.Label(strconv.FormatBool(b)) },
	}
)

func twelveDigits(f float64) float64 {
	f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'g', 12, 64), 64)
	return f
}

// where narrows a type. The advice says what to write instead.
func (t valueType[T]) where(ok func(T) bool, advice string) valueType[T] {
	parse := t.parse
	t.parse = func(v value) (T, error) {
		parsed, err := parse(v)
		if err == nil && !ok(parsed) {
			err = fmt.Errorf("%.60s is not allowed; %s", v, advice)
		}
		return parsed, err
	}
	return t
}

// names takes one of a fixed set of names, and gives its usual spelling.
func names(choices ...string) valueType[string] {
	t := texts
	t.name, t.names = input.Either(choices), choices
	t.parse = scalar(func(s string) (string, error) {
		i, err := input.Choose(s, choices)
		return choices[i], err
	})
	return t
}

// enum takes one of a set of values by its name.
func enum[T fmt.Stringer](choices ...T) valueType[T] {
	spellings := make([]string, len(choices))
	for i, c := range choices {
		spellings[i] = c.String()
	}
	return valueType[T]{
		name: input.Either(spellings), names: spellings,
		parse: scalar(func(s string) (T, error) {
			i, err := input.Choose(s, spellings)
			return choices[i], err
		}),
		cell: func(c T) table.Cell { return table.Label(c.String()) },
	}
}

// listsOf takes a list as one value. A lone item is a list of one, and a range
// is short for a list.
func listsOf[T any](item valueType[T]) valueType[[]T] {
	return valueType[[]T]{
		name:  "list of " + item.name,
		lists: item.lists + 1,
		parse: func(v value) ([]T, error) {
			if v.form < listForm {
				v = value{form: listForm, items: []value{v}}
			}
			return item.parseAll(v)
		},
		cell: func(list []T) table.Cell {
			const shown = 8
			parts := make([]string, 0, shown+1)
			for _, one := range list[:min(shown, len(list))] {
				parts = append(parts, item.cell(one).String())
			}
			if len(list) > shown {
				hash := sim.Seed(0).For(fmt.Sprint(list)) // keeps two long lists apart
				parts = append(parts, fmt.Sprintf("... (%d, #%06x)", len(list), hash>>40))
			}
			return table.Label("[" + strings.Join(parts, " ") + "]")
		},
	}
}

// parseAll parses a list or a range.
func (t valueType[T]) parseAll(v value) ([]T, error) {
	items := v.items
	if v.form == tableForm {
		var err error
		if items, err = t.expand(v); err != nil {
			return nil, err
		}
	}
	const reported, mostRanges = 5, 100
	if ranges := len(v.items) - len(slices.DeleteFunc(slices.Clone(v.items), isRange)); ranges > mostRanges {
		return nil, fmt.Errorf("%d ranges in one list pass the limit of %d; write fewer", ranges, mostRanges)
	}
	all := make([]T, len(items))
	var mistakes []error
	for i := 0; i < len(items) && len(mistakes) < reported; i++ {
		var err error
		if all[i], err = t.parse(items[i]); err != nil {
			mistakes = append(mistakes, err)
		}
	}
	return all, errors.Join(mistakes...)
}

// or adds a word that stands for a value which the type does not otherwise take.
func (t valueType[T]) or(word string, meaning T) valueType[T] {
	parse, cell, marked := t.parse, t.cell, t.cell(meaning)
	t.name += fmt.Sprintf(" or %q", word)
	t.parse = func(v value) (T, error) {
		if input.Fold(v.text) == word {
			return meaning, nil
		}
		parsed, err := parse(v)
		if err != nil {
			err = fmt.Errorf("%w, or %q", err, word)
		}
		return parsed, err
	}
	t.cell = func(v T) table.Cell {
		if c := cell(v); c != marked {
			return c
		}
		return table.Label(word)
	}
	return t
}
