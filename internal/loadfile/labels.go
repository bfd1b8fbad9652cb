package loadfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// labels numbers the objects or the phases as they first appear.
type labels struct {
	names []string
	// The first counted names are the numbers from first on, as most files have
	// them. Only the rest need places.
	first, counted int
	places         map[string]int32
}

func (l *labels) place(name string) int32 {
	if n, ok := plainNumber(name); ok {
		if len(l.names) == 0 {
			l.first = n
		}
		n -= l.first
		if n == l.counted && n == len(l.names) {
			l.names, l.counted = append(l.names, strings.Clone(name)), n+1
		}
		if n >= 0 && n < l.counted {
			return int32(n)
		}
	}
	i, known := l.places[name]
	if !known {
		i, name = int32(len(l.names)), strings.Clone(name)
		l.places[name], l.names = i, append(l.names, name)
	}
	return i
}

// plainNumber reads a number that has no other spelling: no sign, no leading zero.
func plainNumber(name string) (int, bool) {
	if name == "" || name[0] < '1' || name[0] > '9' {
		return 0, name == "0"
	}
	n, err := strconv.Atoi(name)
	return n, err == nil
}

// order sorts the names if all are numbers, and returns the new place of each old one.
func (l *labels) order() []int32 {
	old := make([]int32, len(l.names))
	for i := range old {
		old[i] = int32(i)
	}
	if l.counted == len(l.names) {
		return old
	}
	values := make([]float64, len(l.names))
	for i, name := range l.names {
		var err error
		values[i], err = strconv.ParseFloat(name, 64)
		if err != nil {
			return old
		}
	}
	slices.SortStableFunc(old, func(a, b int32) int { return cmp.Compare(values[a], values[b]) })
	places, names := make([]int32, len(old)), slices.Clone(l.names)
	for i, was := range old {
		places[was], l.names[i] = int32(i), names[was]
	}
	return places
}
