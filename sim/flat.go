package sim

// Flat makes a slice for state that grows with the ranks. At a million ranks
// page faults cost as much as the simulation, so a large slice asks for huge
// pages where the system offers them.
func Flat[T any](length, capacity int) []T {
	s := make([]T, length, capacity)
	adviseHugePages(s[:capacity])
	return s
}

// Extend appends a zero element to a slice made by Flat.
func Extend[T any](s []T) []T {
	if len(s) == cap(s) {
		s = append(Flat[T](0, 2*len(s)+8), s...)
	}
	return s[:len(s)+1]
}
