package nccl

import (
	"fmt"
	"regexp"
	"strconv"
)

// A Version is a release of NCCL 2, as 100 times its minor number plus its patch.
// Zero is the newest.
type Version int

// The oldest and the newest release whose choices are known.
const (
	Oldest Version = 1800
	Newest Version = 3007
)

const anyPatch = 99

var versionText = regexp.MustCompile(`^v?2\.(\d\d?)(?:\.(\d\d?))?(?:[-+].*)?$`)

// ParseVersion reads such as "2.21.5+cuda12.4". Without a patch it is the last of its series.
func ParseVersion(text string) (Version, error) {
	m := versionText.FindStringSubmatch(text)
	if m == nil {
		return 0, fmt.Errorf(`%.60q is no release of NCCL 2; write such as "2.21.5"`, text)
	}
	minor, _ := strconv.Atoi(m[1]) // it is all digits
	patch, err := strconv.Atoi(m[2])
	if err != nil {
		patch = anyPatch
	}
	return Version(max(1, 100*minor+patch)), nil
}

func (v Version) String() string {
	if v%100 == anyPatch {
		return fmt.Sprint("2.", int(v/100))
	}
	return fmt.Sprintf("2.%d.%d", v/100, v%100)
}

func (v Version) before(minor, patch int) bool { return v != 0 && int(v) < 100*minor+patch }
