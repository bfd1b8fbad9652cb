//go:build !linux

package sim

func adviseHugePages[T any]([]T) {}
