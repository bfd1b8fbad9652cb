package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/report/figure"
	"simrun/internal/table"
	"simrun/patterns"
	"simrun/patterns/training"
	"simrun/patterns/training/model"
	"simrun/sim"
	"simrun/topology/network"
)

func layoutKey(c training.Choice, t config.Type[int], doc string) *config.Key[int] {
	return newKey("training."+c.String(), t.Or("auto", training.Auto), `"auto"`, doc).Only(whenTraining)
}

var (
	precisions     = config.Enum(training.BF16, training.FP16, training.FP8, training.FP4).Also("mxfp8", training.FP8).Also("nvfp4", training.FP4).Also("mxfp4", training.FP4)
	recomputations = []training.Recomputation{training.None, training.Selective, training.Full}

	seqKey         = newKey("training.seq", config.Integers(1, 1<<24), "4096", "Tokens in a sequence.").Only(whenTraining)
	globalBatchKey = newKey("training.global_batch", config.Integers(1, 1<<24), "1024", "Sequences in a step.").Only(whenTraining)
	precisionKey   = newKey("training.precision", precisions, `"bf16"`,
		"That of the layers' matrix products.").Only(whenTraining)
	gradientBitsKey = newKey("training.gradient_bits", config.Integers(16, 32).Where(func(n int) bool { return n%16 == 0 }, "write 16 or 32"),
		"(32, but 16 under `fp16`)", "The width in which gradients are summed and sent.").Only(whenTraining)
	segmentKey = newKey("placement.segment", counts, "(the most that divide the job's nodes, if that is over half a domain)",
		"The nodes that a training job takes of each NVLink domain, as with Slurm's `--segment`, so that its groups do not straddle two.").
		Only(whenTraining + ", to a lone packed job that spans NVLink domains of several nodes, without cluster.nnodes")

	layoutKeys = [training.Choices]*config.Key[int]{
		training.TP:               layoutKey(training.TP, counts, "Tensor parallelism: the GPUs that share each matrix. A key that is `auto` gets the fastest value that fits in memory."),
		training.CP:               layoutKey(training.CP, counts, "Context parallelism: the GPUs that share each sequence."),
		training.PP:               layoutKey(training.PP, counts, "Pipeline stages. Data parallelism takes the GPUs that `tp`, `cp` and `pp` leave."),
		training.EP:               layoutKey(training.EP, counts, "Expert parallelism: the GPUs of a stage among which the experts are divided."),
		training.MicroBatch:       layoutKey(training.MicroBatch, counts, "Sequences in a micro-batch."),
		training.SequenceParallel: layoutKey(training.SequenceParallel, config.Places(flags, false, true), "Whether tensor parallelism also divides the tokens between its matrix products."),
		training.Recompute: layoutKey(training.Recompute, config.Places(config.Enum(recomputations...), recomputations...),
			"What the backward pass computes again: nothing, the attention scores, or each whole layer."),
		training.VirtualStages: layoutKey(training.VirtualStages, config.Integers(1, model.MaxLayers), "Chunks of layers in each stage. 1 is plain 1F1B, and more are interleaved."),
		training.ZeroStage: layoutKey(training.ZeroStage, config.Integers(0, 3),
			"What data parallelism shards: 1 the optimizer's state, 2 the gradients too, 3 the weights too, as FSDP does."),
	}

	orderKey = newKey("training.order", config.Type[training.Order]{Name: "text", Parse: config.Scalar(parseOrder), Cell: func(o training.Order) table.Cell {
		return table.Label(fmt.Sprintf("%v-%v-%v-%v", o[0], o[1], o[2], o[3]))
	}}, `"tp-cp-dp-pp"`, "The order in which ranks are numbered, the nearest first. Llama 3 had `tp-cp-pp-dp`.").Only(whenTraining)
	chunkLayersKey = newKey("training.chunk_layers", config.ListsOf(config.Integers(0, model.MaxLayers)), "(even, with fewer in the last chunk and then the first)",
		"The layers of each of the `pp` times `virtual_stages` chunks, in the model's order.").Only(whenTraining)
	expertTPKey = newKey("training.expert_tp", counts, "1", "The GPUs that share each routed expert.").Only(whenExperts)
	flashKey    = newKey("training.flash_attention", flags, "true", "Whether attention is one fused kernel that stores no scores.").Only(whenTraining)
	cpCommKey   = newKey("training.cp_comm", config.Names("ring", "alltoall"), `"ring"`, "Context parallelism passes keys and values round a ring, or exchanges heads for tokens.").Only(whenTraining)

	tpOverlapKey = newKey("training.tp_overlap", flags, "false", "Whether the collectives of sequence parallelism are split to run beside their products.").Only(whenTraining)
	ppOverlapKey = newKey("training.pp_overlap", flags, "false", "Whether a stage goes on while it sends in plain 1F1B too, as an interleaved one does.").Only(whenTraining)
	epOverlapKey = newKey("training.ep_overlap", flags, "false", "Whether the all-to-alls of a layer of experts run beside its work on another micro-batch.").Only(whenTraining)
	dpOverlapKey = newKey("training.dp_overlap", config.Enum(training.DPOverlaps...), `"all"`,
		"`gradients` are reduced during the backward pass; with `all`, sharded weights are also gathered during the forward pass, as ZeRO-3 always does.").Only(whenTraining)
)

func parseOrder(text string) (o training.Order, err error) {
	o, words := training.MegatronOrder, strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune("-_, ", r) })
	slices.SortFunc(o[:], func(a, b training.Axis) int { return slices.Index(words, a.String()) - slices.Index(words, b.String()) })
	if !slices.EqualFunc(o[:], words, func(a training.Axis, word string) bool { return a.String() == word }) {
		return o, fmt.Errorf(`%.60q is not an order of the ranks; name tp, cp, dp and pp once each, as in "tp-cp-pp-dp"`, text)
	}
	return o, nil
}

func readTraining(r *Reader, p *experiment.Point) experiment.Workload {
	readSegment(r, p)
	j, name := readJob(r, p)
	var asked training.Layout
	for c, key := range layoutKeys {
		asked[c] = key.Get(r)
	}
	if !p.Network.SharesLinks {
		modelKey.Refuse(r, ncclNeedsFlow+"another pattern.kind")
	}
	library := readNCCLConfig(r, p)
	w := experiment.Workload{Name: "training " + name, Kernels: true, Details: []string{figure.Causes}}
	if r.Failed() {
		return w
	}
	placement := p.Topology.Placement()
	if p.Drawn {
		placement = nil
	}
	machine := fmt.Sprintf("%#v %d %#v %#v", p.Cluster, p.Ranks, library, j.Costs)
	rehearsals, _ := config.Once(r, "rehearsals "+machine, func() (*training.Rehearsals, error) { return &training.Rehearsals{}, nil })
	t, _ := config.Once(r, fmt.Sprintf("training %#v %v %s %v", *j, asked, machine, placement), func() (*experiment.Training, error) {
		healthy := network.Config{Topology: p.Topology, Model: p.Network.Spec}
		return &experiment.Training{Simulator: training.NewSimulator(j, library, rehearsals), Job: j, Asked: asked, Healthy: healthy}, nil
	})
	example := exampleStep(r, t)
	if example == nil {
		return w
	}
	detail := training.RehearseIfSafe
	if r.jobName != "" {
		detail = training.SendRemote
	}
	estimateTraining(r, p, &w, t, example)
	w.Training, w.Derive = t, t.Rates
	for _, f := range t.Columns(&training.Outcome{Step: example}) {
		w.Columns = append(w.Columns, f.Name)
	}
	w.Start = func(ctx context.Context, seed sim.Seed) (experiment.Instance, error) {
		step, err := t.Step(ctx)
		if err != nil {
			return experiment.Instance{}, err
		}
		run, err := t.Start(ctx, step, p.Config(seed, experiment.Watchers{}).Config, detail)
		return experiment.Instance{Machine: run, Report: func(result patterns.Result, sample *experiment.Sample) {
			o := run.Outcome(result)
			sample.Messages, sample.Bytes, sample.Shortcuts = o.Messages, o.Bytes, sample.Shortcuts|o.Shortcuts
			sample.Metrics = append(sample.Metrics, t.Columns(&o)...)
		}}, err
	}
	return w
}

// readSegment leaves out of the machine the nodes of each NVLink domain that the job does not take.
func readSegment(r *Reader, p *experiment.Point) {
	domain := p.Cluster.Intra.Nodes
	if domain <= 1 || p.Nodes <= domain || p.Cluster.Nodes > 0 || !p.Topology.Packed() || r.jobName != "" {
		return
	}
	usual := domain
	for p.Nodes%usual != 0 {
		usual--
	}
	if 2*usual <= domain {
		usual = domain
	}
	p.Cluster.Intra.Nodes = segmentKey.GetOr(r, usual)
	if p.Cluster.Intra.Nodes > domain {
		segmentKey.Refuse(r, fmt.Sprintf("an NVLink domain has %d nodes; write at most that", domain))
	}
	setSize(r, p, segmentKey.KeyInfo, p.Ranks)
}

func readJob(r *Reader, p *experiment.Point) (*training.Job, string) {
	m, name := readModel(r)
	j := &training.Job{
		Model: m, Ranks: p.Ranks, Seq: seqKey.Get(r), GlobalBatch: globalBatchKey.Get(r), Precision: precisionKey.Get(r), Order: orderKey.Get(r),
		ExpertTP: 1, Flash: flashKey.Get(r), AllToAllContext: cpCommKey.Get(r) == "alltoall", ChunkLayers: chunkLayersKey.Get(r),
		Overlap: training.Overlap{TP: tpOverlapKey.Get(r), PP: ppOverlapKey.Get(r), DP: dpOverlapKey.Get(r)},
	}
	if m.Experts > 0 {
		j.ExpertTP, j.Routing = expertTPKey.Get(r), readRouting(r, p, &m)
	}
	// A fitted file may have this key, and must serve dense models too.
	j.Overlap.EP = epOverlapKey.Get(r) && m.Experts > 0
	usualBits := 32
	if j.Precision == training.FP16 {
		usualBits = 16
	}
	j.GradientBytes = float64(gradientBitsKey.GetOr(r, usualBits) / 8)
	layers := 0
	for _, count := range j.ChunkLayers {
		layers += count
	}
	if chunkLayersKey.IsSet(r) && layers != m.Layers {
		chunkLayersKey.Refuse(r, fmt.Sprintf("these are %d layers, and the model has %d; make them agree", layers, m.Layers))
	}
	readFramework(r, p, j)
	return j, name
}

// TooLarge begins the note on a step that does not fit.
const TooLarge = "out of memory"

// exampleStep returns one that fits if there is any. It refuses a layout that breaks a rule.
func exampleStep(r *Reader, t *experiment.Training) *training.Step {
	step, _ := config.Once(r, fmt.Sprintf("example %p", t), func() (*training.Step, error) { return t.Job.FittingOrSmallest(t.Asked), nil })
	if step == nil {
		blamed, text := t.Job.Refusal(t.Asked)
		r.Refuse(r.Scoped("training."+blamed), text)
		return nil
	}
	if !step.Fits() {
		what := "no layout fits, and the row has the one that needs least:"
		if _, only := t.Job.Only(t.Asked); only {
			what = "the layout needs"
		}
		r.Note(TooLarge+" on %d GPUs: %s %v of each, and a GPU can give %v", t.Job.Ranks, what, table.Bytes.Of(step.Memory().Total()), table.Bytes.Of(t.Job.Capacity()))
	}
	return step
}

// estimateTraining takes one layout's cost for that of whichever is chosen.
func estimateTraining(r *Reader, p *experiment.Point, w *experiment.Workload, t *experiment.Training, example *training.Step) {
	const secondsForPass, secondsForCall, bytesForPass = 2e-6, 0.5e-6, 400
	e, _ := config.Once(r, fmt.Sprintf("effort %p", t), func() (training.Effort, error) { return t.Effort(example, p.Topology), nil })
	w.Seconds, w.Bytes, w.InFlight = e.Rehearsals+secondsForPass*e.Passes, bytesForPass*e.Passes, float64(p.Ranks)
	// Layouts with the same groups share most of their rehearsals.
	if t.Asked[training.TP] == training.Auto || t.Asked[training.CP] == training.Auto || t.Asked[training.PP] == training.Auto {
		w.Seconds *= 10
	} else if _, only := t.Job.Only(t.Asked); !only {
		w.Seconds *= 2
	}
	switch {
	case p.Network.Exact || e.MaySendAll():
		w.Messages = e.Messages
	case r.jobName != "" || hasOutage(r) || slowFromKey.IsSet(r):
		w.Messages = e.Remote
	case !computeJitterKey.IsSet(r) && !osDurationKey.IsSet(r) && !stallChanceKey.IsSet(r):
		return
	}
	w.Seconds += secondsForCall * e.Calls
}
