//go:build !linux

package sim

func inHugePages[T any](length int) []T { return make([]T, length) }
