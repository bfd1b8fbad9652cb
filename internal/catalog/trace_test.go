package catalog_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"simrun/internal/catalog"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/testdir"
	"simrun/patterns/graph"
	"simrun/patterns/trace/tracetest"
)

const idealTrace = "cluster.preset = \"ideal\"\npattern.kind = \"trace\"\n"

// A replayed is the first point of a scenario. Its times are in microseconds.
type replayed struct {
	time, recorded float64
	ranks          int
	notes          string
}

func replay(t *testing.T, scenario, path string, overrides ...string) replayed {
	t.Helper()
	s := parsed(t, scenario, append(overrides, "pattern.file="+path)...)
	p := s.Points[0]
	return replayed{1e6 * reportedSample(t, p).Seconds, 1e6 * p.Workload.Derive(1)[0].Number, p.Ranks, strings.Join(s.Notes, "\n")}
}

func (r replayed) expect(t *testing.T, microseconds float64, notes ...string) {
	t.Helper()
	if !within(r.time, microseconds, 1e-6) {
		t.Errorf("took %g us, want %g", r.time, microseconds)
	}
	for _, note := range notes {
		if !strings.Contains(r.notes, note) {
			t.Errorf("the notes lack %q:\n%s", note, r.notes)
		}
	}
}

// refused checks that a scenario is the user's mistake, with all of some words.
func refused(t *testing.T, scenario string, overrides []string, words ...string) {
	t.Helper()
	_, err := catalog.Default().Parse("test.toml", scenario, overrides)
	if !input.IsBad(err) || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
		t.Errorf("got %v, want a refusal with %q", err, words)
	}
}

func gzipped(text string) string {
	var b bytes.Buffer
	z, _ := gzip.NewWriterLevel(&b, gzip.DefaultCompression)
	_, _ = z.Write([]byte(text))
	_ = z.Close()
	return b.String()
}

func profiles(t *testing.T, ranks ...*tracetest.Profile) string {
	files := map[string]string{}
	for _, p := range ranks {
		files[fmt.Sprintf("worker%d.json", p.Rank)] = string(p.JSON())
	}
	return writeFiles(t, files)
}

func dataParallel(rank, world int) string {
	return tracetest.Text(func(w *bufio.Writer) { tracetest.DataParallel(w, rank, world, 2, 3, 4) })
}

// A step is 10 us to its first kernel, 2 ms forward, 1 ms to the first bucket, three
// allreduces and 1 ms in the optimizer. On 4 ranks a ring sends 1.5 times its 25 MB.
func TestHalvingTheBandwidthLengthensAProfiledStep(t *testing.T) {
	dir := writeFiles(t, map[string]string{"a.json": dataParallel(0, 4), "b.gz": gzipped(dataParallel(1, 4)), "c": dataParallel(2, 4), "d.json": dataParallel(3, 4), "notes.json": `{"a": 1}`})
	recorded := replay(t, idealTrace, dir, "pattern.collectives=recorded")
	recorded.expect(t, 2*(4010+3*1200))
	if !within(recorded.recorded, recorded.time, 1e-9) || recorded.ranks != 4 || recorded.notes != "" {
		t.Errorf("got %+v", recorded)
	}
	for bandwidth, step := range map[string]float64{
		"25GB/s":   4010 + 3*1500,
		"12.5GB/s": 4010 + 3*3000,
		"50GB/s":   4010 + 2*1000 + 750, // two buckets hide behind the backward pass
	} {
		replay(t, idealTrace, filepath.Join(dir, "b.gz"), "pattern.algorithm=ring", "cluster.nic.bandwidth="+bandwidth).expect(t, 2*step)
	}
}

func TestMissingRanksBehaveLikeThoseAtHand(t *testing.T) {
	dir := writeFiles(t, map[string]string{"a.json": dataParallel(2, 4)})
	replay(t, idealTrace, dir, "pattern.algorithm=ring", "cluster.nic.bandwidth=25GB/s").expect(t, 2*(4010+3*1500), "1 of 4 ranks (rank 2)")
	// The slow GPU's kernels take 12 ms, and the others wait for its last bucket.
	replay(t, idealTrace, dir, "pattern.collectives=recorded", "noise.slow_gpus=[3]").expect(t, 2*(10+12_000+1200))

	// Rank 0 of 4 x 2 has a group of each sort, and the other ranks get theirs alike. They
	// cannot have one like the last, and keep its recorded time.
	p := &tracetest.Profile{World: 8}
	p.Collective("allreduce", 100e6, []int{0, 1}, 2, 2, 10)
	p.Collective("_allgather_base", 25e6, []int{0, 2, 4, 6}, 8, 12, 10)
	p.Collective("allreduce", 1e6, []int{0, 7}, 14, 22, 10)
	s := parsed(t, idealTrace, "pattern.algorithm=ring", "pattern.file="+profiles(t, p))
	if got := reportedSample(t, s.Points[0]); got.Bytes != 8*100e6+8*75e6+2e6 {
		t.Errorf("sent %g bytes", got.Bytes)
	}
}

// older has a collective as PyTorch recorded it before 2024, between two kernels.
func older(rank int, name, args string, late float64) *tracetest.Profile {
	p := &tracetest.Profile{Rank: rank, World: 2}
	p.Range("ProfilerStep#1", 0, 30, "")
	p.Kernel("before", tracetest.MainStream, 0, 0, 100+late)
	p.Call("cudaStreamWaitEvent", 5, 1)
	p.Range(name, 9, 5, args)
	p.Kernel("ncclKernel_SendRecv", tracetest.NCCLStream, 10, 100+late, 500-late)
	p.Call("cudaStreamWaitEvent", 15, 1)
	p.Kernel("after", tracetest.MainStream, 20, 600, 100)
	return p
}

const halfShape = `"Input Dims": [[1000, 5000]], "Input type": ["c10::Half"]`

func TestOlderProfilesGiveSizesByShapes(t *testing.T) {
	for name, microseconds := range map[string]float64{"nccl:all_reduce": 200, "nccl:_all_gather_base": 200, "nccl:_reduce_scatter_base": 100, "nccl:all_to_all": 100} {
		replay(t, idealTrace, profiles(t, older(0, name, halfShape, 0), older(1, name, halfShape, 300)), "pattern.algorithm=ring").expect(t, 500+microseconds)
	}
	replay(t, idealTrace, profiles(t, older(0, "nccl:all_reduce", "", 0))).expect(t, 700, "1 of the 1 collectives", "record_shapes=True")
}

func TestClocksThatDisagreeAreAligned(t *testing.T) {
	ahead := older(1, "nccl:all_reduce", halfShape, 300)
	skewed := strings.Replace(string(ahead.JSON()), `"schemaVersion"`, `"baseTimeNanoseconds": 5000000000, "schemaVersion"`, 1)
	dir := writeFiles(t, map[string]string{"0.json": string(older(0, "nccl:all_reduce", halfShape, 0).JSON()), "1.json": skewed})
	replay(t, idealTrace, dir, "pattern.collectives=recorded").expect(t, 700, "clocks")
}

// The allreduce of 10 MB on two ranks takes 200 us, where 20 us were recorded from 10 us on.
func TestWhatWaitsForAProfiledCollective(t *testing.T) {
	for name, c := range map[string]struct {
		then func(p *tracetest.Profile)
		want float64
	}{
		"a kernel that only came later does not": {func(p *tracetest.Profile) { p.Kernel("k", 7, 50, 50, 400) }, 450},
		"one after a stream's wait does": {func(p *tracetest.Profile) {
			p.Call("cudaStreamWaitEvent", 40, 1)
			p.Kernel("k", 7, 50, 50, 400)
		}, 610},
		"nor one whose wait is named, and for another stream": {func(p *tracetest.Profile) {
			id := p.Call("cudaStreamWaitEvent", 40, 1)
			p.Event("cuda_sync", "Stream Wait Event", 7, 40, 1, fmt.Sprintf(`"stream": 7, "wait_on_stream": 9, "wait_on_cuda_event_record_corr_id": %d, "correlation": %[1]d`, id))
			p.Kernel("k", 7, 50, 50, 400)
		}, 450},
		"one whose wait names its stream does": {func(p *tracetest.Profile) {
			id := p.Call("cudaStreamWaitEvent", 40, 1)
			p.Event("cuda_sync", "Stream Wait Event", 7, 40, 1, fmt.Sprintf(`"stream": 7, "wait_on_stream": 20, "wait_on_cuda_event_record_corr_id": %d, "correlation": %[1]d`, id))
			p.Kernel("other", 9, 42, 42, 1)
			p.Kernel("k", 7, 50, 50, 400)
		}, 610},
		"one that began late, just after it, does": {func(p *tracetest.Profile) { p.Kernel("k", 7, 13, 34, 400) }, 614},
		"the host does, in a synchronize": {func(p *tracetest.Profile) {
			p.Call("cudaDeviceSynchronize", 15, 17)
			p.Kernel("k", 7, 50, 50, 400)
		}, 630},
		"and in a copy to pageable memory": {func(p *tracetest.Profile) {
			p.Call("cudaStreamWaitEvent", 14, 1)
			p.Event("gpu_memcpy", "Memcpy DtoH (Device -> Pageable)", 7, 30, 2, fmt.Sprint(`"stream": 7, "correlation": `, p.Call("cudaMemcpyAsync", 15, 18)))
			p.Kernel("k", 9, 50, 50, 400)
		}, 630},
	} {
		t.Run(name, func(t *testing.T) {
			p := &tracetest.Profile{World: 2}
			p.Range("ProfilerStep#1", 0, 60, "")
			p.Collective("allreduce", 10e6, []int{0, 1}, 10, 10, 20)
			c.then(p)
			dir := profiles(t, p)
			replay(t, idealTrace, dir, "pattern.algorithm=ring").expect(t, c.want)
			got := replay(t, idealTrace, dir, "pattern.collectives=recorded")
			got.expect(t, got.recorded)
		})
	}
}

// The host is held up while 600 kernels are queued, so a faster collective speeds it up too.
func TestAFullQueueIsNoWorkOfTheHost(t *testing.T) {
	p := &tracetest.Profile{World: 2}
	p.Collective("allreduce", 50e6, []int{0, 1}, 2, 2, 5000)
	p.Call("cudaStreamWaitEvent", 5, 1)
	for i := range 600 {
		p.Kernel("queued", 7, float64(10+i), float64(5002+i), 1)
	}
	p.Event("kernel", "blocked", 7, 5602, 1, fmt.Sprint(`"stream": 7, "correlation": `, p.Call("cudaLaunchKernel", 610, 4393)))
	p.Kernel("last", 7, 5003, 5603, 1)
	replay(t, idealTrace, profiles(t, p), "pattern.algorithm=ring").expect(t, 2+1000+602)
}

func TestProfiledMessagesAndNumberedCollectives(t *testing.T) {
	from, to := &tracetest.Profile{World: 2}, &tracetest.Profile{Rank: 1, World: 2}
	from.Collective("send", 50e6, []int{0, 1}, 2, 2, 400, `"Dst Rank": 1`)
	to.Range("idle", 0, 1, "")
	to.Collective("recv", 50e6, []int{0, 1}, 302, 302, 100, `"Src Rank": 0`)
	replay(t, idealTrace, profiles(t, from, to)).expect(t, 302+1000)

	// One rank began to record a collective later.
	from, to = &tracetest.Profile{World: 2}, &tracetest.Profile{Rank: 1, World: 2}
	from.Collective("allreduce", 1, []int{0, 1}, 2, 2, 8, `"Seq": 7`)
	for _, p := range []*tracetest.Profile{from, to} {
		p.Collective("allreduce", 50e6, []int{0, 1}, 20, 20, 10, `"Seq": 8`)
	}
	replay(t, idealTrace, profiles(t, from, to), "pattern.algorithm=ring").expect(t, 20+1000, "1 of the 3")
}

func TestFaultsInProfilesNameTheFileAndThePlace(t *testing.T) {
	whole := dataParallel(0, 2)
	for _, c := range []struct {
		files map[string]string
		words []string
	}{
		{map[string]string{"a.json": whole[:len(whole)/2]}, []string{"a.json", "line ", "cut short"}},
		{map[string]string{"a.gz": gzipped(whole)[:400]}, []string{"a.gz", "cut short"}},
		{map[string]string{"a.json": strings.Replace(whole, `"ts": `, `"ts" `, 1)}, []string{"a.json", "line 5"}},
		{map[string]string{"a.json": whole, "b.json": whole}, []string{"a.json", "b.json", "both rank 0"}},
		{map[string]string{"a.json": dataParallel(2, 2)}, []string{"a.json", "rank 2"}},
		{map[string]string{"a.json": whole, "b.json": strings.ReplaceAll(dataParallel(1, 2), "allreduce", "broadcast")}, []string{"a.json", "b.json", "collective 1 of", "broadcast"}},
		{map[string]string{"a.gz": gzipped(`{"traceEvents": [`) + strings.Repeat(gzipped(strings.Repeat(`{"name": "`+strings.Repeat("a", 1000)+`"},`, 1000)), 100)}, []string{"a.gz", "limit"}},
		{map[string]string{"a.json": whole, "b.pt.trace.json": ""}, []string{"b.pt.trace.json", "cut short"}},
		{map[string]string{"a.txt": "hello"}, []string{"has no trace"}},
	} {
		refused(t, idealTrace, []string{"pattern.file=" + writeFiles(t, c.files)}, c.words...)
	}
}

func TestEachRealProfileReplaysItsSpan(t *testing.T) {
	for name, span := range map[string]float64{ // from the first step's mark to the end of the last kernel, on any rank
		"amd-mi250": 9178.7, "cpu-only-gloo": 210_109.2, "ddp-rank0-of-2": 666_643.1, "dlrm-8rank": 20_723, "recsys-rank3-of-8": 465_147, "sampled-2-of-128": 1_234_271,
	} {
		got := replay(t, idealTrace, testdir.Shared(t, "data/formats/kineto/"+name), "pattern.collectives=recorded")
		if !within(got.time, span, 1e-4) || !within(got.recorded, span, 1e-4) {
			t.Errorf("%s: %+v, want %g us", name, got, span)
		}
	}
}

// astra is ASTRA-sim's switch of 50 GiB/s and 500 ns, and its nodes of 8 on two switches.
const (
	astraSwitch = idealTrace + "pattern.algorithm = \"ring\"\ncluster.nic = { bandwidth = \"50GiB/s\", latency = \"500ns\" }"
	astraNodes  = idealTrace + `pattern.algorithm = "ring"
cluster.gpus_per_node = 8
cluster.intra = { bandwidth = "400GiB/s", latency = "500ns" }
cluster.nic = { per_node = 8, bandwidth = "50GiB/s", latency = "1us" }`
)

func transformer(t *testing.T, copies, split, layers int) string {
	files := map[string]string{}
	for name, contents := range tracetest.Transformer(copies, split, layers) {
		files[name] = string(contents)
	}
	return writeFiles(t, files)
}

// The times are those of ASTRA-sim (518bd513ae11, analytical and congestion-unaware).
func TestChakraTimesEqualASTRASims(t *testing.T) {
	check := func(scenario, path string, nanoseconds float64) {
		if got := replay(t, scenario, path); !within(1000*got.time, nanoseconds, 0.005) {
			t.Errorf("%s took %g us, want %g ns", path, got.time, nanoseconds)
		}
	}
	check(astraSwitch, transformer(t, 4, 4, 4), 59_860_400)
	check(astraNodes, transformer(t, 8, 8, 32), 148_561_328)
	for name, nanoseconds := range map[string]float64{
		"all_reduce-4": 35_362, "all_gather-4": 61_633, "reduce_scatter-4": 17_686, "all_reduce-8": 48_324, "keysight-8": 48_324, "custom-ring-8": 97_174, "dp4-tp4": 59_860_400,
	} {
		check(astraSwitch, testdir.Shared(t, "data/formats/chakra/"+name), nanoseconds)
	}
}

func TestRealChakraTracesRunUnderNoise(t *testing.T) {
	for name, note := range map[string]string{
		"recorded-ddp-rank0": "world_size", "recorded-dlrm-8rank": "nothing in this trace waits", "resnet50-dp-64-2023": "nothing in this trace waits", "stg-llama-dp2-tp2-pp2": "operations",
	} {
		path := testdir.Shared(t, "data/formats/chakra/"+name)
		quiet, noisy := replay(t, idealTrace, path), replay(t, idealTrace, path, "noise.compute_jitter=50%")
		if !strings.Contains(quiet.notes, note) || noisy.time <= quiet.time {
			t.Errorf("%s: %+v, and %g us under noise", name, quiet, noisy.time)
		}
	}
}

type numbers = map[string]int64

func work(id, microseconds uint64, after ...uint64) tracetest.Node {
	return tracetest.Node{ID: id, Type: tracetest.Compute, Name: "work", Microseconds: microseconds, Data: after}
}

// allreduce takes 1 ms on two ranks.
func allreduce(id uint64, group string, after ...uint64) tracetest.Node {
	return tracetest.Node{ID: id, Type: tracetest.Collective, Name: "sum", Group: group, Data: after, Numbers: numbers{"comm_type": 0, "comm_size": 50e6}}
}

func with(n tracetest.Node, more numbers) tracetest.Node {
	maps.Copy(more, n.Numbers)
	n.Numbers = more
	return n
}

func chakraFiles(t *testing.T, groups string, ranks ...[]tracetest.Node) string {
	files := map[string]string{"groups.json": groups}
	for rank, nodes := range ranks {
		if nodes != nil {
			files[fmt.Sprintf("t.%d.et", rank)] = string(tracetest.Chakra(nodes...))
		}
	}
	return writeFiles(t, files)
}

func TestChakraByHand(t *testing.T) {
	type nodes = []tracetest.Node
	const pairs = `{"a": [1, 0], "b": [0, 1]}`
	both := func(n ...tracetest.Node) string { return chakraFiles(t, pairs, n, n) }
	ring := idealTrace + `pattern.algorithm = "ring"`

	sized := tracetest.Node{ID: 1, Type: tracetest.Compute, Numbers: numbers{"num_ops": 10e9, "tensor_size": 3e9}}
	replay(t, ring, both(sized)).expect(t, 3000, "operations")
	replay(t, ring, both(sized), "cluster.gpu.flops=1Tflop/s").expect(t, 10_000)
	replay(t, ring, both(sized), "cluster.gpu.tensor_flops=2Tflop/s").expect(t, 5000)

	replay(t, ring, both(work(1, 1500), allreduce(2, "a"))).expect(t, 1500, "nothing in this trace waits")
	replay(t, ring, both(work(0, 100, 5), allreduce(5, ""))).expect(t, 1100)

	// Kernels take turns unless they are on two streams, and so do collectives.
	replay(t, ring, both(work(1, 100), work(2, 100))).expect(t, 200)
	replay(t, ring, both(with(work(1, 100), numbers{"stream": 1}), with(work(2, 100), numbers{"stream": 2})), "noise.slow_gpus=[0]").expect(t, 200)
	replay(t, ring, both(allreduce(1, "a"), allreduce(2, "b")), "cluster.nic.latency=250us").expect(t, 4000)
	replay(t, ring, both(allreduce(1, "a"), allreduce(2, "b")), "cluster.nic.latency=250us", "pattern.overlap_groups=true").expect(t, 3000)

	// The ranks find their collectives ready in opposite orders.
	replay(t, ring, chakraFiles(t, pairs, nodes{work(1, 10), allreduce(2, "a", 1), allreduce(3, "b")}, nodes{work(1, 10), allreduce(2, "a"), allreduce(3, "b", 1)})).expect(t, 2010)

	send := tracetest.Node{ID: 2, Type: tracetest.Send, Data: []uint64{1}, Numbers: numbers{"comm_dst": 0, "comm_tag": 3, "comm_size": 50e6}}
	receive := tracetest.Node{ID: 1, Type: tracetest.Receive, Numbers: numbers{"comm_src": 1, "comm_tag": 3, "comm_size": 50e6}}
	replay(t, ring, chakraFiles(t, "", nodes{receive, work(2, 5, 1)}, nodes{work(1, 10), send})).expect(t, 1015)

	// A recorded collective lasts as long as its shortest instance, and a caller is no dependency.
	first, second := with(allreduce(2, "", 1), numbers{"tid": 9}), with(allreduce(2, "", 1), numbers{"tid": 9})
	first.Microseconds, second.Microseconds, first.Control = 330, 30, []uint64{2, 77}
	replay(t, idealTrace, chakraFiles(t, "", nodes{work(1, 100), first}, nodes{work(1, 400), second}), "pattern.collectives=recorded").expect(t, 430)
	lone := chakraFiles(t, "", nodes{work(1, 100), first})
	replay(t, ring, lone).expect(t, 430, "world_size")
	replay(t, ring, lone, "pattern.world_size=2").expect(t, 1100, "1 of 2 ranks")

	own := tracetest.Node{ID: 9, Type: tracetest.Metadata, Inputs: `['[{"pg_name": "c", "ranks": [0, 1]}]']`}
	replay(t, ring, both(own, allreduce(1, "c"))).expect(t, 1000)
}

func TestFaultsInChakraTracesNameTheFileAndThePlace(t *testing.T) {
	type nodes = []tracetest.Node
	const pair = `{"a": [0, 1]}`
	one, gather := nodes{allreduce(1, "a")}, allreduce(1, "a")
	gather.Numbers["comm_type"] = 2
	whole := string(tracetest.Chakra(work(1, 1), work(2, 1)))
	send := tracetest.Node{ID: 2, Type: tracetest.Send, Numbers: numbers{"comm_dst": 1, "comm_tag": 3, "comm_size": 8}}
	for dir, words := range map[string][]string{
		chakraFiles(t, pair, one, nil, one):                                      {"rank 1 is missing", "t.1.et"},
		chakraFiles(t, pair, one):                                                {"t.0.et", `group "a" needs rank 1`},
		chakraFiles(t, pair, nodes{work(1, 1, 3), work(2, 1, 1), work(3, 1, 2)}): {"t.0.et", "node 1 is in a cycle", "3, which waits for 2"},
		chakraFiles(t, pair, nodes{work(1, 1, 4)}):                               {"t.0.et", "node 1 depends on node 4"},
		chakraFiles(t, pair, one, nodes{gather}):                                 {"t.0.et", "t.1.et", `collective 1 of group "a"`, "allgather"},
		chakraFiles(t, pair, one, append(one, allreduce(2, "a"))):                {"t.0.et has nothing to match collective 2", "t.1.et"},
		chakraFiles(t, pair, one, nodes{work(1, 1)}):                             {"t.1.et has nothing to match collective 1"},
		chakraFiles(t, pair, nodes{allreduce(7, "z")}):                           {"t.0.et", "node 7", `group "z"`},
		chakraFiles(t, pair, nodes{send}, nodes{work(1, 1)}):                     {"t.1.et has nothing", "from rank 0 to rank 1 with tag 3"},
		writeFiles(t, map[string]string{"t.0.et": whole[:len(whole)-2]}):         {"t.0.et", "record 3", "cut short"},
		writeFiles(t, map[string]string{"t.0.et": "\x02\x1a\x00"}):               {"t.0.et", "record 1", "schema"},
	} {
		refused(t, idealTrace, []string{"pattern.file=" + dir}, words...)
	}
	refused(t, idealTrace, []string{"pattern.file=" + chakraFiles(t, pair, one, one), "pattern.collectives=recorded"}, "no recorded times")

	crossed := chakraFiles(t, `{"a": [0, 1], "b": [0, 1]}`, nodes{allreduce(1, "a"), allreduce(2, "b", 1)}, nodes{allreduce(1, "b"), allreduce(2, "a", 1)})
	_, err := parsed(t, idealTrace, "pattern.file="+crossed).Points[0].Sample(t.Context(), 0, experiment.Watchers{})
	if err == nil || !strings.Contains(err.Error(), `collective 1 of group "b"`) || !strings.Contains(err.Error(), "t.1.et") {
		t.Errorf("ranks that wait for each other gave %v", err)
	}
}

func TestRanksWithTheSameProgramShareIt(t *testing.T) {
	instance, _ := parsed(t, idealTrace, "pattern.file="+transformer(t, 3, 2, 2)).Points[0].Workload.Start(t.Context(), 0)
	if g := instance.Machine.(graph.Machine).Executor().Graph; len(g) != 6 || len(slices.Compact(slices.Clone(g))) != 1 {
		t.Errorf("the programs are %v", g)
	}
}
