package config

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

// A Type is a type of value that keys can have.
type Type[T any] struct {
	Name  string // for the reference
	Parse func(Value) (T, error)
	Cell  func(T) table.Cell
	// Names are its values, if it has a fixed set.
	names []string
	// Lists counts the levels of list that a single value has by nature.
	Lists int
	// A type that ranges can run over maps to and from plain numbers.
	toNumber   func(T) float64
	fromNumber func(float64) Value
}

func wholeValue(n float64) Value { return integerValue(int64(math.Round(n))) }

// Integers takes whole numbers from least to most. Such as 1e6 count too.
func Integers(least, most int) Type[int] {
	return Type[int]{
		Name: "whole number",
		Parse: func(v Value) (int, error) {
			n, err := strconv.Atoi(v.text)
			if f, notFloat := strconv.ParseFloat(v.text, 64); err != nil && notFloat == nil && f == math.Trunc(f) {
				n, err = int(max(-1<<62, min(f, 1<<62))), nil
			}
			if err != nil || n < least || n > most {
				return 0, fmt.Errorf("%.60s is not allowed; write a whole number from %d to %d", v, least, most)
			}
			return n, nil
		},
		Cell:       table.Count,
		toNumber:   func(n int) float64 { return float64(n) },
		fromNumber: wholeValue,
	}
}

// Numbers takes numbers from least to most.
func Numbers(least, most float64) Type[float64] {
	return Type[float64]{
		Name: "number",
		Parse: func(v Value) (float64, error) {
			f, err := strconv.ParseFloat(v.text, 64)
			if err != nil || math.IsNaN(f) || f < least || f > most {
				return 0, fmt.Errorf("%.60s is not allowed; write a number from %g to %g", v, least, most)
			}
			return f, nil
		},
		Cell:       table.Number.Of,
		toNumber:   func(f float64) float64 { return f },
		fromNumber: func(f float64) Value { return Value{Form: floatForm, text: strconv.FormatFloat(f, 'g', 12, 64)} },
	}
}

// quantities takes text with a unit. A result's column holds the value over scale.
func quantities[T ~int64 | ~float64](name string, parse func(string) (T, error), unit table.Unit, scale float64, base string) Type[T] {
	return Type[T]{
		Name:     name,
		Parse:    Scalar(parse),
		Cell:     func(q T) table.Cell { return unit.Of(float64(q) / scale) },
		toNumber: func(q T) float64 { return float64(q) },
		fromNumber: func(f float64) Value {
			return textValue(strconv.FormatFloat(math.Round(f), 'f', 0, 64) + base)
		},
	}
}

// Scalar makes a parser of text refuse lists and tables.
func Scalar[T any](parse func(string) (T, error)) func(Value) (T, error) {
	return func(v Value) (T, error) {
		if v.Form >= ListForm {
			var zero T
			return zero, fmt.Errorf("%.60s is not a single value", v)
		}
		return parse(v.text)
	}
}

// The types that many keys have.
var (
	Times = quantities("time", sim.ParseTime, table.Seconds, float64(sim.Second), "ps")
	Sizes = quantities("size", sim.ParseBytes, table.Bytes, 1, "B")
	// A rate of 0 is no limit; a link needs one of bandwidths.
	Rates      = quantities("rate", sim.ParseRate, table.Rate, 1, "B/s")
	Bandwidths = Rates.Where(func(r sim.Rate) bool { return r > 0 }, `write a rate above zero, such as "50 GB/s"`)
	FlopRates  = quantities("flop rate", sim.ParseFlops, table.Number, 1, "flop/s").
			Where(func(f sim.Flops) bool { return f > 0 }, `write a rate above zero, such as "10 Tflop/s"`)
	Shares = Type[float64]{
		Name: "share", Parse: Scalar(sim.ParseShare), Cell: table.Share.Of,
		toNumber:   func(f float64) float64 { return f },
		fromNumber: func(f float64) Value { return textValue(strconv.FormatFloat(100*f, 'g', 12, 64) + "%") },
	}
	PerByteTimes = Type[sim.PerByte]{
		Name: "time for a byte", Parse: Scalar(sim.ParsePerByte),
		Cell:       func(p sim.PerByte) table.Cell { return table.Seconds.Of(twelveDigits(p.Seconds())) },
		toNumber:   sim.PerByte.Seconds,
		fromNumber: func(f float64) Value { return textValue(strconv.FormatFloat(f, 'g', 12, 64) + "s") },
	}
	Texts = Type[string]{
		Name: "text", Parse: Scalar(func(s string) (string, error) { return s, nil }), Cell: table.Label,
	}
	Flags = Type[bool]{
		Name: "true or false", names: []string{"false", "true"},
		Parse: Scalar(func(s string) (bool, error) {
			i, err := input.Choose(s, []string{"false", "true"})
			return i == 1, err
		}),
		Cell: table.Flag,
	}
)

func twelveDigits(f float64) float64 {
	f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'g', 12, 64), 64)
	return f
}

// Where narrows a type. The advice says what to write instead.
func (t Type[T]) Where(ok func(T) bool, advice string) Type[T] {
	parse := t.Parse
	t.Parse = func(v Value) (T, error) {
		parsed, err := parse(v)
		if err == nil && !ok(parsed) {
			err = fmt.Errorf("%.60s is not allowed; %s", v, advice)
		}
		return parsed, err
	}
	return t
}

// Names takes one of a fixed set of names, and gives its usual spelling.
func Names(choices ...string) Type[string] {
	t := Texts
	t.Name, t.names = input.Either(choices), choices
	t.Parse = Scalar(func(s string) (string, error) {
		i, err := input.Choose(s, choices)
		return choices[i], err
	})
	return t
}

// Enum takes one of a set of values by its name.
func Enum[T fmt.Stringer](choices ...T) Type[T] {
	spellings := make([]string, len(choices))
	for i, c := range choices {
		spellings[i] = c.String()
	}
	return Type[T]{
		Name: input.Either(spellings), names: spellings,
		Parse: Scalar(func(s string) (T, error) {
			i, err := input.Choose(s, spellings)
			return choices[i], err
		}),
		Cell: func(c T) table.Cell { return table.Label(c.String()) },
	}
}

// ListsOf takes a list as one value. A lone item is a list of one, and a range
// is short for a list.
func ListsOf[T any](item Type[T]) Type[[]T] {
	return Type[[]T]{
		Name:  "list of " + item.Name,
		Lists: item.Lists + 1,
		Parse: func(v Value) ([]T, error) {
			if v.Form < ListForm {
				v = Value{Form: ListForm, Items: []Value{v}}
			}
			return item.parseAll(v)
		},
		Cell: func(list []T) table.Cell {
			const shown = 8
			parts := make([]string, 0, shown+1)
			for _, one := range list[:min(shown, len(list))] {
				parts = append(parts, item.Cell(one).String())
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
func (t Type[T]) parseAll(v Value) ([]T, error) {
	items := v.Items
	if v.Form == TableForm {
		var err error
		items, err = t.expand(v)
		if err != nil {
			return nil, err
		}
	}
	const reported, mostRanges = 5, 100
	if ranges := len(v.Items) - len(slices.DeleteFunc(slices.Clone(v.Items), IsRange)); ranges > mostRanges {
		return nil, fmt.Errorf("%d ranges in one list pass the limit of %d; write fewer", ranges, mostRanges)
	}
	all := make([]T, len(items))
	var mistakes []error
	for i := 0; i < len(items) && len(mistakes) < reported; i++ {
		var err error
		all[i], err = t.Parse(items[i])
		if err != nil {
			mistakes = append(mistakes, err)
		}
	}
	return all, errors.Join(mistakes...)
}

// Or adds a word that stands for a value which the type does not otherwise take.
func (t Type[T]) Or(word string, meaning T) Type[T] {
	parse, cell, marked := t.Parse, t.Cell, t.Cell(meaning)
	t.Name += fmt.Sprintf(" or %q", word)
	if t.names != nil {
		t.names = append(slices.Clip(t.names), word)
	}
	t.Parse = func(v Value) (T, error) {
		if input.Fold(v.text) == word {
			return meaning, nil
		}
		parsed, err := parse(v)
		if err != nil {
			err = fmt.Errorf("%w, or %q", err, word)
		}
		return parsed, err
	}
	t.Cell = func(v T) table.Cell {
		if c := cell(v); c != marked {
			return c
		}
		return table.Label(word)
	}
	return t
}

// Also adds another spelling for one of the type's values.
func (t Type[T]) Also(word string, meaning T) Type[T] {
	parse := t.Parse
	t.Parse = func(v Value) (T, error) {
		if input.Fold(v.text) == word {
			return meaning, nil
		}
		return parse(v)
	}
	return t
}

// Places gives the values of a type, all of which are listed, as their places in that list.
func Places[T comparable](t Type[T], values ...T) Type[int] {
	return Type[int]{
		Name: t.Name, names: t.names,
		Parse: func(v Value) (int, error) {
			value, err := t.Parse(v)
			return slices.Index(values, value), err
		},
		Cell: func(i int) table.Cell {
			if i < 0 { // which Or may give a word
				return table.Cell{}
			}
			return t.Cell(values[i])
		},
	}
}
