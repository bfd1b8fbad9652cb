package sim

import (
	"os"
	"syscall"
	"unsafe"
)

func adviseHugePages[T any](s []T) {
	const worthwhile = 2 << 20
	var element T
	size := len(s) * int(unsafe.Sizeof(element))
	if size < worthwhile {
		return
	}
	start := unsafe.Pointer(unsafe.SliceData(s))
	skip := -uintptr(start) % uintptr(os.Getpagesize())
	// It is only advice: a refusal costs time and nothing else.
	_ = syscall.Madvise(unsafe.Slice((*byte)(start), size)[skip:], syscall.MADV_HUGEPAGE)
}
