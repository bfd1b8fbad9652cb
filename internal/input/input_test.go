package input

import "testing"

func TestOnlyANearMissIsSuggested(t *testing.T) {
	names := []string{"plot.kind", "plot.width", "plot.x", "pattern.algorithm", "pattern.size", "ring", "training.tp"}
	for typed, want := range map[string]string{
		"plot.widht": "plot.width", "plot.knd": "plot.kind", "patern.size": "pattern.size", "pattern.algorythme": "pattern.algorithm", "rign": "ring",
		"plot.font": "", "plot.z": "", "pattern.side_x": "", "tree": "", "training.dp": "",
	} {
		if got, _ := Nearest(typed, names); got != want {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}
