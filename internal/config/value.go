package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
)

// A Form is one of TOML's types.
type Form uint8

// Those before ListForm are single values.
const (
	TextForm Form = iota
	integerForm
	floatForm
	boolForm
	ListForm
	TableForm
)

// A Value is anything that TOML can hold.
type Value struct {
	Form   Form
	text   string // of anything but a list or a table
	Items  []Value
	Fields []field // in order of name
}

type field struct {
	Name string
	Value
}

func textValue(text string) Value { return Value{text: text} }

// Quote writes text as a TOML string.
func Quote(text string) string { return textValue(text).String() }

func integerValue(n int64) Value { return Value{Form: integerForm, text: strconv.FormatInt(n, 10)} }

// UnmarshalTOML is the one place that handles the library's untyped values.
func (v *Value) UnmarshalTOML(decoded any) error {
	switch d := decoded.(type) {
	case int64:
		*v = integerValue(d)
	case float64:
		*v = Value{Form: floatForm, text: strconv.FormatFloat(d, 'g', -1, 64)}
	case bool:
		*v = Value{Form: boolForm, text: strconv.FormatBool(d)}
	case []any:
		return unmarshalList(v, d)
	case []map[string]any:
		return unmarshalList(v, d)
	case map[string]any:
		*v = Value{Form: TableForm, Fields: make([]field, len(d))}
		for i, name := range slices.Sorted(maps.Keys(d)) {
			v.Fields[i].Name = name
			if err := v.Fields[i].UnmarshalTOML(d[name]); err != nil {
				return err
			}
		}
	case string:
		*v = textValue(d)
	default:
		return fmt.Errorf("no key takes a date such as %v; put it in quotes", d)
	}
	return nil
}

func unmarshalList[T any](v *Value, items []T) error {
	*v = Value{Form: ListForm, Items: make([]Value, len(items))}
	for i, item := range items {
		if err := v.Items[i].UnmarshalTOML(item); err != nil {
			return err
		}
	}
	return nil
}

func (v Value) field(name string) (Value, bool) {
	for _, f := range v.Fields {
		if f.Name == name {
			return f.Value, true
		}
	}
	return Value{}, false
}

// depth counts the lists within lists. A range is short for one.
func (v Value) depth() int {
	deepest := 0
	for _, item := range v.Items {
		deepest = max(deepest, item.depth())
	}
	if v.Form >= ListForm {
		deepest++
	}
	return deepest
}

// String writes v as TOML.
func (v Value) String() string {
	var parts []string
	switch v.Form {
	case TextForm:
		quoted, _ := toml.Marshal(v.text) // a string always encodes
		return string(quoted)
	case ListForm:
		for _, item := range v.Items {
			parts = append(parts, item.String())
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case TableForm:
		for _, f := range v.Fields {
			parts = append(parts, toml.Key{f.Name}.String()+" = "+f.String())
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	return v.text
}

func decodeValue(text string) (Value, error) {
	document, err := decode("v = " + text)
	if err != nil {
		return Value{}, err
	}
	if len(document.Fields) != 1 {
		return Value{}, fmt.Errorf("%.60q is more than one value", text)
	}
	return document.Fields[0].Value, nil
}
