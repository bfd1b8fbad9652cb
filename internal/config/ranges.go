package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A stride gives the number after each one of a range.
type stride func(float64) float64

// ladder is SST's series of sizes: fine for small jobs and coarse for large ones.
func ladder(n float64) float64 {
	for _, rung := range [...]struct{ below, step float64 }{{64, 1}, {128, 8}, {512, 32}, {2048, 128}} {
		if n < rung.below {
			return n + rung.step
		}
	}
	return n + 512
}

// parseStride reads "auto", a factor such as "x2", or an increment.
func (t Type[T]) parseStride(v Value) (stride, error) {
	if strings.EqualFold(v.text, "auto") {
		return ladder, nil
	}
	if text := strings.TrimLeft(v.text, "xX×*"); text != v.text {
		factor, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || math.IsNaN(factor) || factor <= 1 {
			return nil, fmt.Errorf(`the step %.60s does not grow; write a factor above 1, such as "x2"`, v)
		}
		return func(n float64) float64 { return n * factor }, nil
	}
	increment, err := t.Parse(v)
	if err != nil || t.toNumber(increment) <= 0 {
		return nil, fmt.Errorf(`the step %.60s is not allowed; write "auto", an increment above zero, or a factor such as "x2"`, v)
	}
	return func(n float64) float64 { return n + t.toNumber(increment) }, nil
}

// expand lists the values of { from, to, step }.
func (t Type[T]) expand(v Value) ([]Value, error) {
	if t.toNumber == nil {
		return nil, errors.New("only numbers and quantities make a range; write a list")
	}
	from, hasFrom := v.field("from")
	to, hasTo := v.field("to")
	step, hasStep := v.field("step")
	if !hasFrom || !hasTo || !hasStep || len(v.Fields) != 3 {
		return nil, fmt.Errorf(`%.80s is not a range; write { from = 1, to = 64, step = "x2" }`, v)
	}
	first, fromErr := t.Parse(from)
	last, toErr := t.Parse(to)
	next, stepErr := t.parseStride(step)
	if err := errors.Join(fromErr, toErr, stepErr); err != nil {
		return nil, err
	}
	if t.toNumber(first) > t.toNumber(last) {
		return nil, fmt.Errorf("the range runs backwards; write from = %s, to = %s", to, from)
	}
	return t.series(t.toNumber(first), t.toNumber(last), next)
}

// series runs from first to exactly last.
func (t Type[T]) series(first, last float64, next stride) ([]Value, error) {
	var values []Value
	add := func(n float64) {
		if v := t.fromNumber(n); len(values) == 0 || v.text != values[len(values)-1].text {
			values = append(values, v)
		}
	}
	for n, steps := first, 0; n < last; n, steps = next(n), steps+1 {
		if next(n) == n {
			return nil, errors.New("a range that grows by a factor cannot start at 0; start it above 0, or write a list")
		}
		if steps == MaxPoints {
			return nil, fmt.Errorf("the range passes the limit of %d values; take a larger step", MaxPoints)
		}
		add(n)
	}
	add(last)
	return values, nil
}

// Range lists the values from first to last, by a step as a range has it.
func (t Type[T]) Range(first, last T, step string) ([]T, error) {
	next, err := t.parseStride(textValue(step))
	if err != nil {
		return nil, err
	}
	items, err := t.series(t.toNumber(first), t.toNumber(last), next)
	if err != nil {
		return nil, err
	}
	return t.parseAll(Value{Form: ListForm, Items: items})
}
