package memory

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

func available() int64 { return availableIn(os.DirFS("/")) }

// availableIn is the least that the machine and the process's cgroups have left.
func availableIn(root fs.FS) int64 {
	least := int64(unlimited)
	if kib, ok := number(root, "proc/meminfo", "MemAvailable:"); ok {
		least = kib << 10
	}
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // without it there are no limits
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(fields) < 3:
		case fields[1] == "":
			least = min(least, version2.left(root, fields[2]))
		case strings.Contains(fields[1], "memory"):
			least = min(least, version1.left(root, fields[2]))
		}
	}
	return least
}

// A hierarchy names the files of one version of cgroups. What counts as used is
// anonymous memory, since the kernel drops cached files before it kills.
type hierarchy struct{ mount, limit, used string }

var (
	version1 = hierarchy{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"}
	version2 = hierarchy{"sys/fs/cgroup", "memory.max", "anon"}
)

// left walks up from a group, since each of its ancestors limits it too. In a
// container only the upper end of the path is mounted.
func (h hierarchy) left(root fs.FS, group string) int64 {
	least := int64(unlimited)
	for group = path.Join("/", group); ; group = path.Dir(group) {
		if limit, ok := number(root, path.Join(h.mount, group, h.limit), ""); ok {
			used, _ := number(root, path.Join(h.mount, group, "memory.stat"), h.used+" ")
			least = min(least, max(limit-used, 0))
		}
		if group == "/" {
			return least
		}
	}
}

// number reads the integer that follows a prefix at the start of a line.
func number(root fs.FS, file, prefix string) (int64, bool) {
	text, _ := fs.ReadFile(root, file) // a missing file has no such line
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			word, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			n, err := strconv.ParseInt(word, 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}
