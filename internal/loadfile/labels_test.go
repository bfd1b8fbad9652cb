package loadfile

import (
	"slices"
	"testing"
)

func TestEachSpellingKeepsItsFirstPlace(t *testing.T) {
	l := labels{places: map[string]int32{}}
	var got []int32
	for _, name := range []string{"1", "2", "1", "02", "3", "0", "2", "3", "a", "02"} {
		got = append(got, l.place(name))
	}
	if want := []int32{0, 1, 0, 2, 3, 4, 1, 3, 5, 2}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
