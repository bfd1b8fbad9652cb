package folder

import (
	"path/filepath"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/config"
)

// A job knows its scenario only by the text of scenario.toml.
func TestEveryShippedScenarioReachesItsJobsUnchanged(t *testing.T) {
	for _, name := range config.Examples() {
		s, err := catalog.Default().Load(name, nil)
		must(t, err)
		dir := filepath.Join("results", name)
		plan, err := NewPlan(s, dir)
		must(t, err)
		again, err := plan.reload(catalog.Default(), dir)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		for i, p := range s.Points {
			if q := again.Points[i]; p.Label() != q.Label() || p.Cost() != q.Cost() || p.Machine != q.Machine {
				t.Fatalf("%s: the point %s on %s has become %s on %s", name, p.Label(), p.Machine, q.Label(), q.Machine)
			}
		}
	}
}
