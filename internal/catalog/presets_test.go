package catalog_test

import (
	"path/filepath"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/config"

	"github.com/google/go-cmp/cmp"
)

// Nothing of the default preset may show through another.
func TestAPresetIsTheSameMachineHoweverItIsNamed(t *testing.T) {
	for _, name := range config.Presets() {
		copied, _ := config.BuiltIn(name)
		want := parsed(t, "", "cluster.preset="+name).Resolved(".")
		dir := writeFiles(t, map[string]string{"copy.toml": copied, "a.toml": "extends = 'copy.toml'", "b.toml": "extends = '" + name + "'"})
		for _, path := range []string{name, filepath.Join(dir, "a.toml"), filepath.Join(dir, "b.toml")} {
			s, err := catalog.Default().Load(path, nil)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, s.Resolved(".")); diff != "" {
				t.Errorf("%s as %s: %s", name, path, diff)
			}
		}
	}
}
