package memory

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func available() int64 {
	var status struct { // MEMORYSTATUSEX
		length, _ uint32
		_, free   uint64
		_         [5]uint64
	}
	status.length = uint32(unsafe.Sizeof(status))
	get := windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx")
	if ok, _, _ := get.Call(uintptr(unsafe.Pointer(&status))); ok == 0 {
		return unlimited
	}
	return int64(status.free)
}
