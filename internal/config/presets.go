package config

import (
	"fmt"
	"strings"
	"sync"
)

// presetDocuments are decoded once, since a calibration reads thousands of scenarios.
var presetDocuments = func() map[string]func() (Value, error) {
	documents := map[string]func() (Value, error){}
	for _, name := range Presets() {
		documents[name] = sync.OnceValues(func() (Value, error) {
			text, err := presetSource(name).read()
			if err != nil {
				return Value{}, err
			}
			return decode(text)
		})
	}
	return documents
}()

func (l *loader) preset(name string) *layer {
	if l.presets[name] == nil {
		file := newLayer(presetSource(name), presetSource(name).String())
		document, err := presetDocuments[name]()
		if err != nil {
			l.add(file.label, "", err.Error())
		}
		l.addTable(file, "", document)
		l.presets[name] = merge(append(l.bases(file), file))
	}
	return l.presets[name]
}

// UsePreset lays the point's other keys over those of a preset.
func (r *Reader) UsePreset(name string) { r.preset = r.loader.preset(name) }

// PresetNames takes the name of a built-in cluster.
func PresetNames() Type[string] {
	t := Names(Presets()...)
	parse := t.Parse
	t.Parse = func(v Value) (string, error) {
		if strings.HasSuffix(v.text, ".toml") {
			return "", fmt.Errorf("this names a built-in cluster; for a file, write extends = %.100s at the top of the scenario", v)
		}
		return parse(v)
	}
	return t
}
