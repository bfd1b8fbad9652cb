package memory

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

func available() int64 {
	root := os.DirFS("/")
	return min(availableIn(root), leftOfLimits(root), leftOfJob(root, os.Getenv))
}

// status returns one of the process's own sizes.
func status(root fs.FS, name string) int64 {
	kib, _ := number(root, "proc/self/status", name+":") // unknown, it counts as none
	return kib << 10
}

// leftOfLimits heeds ulimit -v and -d. They count addresses, and the Go runtime
// never gives back those that a growing slice has left, so only half of them can be used.
func leftOfLimits(root fs.FS) int64 {
	least := int64(unlimited)
	for name, used := range map[string]string{"Max address space": "VmSize", "Max data size": "VmData"} {
		if limit, ok := number(root, "proc/self/limits", name); ok {
			least = min(least, max(limit-status(root, used), 0)/2)
		}
	}
	return least
}

// leftOfJob heeds what a Slurm job asked for, which a site may enforce with no cgroup.
func leftOfJob(root fs.FS, getenv func(string) string) int64 {
	count := func(name string) int64 {
		n, _ := strconv.ParseInt(getenv(name), 10, 32) // unset, it is 0, which to Slurm is no limit too
		return max(n, 0)
	}
	cpus := cmp.Or(count("SLURM_CPUS_ON_NODE"), count("SLURM_CPUS_PER_TASK"), 1)
	mebibytes := cmp.Or(count("SLURM_MEM_PER_NODE"), count("SLURM_MEM_PER_CPU")*cpus, count("SLURM_MEM_PER_GPU")*count("SLURM_GPUS_ON_NODE"))
	if mebibytes == 0 || mebibytes > unlimited>>20 {
		return unlimited
	}
	return max(mebibytes<<20-status(root, "VmRSS"), 0)
}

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
