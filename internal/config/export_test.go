package config

import (
	"maps"
	"slices"
)

// The walk over edge values asks the language about its keys.

func (l *Language) FindKey(name string) *KeyInfo { return l.findKey(name) }
func (l *Language) AllKeys() map[string]*KeyInfo { return l.keys }
func (l *Language) Rivals(name string) []string {
	return (&entry{name: name, info: l.findKey(name)}).rivals()
}
func (d *Document) KeysRead() []string { return slices.Sorted(maps.Keys(d.cases[0].settings)) }
func (k *KeyInfo) IsText() bool        { return k.typeName == Texts.Name }

// Refuses reports whether the text is no single value of the key.
func (k *KeyInfo) Refuses(text string) bool {
	v, err := parseValue(text)
	if err == nil {
		_, err = k.parse(v)
	}
	return err != nil || v.depth() > k.lists
}
