package sim

import (
	"syscall"
	"unsafe"
)

// inHugePages makes a slice that has whole huge pages to itself.
func inHugePages[T any](length int) []T {
	var element T
	each := int(unsafe.Sizeof(element))
	size := CeilDiv((length+1)*each, hugePage) * hugePage
	s := make([]T, (size+hugePage)/each+1)
	start := unsafe.Pointer(unsafe.SliceData(s))
	skip := int(-uintptr(start) % hugePage)
	// It is only advice: a refusal costs time and nothing else.
	_ = syscall.Madvise(unsafe.Slice((*byte)(start), skip+size)[skip:], syscall.MADV_HUGEPAGE)
	return s[CeilDiv(skip, each):][:length:length]
}
