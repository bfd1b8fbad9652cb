package scenario

import (
	"maps"
	"slices"
)

// variants is a key whose value picks a function that reads the keys of that
// choice. The file that declares those keys adds the function.
type variants[T any] struct {
	*key[string]
	readers map[string]func(r *reader, p *Point) T
}

func newVariants[T any](name, usual, doc string) *variants[T] {
	return &variants[T]{newKey(name, texts, textValue(usual).String(), doc), map[string]func(*reader, *Point) T{}}
}

// add is called from init.
func (v *variants[T]) add(name string, read func(r *reader, p *Point) T) {
	v.readers[name] = read
	v.valueType = names(slices.Sorted(maps.Keys(v.readers))...)
	v.typeName, v.names = v.valueType.name, v.valueType.names
}

func (v *variants[T]) read(r *reader, p *Point) T { return v.readers[v.get(r)](r, p) }
