package sim

import "unsafe"

// Flat makes a slice for state that grows with the ranks. At a million ranks
// page faults cost as much as the simulation, so a large slice asks for huge
// pages where the system offers them.
func Flat[T any](length, capacity int) []T {
	var element T
	if capacity*int(unsafe.Sizeof(element)) < hugePage {
		return make([]T, length, capacity)
	}
	return inHugePages[T](capacity)[:length]
}

const hugePage = 2 << 20

// Extend appends a zero element to a slice made by Flat.
func Extend[T any](s []T) []T {
	if len(s) == cap(s) {
		s = append(Flat[T](0, 2*len(s)+8), s...)
	}
	return s[:len(s)+1]
}

// Append is append for such a slice.
func Append[T any](s []T, element T) []T {
	s = Extend(s)
	s[len(s)-1] = element
	return s
}
