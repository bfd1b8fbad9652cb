package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// release heads CHANGELOG.md.
const release = "0.2.0"

// version adds the commit, if the Go toolchain stamped one on the binary.
func version() string {
	text := release
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			switch {
			case s.Key == "vcs.revision":
				text += fmt.Sprintf(", commit %.12s", s.Value)
			case s.Key == "vcs.modified" && s.Value == "true":
				text += " with changes"
			}
		}
	}
	return fmt.Sprintf("%s, built with %s for %s/%s", text, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
