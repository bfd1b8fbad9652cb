package measured

import (
	"fmt"
	"strings"
	"testing"

	"simrun/sim"
)

// banner lists ranks on two nodes, as nccl-tests does.
func banner(ranks int) string {
	text := "# nThread 1 nGpus 1 minBytes 8 maxBytes 1000000 step: 4(factor)\n#\n# Using devices\n"
	for rank := range ranks {
		text += fmt.Sprintf("#  Rank %2d Group  0 Pid 7 on host%d device  0 [0x07] NVIDIA H100\n", rank, 2*rank/ranks)
	}
	return text
}

const (
	heading = "#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong\n"
	// These are an allreduce on four ranks.
	small  = "        8        2  float  sum  -1  20.00   0.00   0.00  0  21.00   0.00   0.00  0\n"
	large  = "  1000000   250000  float  sum  -1  100.0  10.00  15.00  0  100.0  10.00  15.00  0\n"
	passed = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 7.5\n"
	info   = "host0:7:7 [0] NCCL INFO Channel 00/02 : 0 1 2 3\n"

	csvHeading = "collective,nodes,gpus_per_node,bytes,time_us,algorithm\n"
	osuHeading = "# OSU MPI-CUDA Allgather Latency Test v7.4\n# Size  Avg Latency(us)\n"
	jsonReport = `{"args": ["./all_reduce_perf"], "env": ["TOKEN=secret", "NCCL_ALGO=Ring"],
		"config": {"devices": [{"rank": 0, "hostname": "a"}, {"rank": 1, "hostname": "b"}]},
		"results": [{"size": 1000000, "count": 250000, "type": "float", "redop": "sum", "root": "    -1", "out_of_place": null,
			"in_place": {"time": 100.0, "alg_bw": 10.0, "bus_bw": 10.0, "nwrong": null}}], "out_of_bounds": {"count": 0}}`
)

var good = banner(4) + heading + small + large + passed

var cases = []struct {
	name, text string
	hints      Hints
	// want is the summary of the rows and then the notes, or a part of the error.
	want string
}{
	{name: "plain", text: good, want: "all_reduce 2x2: 2"},
	{name: "UTF-16 with CRLF", text: "\xff\xfe" + strings.Join(strings.Split(strings.ReplaceAll(good, "\n", "\r\n"), ""), "\x00") + "\x00", want: "all_reduce 2x2: 2"},
	{name: "debugging output", text: info + banner(4) + heading + info + small + info + large + info + passed, want: "all_reduce 2x2: 2"},
	{name: "output inside a row", text: strings.Replace(good, "-1  20.00", "-1"+info+info+"  20.00", 1), want: "all_reduce 2x2: 2"},
	{name: "shell trace and another table", text: "+ mpirun -np 4 all_reduce_perf -b 8\n" + good + "Size Time\n1 2 3.5 4.5\n8 20.00\n", want: "all_reduce 2x2: 2"},
	{name: "RCCL's banner", text: "RCCL version : 2.22.3\nHostname : other\n Rank 0 on other\n" + good, want: "all_reduce 2x2: 2"},
	{name: "forced second run", text: good + banner(4) + "host0:7:7 [0] NCCL INFO NCCL_ALGO set by environment to Tree\n" + heading + large + passed + good,
		want: "all_reduce 2x2: 4, all_reduce 2x2 tree: 1"},
	{name: "forced on a command line", text: "+ mpirun -x NCCL_ALGO=Ring -x NCCL_PROTO=LL128 all_reduce_perf\n" + good + good,
		want: "all_reduce 2x2 ring ll128: 2, all_reduce 2x2: 2"},
	{name: "exported", text: "+ export NCCL_ALGO=NVLSTree\n" + good + good + "+ unset NCCL_ALGO\n" + good, want: "all_reduce 2x2 nvls: 4, all_reduce 2x2: 2"},
	{name: "a list excludes the rest", text: "NCCL_ALGO=Ring,Tree NCCL_PROTO=^LL128\n" + good, want: "all_reduce 2x2 without nvls ll128: 2"},
	{name: "NVLS turned off", text: "NCCL_NVLS_ENABLE=0\n" + good, want: "all_reduce 2x2 without nvls: 2"},
	{name: "forced for another collective", text: "NCCL_ALGO=broadcast:ring\n" + good, want: "all_reduce 2x2: 2"},
	{name: "CollNet enabled, but a ring forced", text: "NCCL_COLLNET_ENABLE=1 NCCL_ALGO=Ring\n" + good, want: "all_reduce 2x2 ring: 2"},
	{name: "a failed run does not spoil the next", text: banner(4) + heading + "8 2 float sum -1 0 0 0 0\n# Out of bounds values : 4 FAILED\n" + good,
		want: "all_reduce 2x2: 2; left out the run at line 9, which failed its own check"},
	{name: "times of the host", text: strings.Replace(good, "  time  ", "  cputime  ", 1),
		want: "; left out the run at line 9, which has the host's time to launch each call; run it without --report_cputime"},
	{name: "iterations and a timestamp", want: "all_reduce 2x2: 1",
		text: banner(4) + "1000000 250000 float sum -1 100.0 10.00 15.00 0 99.0 101.0 100.0 1.5 100.0 10.00 15.00 0 99.0 101.0 100.0 1.5 2026-01-02 10:00:00\n"},
	{name: "garbled row", text: strings.Replace(good, "-1  100.0", "-1  10.0", 1), want: "all_reduce 2x2: 1; left out line 10, whose time is missing or does not match its bandwidth"},
	{name: "wrong values", text: good + strings.Replace(good, "15.00  0  100", "15.00  12  100", 1), want: "all_reduce 2x2: 2; left out the run at line 21, which failed its own check"},
	{name: "wrong in place", text: strings.Replace(good, "15.00  0\n", "15.00  3\n", 1), want: "; left out the run at line 9, which failed its own check"},
	{name: "failed verdict", text: strings.Replace(good, "0 OK", "4 FAILED", 1), want: "; left out the run at line 9, which failed its own check"},
	{name: "one-rank runs at once", text: strings.Repeat(banner(1), 3) + strings.Repeat(strings.Repeat(strings.ReplaceAll(large, "15.00", "0.00"), 2)+passed, 2),
		want: "; left out runs on a single rank; if they were meant as one job, build nccl-tests with MPI=1 and check the launcher"},
	{name: "table alone", text: large, want: "of 4 ranks but does not say on how many nodes; give --gpus-per-node"},
	{"table with a hint", large, Hints{GPUsPerNode: 4}, "all_reduce 1x4: 1"},
	{"table with a wrong hint", large, Hints{Nodes: 3}, "of 4 ranks, which --nodes and --gpus-per-node do not make"},
	{name: "unequal nodes", text: strings.Replace(good, "host1", "host0", 1), want: "different numbers of GPUs"},
	{name: "unchecked pieces", text: banner(4) + heading + "1000000 62500 float none -1 100.0 10.00 7.50 N/A 100.0 10.00 7.50 N/A\n", want: "all_gather or alltoall; give --collective"},
	{"named pieces", banner(4) + heading + "1000000 62500 float none -1 100.0 10.00 7.50 N/A 100.0 10.00 7.50 N/A\n", Hints{Collective: "AllToAll"}, "alltoall 2x2: 1"},

	{name: "JSON", text: jsonReport, want: "all_reduce 2x1 ring: 1"},
	{name: "failed JSON", text: strings.Replace(jsonReport, `"nwrong": null`, `"nwrong": 2`, 1), want: "; left out the run, which failed its own check"},
	{name: "cut JSON", text: jsonReport[:90], want: "not the JSON of a finished"},

	{name: "OSU", text: osuHeading + "4  12.50\n", want: "give --nodes and --gpus-per-node"},
	{"OSU with hints", osuHeading + "4  12.50\n8  13.50\n", Hints{Nodes: 2, GPUsPerNode: 4}, "all_gather 2x4: 2"},
	{"OSU that failed", osuHeading + "4  12.50  Pass\n8  13.50  Fail\n", Hints{Nodes: 2, GPUsPerNode: 4}, "; left out a table of all_gather, which failed its own check"},

	{name: "CSV", text: csvHeading + "all_reduce,2,8,1024,30.5,Ring\n\nAllReduce,2,8,0,1,\n", want: "all_reduce 2x8 ring: 1"},
	{name: "CSV of a spreadsheet", text: "\ufeffOur cluster\nTime_us;Bytes;Nodes;GPUs per node;Collective;\n30,5;1,024E3;2;8;reduce-scatter;\n;;;;;\n", want: "reduce_scatter 2x8: 1"},
	{name: "CSV without nodes", text: "collective,bytes,time_us\nreduce,8,5\n", want: "line 2: there is no value in a column named nodes; add it, or give --nodes"},
	{name: "CSV with a unit", text: csvHeading + "reduce,2,8,1 KiB,5,\n", want: `line 2: bytes: "1 KiB" is not a plain number`},
	{name: "CSV with thousands", text: csvHeading + "reduce,2,8,8,\"1,500\",\n", want: `line 2: time_us: "1,500" is not a plain number`},
	{name: "CSV with points for thousands", text: "collective;nodes;gpus_per_node;bytes;time_us\nreduce;2;8;8;1.500\n", want: "time_us: the point in 1.500 could mark thousands"},
	{name: "CSV with NaN", text: csvHeading + "reduce,2,8,8,NaN,\n", want: "line 2: a time of NaN us"},
	{name: "CSV of too many ranks", text: csvHeading + "reduce,1e9,1e9,8,5,\n", want: "line 2: 1000000000 nodes"},
	{name: "something else", text: "hello\n", want: "found no table of times"},
}

func TestForms(t *testing.T) {
	for _, c := range cases {
		set, err := read(strings.NewReader(c.text), c.hints)
		got := strings.Join(append([]string{summary(set.Rows)}, set.Notes...), "; ")
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %q (%v), want %q", c.name, got, err, c.want)
		}
	}
}

func TestValues(t *testing.T) {
	for text, want := range map[string]Row{
		banner(4) + strings.Replace(large, "0  100.0", "0  100.4", 1): {Collective: Allreduce, Nodes: 2, GPUsPerNode: 2, Bytes: sim.MB, Time: 100 * sim.Microsecond},
		"NCCL version 2.21.5+cuda12.4\nNCCL_COLLNET_ENABLE=1\n" + banner(4) + large: {
			Collective: Allreduce, Nodes: 2, GPUsPerNode: 2, Bytes: sim.MB, Time: 100 * sim.Microsecond, Version: 2105, CollNet: true,
		},
		"# nccl-tests version 2.17.6 nccl-headers=22803 nccl-library=22807\n" + banner(4) + strings.Replace(large, "0  100.0", "0  60.0", 1): {
			Collective: Allreduce, Nodes: 2, GPUsPerNode: 2, Bytes: sim.MB, Time: 100 * sim.Microsecond, Version: 2807, Warm: 60 * sim.Microsecond,
		},
		osuHeading + "4  12.50  11.00  14.00  1000\n":  {Collective: Allgather, Nodes: 3, GPUsPerNode: 2, Bytes: 24, Time: 12500 * sim.Nanosecond},
		"collective;bytes;time_us\nreduce;1024;30,5\n": {Collective: Reduce, Nodes: 3, GPUsPerNode: 2, Bytes: sim.KiB, Time: 30500 * sim.Nanosecond},
	} {
		if set, err := read(strings.NewReader(text), Hints{Nodes: 3, GPUsPerNode: 2}); err != nil || len(set.Rows) != 1 || set.Rows[0] != want {
			t.Errorf("%q: got %+v (%v), want %+v", text, set.Rows, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range cases {
		f.Add(c.text, uint8(c.hints.Nodes), uint8(c.hints.GPUsPerNode))
	}
	f.Fuzz(func(t *testing.T, text string, nodes, gpus uint8) {
		set, _ := read(strings.NewReader(text), Hints{Nodes: int(nodes), GPUsPerNode: int(gpus)})
		for _, r := range set.Rows {
			if r.Ranks() < 2 || r.Bytes < 1 || r.Bytes > sim.MaxBytes || r.Time < 1 || r.Time > sim.EndOfTime || r.Collective == "" {
				t.Errorf("got the row %+v", r)
			}
		}
	})
}

func TestFilesThatAreEasyToMisread(t *testing.T) {
	const lacking = ", which leaves NCCL no algorithm for it"
	for _, c := range []struct {
		file, want string
		hints      Hints
	}{
		{"grepped-tables.log", "all_reduce 1x8: 3, all_reduce 2x8: 3, all_reduce 4x8: 3, all_reduce 8x8: 3", Hints{GPUsPerNode: 8}},
		{"rank-list-elided.log", "all_reduce 2x4: 2, all_reduce 18x4: 2, all_reduce 36x4: 2", Hints{GPUsPerNode: 4}},
		{"osu-managed.log", "all_reduce 2x8: 1", Hints{Nodes: 2, GPUsPerNode: 8}},
		{"osu-reduce-scatter-block.log", "reduce_scatter 2x8: 1", Hints{Nodes: 2, GPUsPerNode: 8}},
		{file: "rank-list-cut-short.log", want: "all_reduce 4x8: 3"},
		{file: "forced-for-one-collective.log", want: "all_reduce 2x8 tree: 2"},
		{file: "ten-seconds.log", want: "all_reduce 2x8: 2"},
		{file: "eight-gpus-a-process.json", want: "all_reduce 1x8: 2"},
		{file: "eight-gpus-two-nodes.json", want: "all_reduce 2x8: 2"},
		{file: "rccl-lines.json", want: "all_reduce 1x8: 2"},
		{file: "collnet-enabled.log", want: "all_reduce 2x8: 2"},
		{file: "forced-collnet.log", want: "all_reduce 2x8 collnet-direct: 2"},
		{file: "forced-pat.log", want: "; left out all_reduce on 2 x 8 GPUs with NCCL_ALGO=PAT" + lacking},
		{file: "failed-hypercube.log", want: "all_reduce 1x4: 3; left out the run at line 26, which failed its own check"},
		{file: "split.json", want: "; left out the run, whose ranks were split into groups"},
		{file: "cpu-time.json", want: "; left out the run, which has the host's time to launch each call; run it without --report_cputime"},
	} {
		set, err := load("testdata/"+c.file, c.hints)
		if got := strings.Join(append([]string{summary(set.Rows)}, set.Notes...), "; "); err != nil || got != c.want {
			t.Errorf("%s: got %q (%v), want %q", c.file, got, err, c.want)
		}
	}
}
