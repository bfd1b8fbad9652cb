package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
)

type form uint8

const (
	textForm form = iota
	integerForm
	floatForm
	boolForm
	listForm
	tableForm
)

// A value is anything that TOML can hold.
type value struct {
	form   form
	text   string // of anything but a list or a table
	items  []value
	fields []field // in order of name
}

type field struct {
	name string
	value
}

func textValue(text string) value { return value{text: text} }

func integerValue(n int64) value { return value{form: integerForm, text: strconv.FormatInt(n, 10)} }

// UnmarshalTOML is the one place that handles the library's untyped values.
func (v *value) UnmarshalTOML(decoded any) error {
	switch d := decoded.(type) {
	case int64:
		*v = integerValue(d)
	case float64:
		*v = value{form: floatForm, text: strconv.FormatFloat(d, 'g', -1, 64)}
	case bool:
		*v = value{form: boolForm, text: strconv.FormatBool(d)}
	case []any:
		return unmarshalList(v, d)
	case []map[string]any:
		return unmarshalList(v, d)
	case map[string]any:
		*v = value{form: tableForm, fields: make([]field, len(d))}
		for i, name := range slices.Sorted(maps.Keys(d)) {
			v.fields[i].name = name
			if err := v.fields[i].UnmarshalTOML(d[name]); err != nil {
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

func unmarshalList[T any](v *value, items []T) error {
	*v = value{form: listForm, items: make([]value, len(items))}
	for i, item := range items {
		if err := v.items[i].UnmarshalTOML(item); err != nil {
			return err
		}
	}
	return nil
}

func (v value) field(name string) (value, bool) {
	for _, f := range v.fields {
		if f.name == name {
			return f.value, true
		}
	}
	return value{}, false
}

// depth counts the lists within lists. A range is short for one.
func (v value) depth() int {
	deepest := 0
	for _, item := range v.items {
		deepest = max(deepest, item.depth())
	}
	if v.form >= listForm {
		deepest++
	}
	return deepest
}

// String writes v as TOML.
func (v value) String() string {
	var parts []string
	switch v.form {
	case textForm:
		quoted, _ := toml.Marshal(v.text) // a string always encodes
		return string(quoted)
	case listForm:
		for _, item := range v.items {
			parts = append(parts, item.String())
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case tableForm:
		for _, f := range v.fields {
			parts = append(parts, toml.Key{f.name}.String()+" = "+f.String())
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	return v.text
}

func decodeValue(text string) (value, error) {
	document, err := decode("v = " + text)
	if err != nil {
		return value{}, err
	}
	if len(document.fields) != 1 {
		return value{}, fmt.Errorf("%.60q is more than one value", text)
	}
	return document.fields[0].value, nil
}
