package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is the tag or the commit that the Go toolchain stamped on the binary.
func version() string {
	stamp := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		stamp = info.Main.Version
	}
	return fmt.Sprintf("%s, built with %s for %s/%s", stamp, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
