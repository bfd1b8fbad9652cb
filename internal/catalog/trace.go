package catalog

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/table"
	"simrun/internal/tracefile"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/graph"
	"simrun/patterns/nccl"
	"simrun/patterns/trace"
	"simrun/sim"
	"simrun/topology"
)

const (
	whenTrace      = `with kind = "trace"`
	recordedColumn = "recorded_s"
)

var (
	traceGroupsKey = builtIn(config.NewPathKey("pattern.groups", "Chakra's group file, if it is not the one JSON file beside the traces.")).Only(whenTrace)
	collectivesKey = newKey("pattern.collectives", config.Names("simulated", "recorded"), `"simulated"`,
		"Whether a trace's collectives run on the cluster, by `pattern.algorithm`, or take the times that were recorded.").Only(whenTrace)
	worldKey = newKey("pattern.world_size", config.Integers(1, trace.MaxRanks), "(that of the trace)",
		"The ranks of the job, for a trace that has only some of them and does not say.").Only(whenTrace)
	overlapKey = newKey("pattern.overlap_groups", config.Flags, "false",
		"Lets a rank run collectives of different groups at once, in a Chakra trace that names no streams. Otherwise they take turns, as in ASTRA-sim.").Only(whenTrace)
)

func readTrace(r *Reader, p *experiment.Point) experiment.Workload {
	const secondsForNode, bytesForNode = 100e-9, 60
	w := experiment.Workload{Name: "trace", Kernels: true}
	simulated, o := collectivesKey.Get(r) == "simulated", trace.Options{Overlap: overlapKey.Get(r)}
	t := readTraceFiles(r, p, simulated)
	if t == nil || r.Failed() {
		return w
	}
	if simulated {
		o.Collective = readTraceCollectives(r, p, t, &w)
	} else if !t.Timed() {
		collectivesKey.Refuse(r, `this trace has no recorded times for its collectives; write "simulated"`)
	}
	notes, _ := config.Once(r, fmt.Sprintf("notes %p", t), func() ([]string, error) { return t.Notes(), nil })
	for _, note := range notes {
		r.Note("%s", note)
	}
	run, stored := t.Size()
	w.Seconds, w.Bytes = w.Seconds+secondsForNode*run, w.Bytes+bytesForNode*stored
	device := readTraceGPU(r, p, t)
	g := sync.OnceValue(func() graph.Graph { return t.Graph(device) })
	w.Start = func(context.Context, sim.Seed) (experiment.Instance, error) {
		return experiment.Instance{Machine: t.Replay(g(), o)}, nil
	}
	w.Derive = func(float64) []table.Field {
		recorded := table.Field{Name: recordedColumn}
		if t.Span > 0 {
			recorded.Cell = table.Seconds.Of(t.Span.Seconds())
		}
		return []table.Field{recorded}
	}
	return w
}

// readTraceGPU gives operations the rate of the tensor cores, unless the scenario has
// changed only cluster.gpu.flops.
func readTraceGPU(r *Reader, p *experiment.Point, t *trace.Trace) topology.GPU {
	device, key := p.Cluster.GPU, flopsKey
	if !t.NeedsGPU() {
		return device
	}
	if tensorKey.IsSet(r) && (!tensorKey.FromPreset(r) || flopsKey.FromPreset(r)) {
		device.Flops, key = tensorKey.Get(r), tensorKey
	}
	r.Note("the trace gives operations and bytes in place of times, so its kernels run at the full %s or cluster.gpu.memory_bandwidth", key.Name)
	return device
}

// readTraceFiles gives the point its ranks. It returns nil after a mistake.
func readTraceFiles(r *Reader, p *experiment.Point, simulated bool) *trace.Trace {
	if !fileKey.IsSet(r) {
		fileKey.Refuse(r, `kind = "trace" needs a trace to replay; write file = "FOLDER", or any one of its files`)
	}
	groups, _ := traceGroupsKey.Lookup(r)
	given, partial := worldKey.Lookup(r)
	files := readFiles(r, func(path string) (*trace.Recording, int, bool) {
		request := tracefile.Request{Path: path, Groups: groups, Partial: partial}
		recording, ok := config.Remember(r, fileKey.KeyInfo, fmt.Sprintf("%#v", request), func() (*trace.Recording, error) { return tracefile.Read(request, r.Checksums) })
		if !ok {
			return nil, 0, false
		}
		world, stated := recording.World()
		if partial && (given < world || stated && given != world) {
			worldKey.Refuse(r, fmt.Sprintf("%s is of a job of %d ranks; leave this out", path, world))
		}
		return recording, max(world, given), true
	})
	if len(files) == 0 || r.Failed() {
		setSize(r, p, fileKey.KeyInfo, 1)
		return nil
	}
	recording := sizeFrom(r, p, files)
	if r.Failed() {
		return nil
	}
	t, _ := config.Remember(r, fileKey.KeyInfo, fmt.Sprintf("link %p %d %d %v", recording, p.Ranks, p.Cluster.GPUsPerNode, simulated), func() (*trace.Trace, error) {
		return recording.Link(p.Ranks, p.Cluster.GPUsPerNode, simulated)
	})
	return t
}

// readTraceCollectives reads an algorithm for each kind that the trace has, and adds up their cost.
func readTraceCollectives(r *Reader, p *experiment.Point, t *trace.Trace, w *experiment.Workload) func(trace.Operation, sim.Bytes) patterns.Machine {
	uses, _ := config.Once(r, fmt.Sprintf("uses %p", t), func() ([]trace.Use, error) { return t.Uses(), nil })
	w.Algorithm = readTraceAlgorithm(r, p)
	w.Name = fmt.Sprintf("trace (%s)", w.Algorithm)
	choices := map[trace.Operation]collectiveChoice{nccl.Allreduce: traceChoice(r, p, nccl.Allreduce, w.Algorithm)}
	type call struct {
		trace.Operation
		size sim.Bytes
		patterns.Shape
	}
	shapes, traffics := map[patterns.Group]patterns.Shape{}, map[call]collective.Traffic{}
	inFlight := map[patterns.Group]float64{}
	for _, use := range uses {
		if _, known := choices[use.Operation]; !known {
			choices[use.Operation] = traceChoice(r, p, use.Operation, w.Algorithm)
		}
		if _, known := shapes[use.Group]; !known {
			shapes[use.Group] = patterns.ShapeOf(p.Topology, use.Group)
		}
		c := call{use.Operation, use.Size, shapes[use.Group]}
		traffic, known := traffics[c]
		if !known {
			choices[use.Operation].check(r, p, c.size, c.Shape)
			traffic = choices[use.Operation].Traffic(c.size, c.Shape)
			traffics[c] = traffic
		}
		w.Messages, w.Seconds = w.Messages+float64(use.Count)*traffic.Messages, w.Seconds+float64(use.Count)*traffic.Seconds
		w.InFlight += max(0, traffic.InFlight-inFlight[use.Group])
		w.Bytes, inFlight[use.Group] = w.Bytes+traffic.Bytes, max(inFlight[use.Group], traffic.InFlight)
	}
	return func(o trace.Operation, size sim.Bytes) patterns.Machine { return choices[o].New(size) }
}

// readTraceAlgorithm takes that of any collective.
func readTraceAlgorithm(r *Reader, p *experiment.Point) string {
	var names []string
	for _, kind := range collective.Kinds() {
		for _, name := range algorithmsOf(r, p, kind) {
			if !slices.Contains(names, name) && name != mscclName {
				names = append(names, name)
			}
		}
	}
	return config.Pick(r, algorithmKey, names...)
}

// traceChoice gives an operation an algorithm or, if it has none of that name, its usual one.
func traceChoice(r *Reader, p *experiment.Point, o trace.Operation, name string) collectiveChoice {
	switch {
	case o < nccl.SendRecv:
	case name == ncclName || readStack(r, p):
		return readNCCL(r, p, o)
	default:
		return collectiveChoice{
			New: func(size sim.Bytes) patterns.Machine { return trace.Direct(o, size) },
			Traffic: func(_ sim.Bytes, s patterns.Shape) collective.Traffic {
				return collective.Traffic{Messages: float64(s.Ranks - 1), InFlight: float64(s.Ranks - 1)}
			},
		}
	}
	kind := collective.Kind(o)
	if names := algorithmsOf(r, p, kind); !slices.Contains(names, name) {
		if name != algorithmsOf(r, p, collective.Allreduce)[0] {
			r.Note("%v has no algorithm %q, so a trace runs it with %q", kind, name, names[0])
		}
		name = names[0]
	}
	return readNamed(r, p, kind, name)
}
