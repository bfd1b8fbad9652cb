package memory

import (
	"testing"
	"testing/fstest"
)

func TestTheTightestLimitHolds(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no cgroup": {nil, 8 << 20},
		"version 2, limited by the job and not its step": {map[string]string{
			"proc/self/cgroup":                  "0::/job/step\n",
			"sys/fs/cgroup/job/step/memory.max": "max\n",
			"sys/fs/cgroup/job/memory.max":      "5000\n",
			"sys/fs/cgroup/job/memory.stat":     "anon_thp 7\nanon 1000\nfile 3900\n",
		}, 4000},
		"version 1, in a container": {map[string]string{
			"proc/self/cgroup":                           "5:cpu:/\n4:memory:/docker/abc\n0::/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "3000\n",
			"sys/fs/cgroup/memory/memory.stat":           "total_rss 500\n",
		}, 2500},
		"version 1, with no limit": {map[string]string{
			"proc/self/cgroup":                           "4:memory:/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
		}, 8 << 20},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal: 16384 kB\nMemAvailable:    8192 kB\n")}}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := availableIn(root); got != c.want {
			t.Errorf("%s: %d bytes, want %d", name, got, c.want)
		}
	}
}
