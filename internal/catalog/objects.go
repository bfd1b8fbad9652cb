package catalog

import (
	"fmt"
	"slices"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/loadfile"
	"simrun/internal/table"
	"simrun/lb"
	"simrun/patterns/phases"
	"simrun/patterns/phases/loads"
	"simrun/sim"
)

const (
	whenPhases    = `with kind = "phases"`
	whenGenerated = whenPhases + " and no objects.file"
	whenLoadFile  = "with objects.file"
	whenHotSpot   = `with generator = "hot-spot"`

	maxObjects        = 1 << 25
	recordedPlacement = "recorded"
)

// generatorKeys are displaced by a file.
var generatorKeys = []string{
	"objects.generator", "objects.count", "objects.per_gpu", "objects.gpu_load", "objects.cpu_load", "objects.spread", "objects.tail",
	"objects.hot_width", "objects.hot_factor", "objects.hot_speed", "objects.drift", "objects.growth",
}

func generatorKey[T any](name string, t config.Type[T], fallback, doc string, rivals ...string) *config.Key[T] {
	return newKey(name, t, fallback, doc).Only(whenGenerated).Displaces(append(rivals, "objects.file")...)
}

func sharesUpTo(most float64) config.Type[float64] {
	return config.Shares.Where(func(s float64) bool { return s <= most }, fmt.Sprintf(`write at most "%g%%"`, 100*most))
}

var (
	objectsFileKey = builtIn(config.NewPathKey("objects.file", "Recorded loads: JSON, CSV, or a vt set as its folder or one of its files; see [balancing](balancing.md).")).
			Only(whenPhases).Displaces(generatorKeys...)
	objectsUnitKey    = newKey("objects.time_unit", timeUnits, `"1s"`, "The time that a load of 1 in the file stands for.").Only(whenLoadFile)
	objectsColumnsKey = newKey("objects.columns", config.Texts, "(none)", "What a CSV calls its columns, such as `\"object=expert,gpu_load=tokens\"`.").Only(whenLoadFile)
	objectsWhereKey   = newKey("objects.where", config.Texts, "(none)", "Keeps the rows of a CSV that have these values, such as `\"model=a,layer=0\"`.").Only(whenLoadFile)
	fillGapsKey       = newKey("objects.fill_gaps", config.Flags, "true",
		"Whether a numbered phase of the file also stands for those up to the next, as when every 50th was recorded.").Only(whenLoadFile)
	objectSizeKey = newKey("objects.size", config.Sizes, "(the file's sizes, else 0)", "The bytes that an object takes along to another GPU.").Only(whenPhases)

	objectShapeKey = generatorKey("objects.generator", config.Enum(loads.Uniform, loads.Lognormal, loads.HeavyTailed, loads.HotSpot), `"uniform"`,
		"How loads are spread over the objects.")
	objectCountKey   = generatorKey("objects.count", config.Integers(0, maxObjects), "(none)", "The number of objects, whatever the machine.", "objects.per_gpu")
	objectsPerGPUKey = generatorKey("objects.per_gpu", config.Integers(0, maxObjects), "32", "The number of objects for each GPU.", "objects.count")
	gpuLoadKey       = generatorKey("objects.gpu_load", config.Times, `"1ms"`, "An object's mean time on its GPU in a phase.")
	cpuLoadKey       = generatorKey("objects.cpu_load", config.Times, `"0s"`, "An object's mean time on its PE in a phase.")
	loadSpreadKey    = generatorKey("objects.spread", sharesUpTo(100), `"50%"`,
		"Uniform loads lie within this share of the mean; for lognormal ones it is the standard deviation.").
		Only(`with the generators "uniform", "lognormal" and "hot-spot"`)
	loadTailKey = generatorKey("objects.tail", config.Numbers(1.01, 100), "2", "The index of the Pareto law; the lower, the heavier the tail.").
			Only(`with generator = "heavy-tailed"`)
	hotWidthKey   = generatorKey("objects.hot_width", sharesUpTo(1), `"10%"`, "The share of the objects that the hot spot covers.").Only(whenHotSpot)
	hotFactorKey  = generatorKey("objects.hot_factor", config.Numbers(0, 1e6), "4", "What the hot spot multiplies loads by.").Only(whenHotSpot)
	hotSpeedKey   = generatorKey("objects.hot_speed", sharesUpTo(1), `"0.1%"`, "The share of the objects that the hot spot passes in a phase.").Only(whenHotSpot)
	loadDriftKey  = generatorKey("objects.drift", sharesUpTo(0.5), `"0%"`, "The standard deviation of each load's change from one phase to the next; the changes add up.")
	loadGrowthKey = generatorKey("objects.growth", config.Times, `"0s"`, "GPU load that the first object gains in each phase, so that imbalance grows steadily.")
)

// An objectSource is where the objects of a point come from.
type objectSource struct {
	count, phases int
	random        bool
	maxMigrations lb.Limit
	// These are of a recording. edges is the most communications in a phase.
	sizeless bool
	edges    int
	traffic  phases.Recorded
	// start returns the objects where they begin, and their loads in each phase.
	start func(seed sim.Seed) (*lb.Problem, func(phase int, objects []lb.Object))
}

// readObjects also gives the point its size.
func readObjects(r *Reader, p *experiment.Point) objectSource {
	if objectsFileKey.IsSet(r) {
		return readRecordedObjects(r, p)
	}
	readSize(r, p)
	counted := objectsPerGPUKey
	if objectCountKey.IsSet(r) {
		counted = objectCountKey
	}
	count := counted.Get(r)
	if counted == objectsPerGPUKey {
		count *= p.Ranks
	}
	if count > maxObjects {
		counted.Refuse(r, fmt.Sprintf("%d objects on %d GPUs pass the limit of %d; write at most %d", count, p.Ranks, maxObjects, maxObjects/p.Ranks))
	}
	g, placement, size := readGenerator(r), readPlacement(r), objectSizeKey.GetOr(r, 0)
	checkObjectBytes(r, p, float64(count)*float64(size))
	return objectSource{count: count, random: g.Random(), start: func(seed sim.Seed) (*lb.Problem, func(int, []lb.Object)) {
		return placement.Place(p.Topology, slices.Repeat([]lb.Object{{Size: int64(size)}}, count)), g.Start(seed, count)
	}}
}

func readGenerator(r *Reader) loads.Generator {
	g := loads.Generator{
		Shape: objectShapeKey.Get(r), GPU: gpuLoadKey.Get(r).Seconds(), CPU: cpuLoadKey.Get(r).Seconds(),
		Drift: loadDriftKey.Get(r), Growth: loadGrowthKey.Get(r).Seconds(),
	}
	if g.Shape == loads.HeavyTailed {
		g.Tail = loadTailKey.Get(r)
	} else {
		g.Spread = loadSpreadKey.Get(r)
	}
	if g.Spread > 1 && g.Shape != loads.Lognormal {
		loadSpreadKey.Refuse(r, `this would give negative loads; write at most "100%", or use generator = "lognormal"`)
	}
	if g.Shape == loads.HotSpot {
		g.Width, g.Factor, g.Speed = hotWidthKey.Get(r), hotFactorKey.Get(r), hotSpeedKey.Get(r)
	}
	return g
}

func checkObjectBytes(r *Reader, p *experiment.Point, bytes float64) {
	if bytes > lb.MaxBytes {
		objectSizeKey.Refuse(r, "the objects together pass the limit of 2^62 bytes; write a smaller size")
	} else if memory := p.Cluster.GPU.Memory; memory > 0 && bytes > float64(p.Ranks)*float64(memory) {
		r.Note(
			"at some points the objects need more than cluster.gpu.memory (%v) on each GPU; descent and refine move none to a full GPU", table.Bytes.Of(float64(memory)))
	}
}

func readRecordedObjects(r *Reader, p *experiment.Point) objectSource {
	o := loadfile.Options{Unit: objectsUnitKey.Get(r).Seconds(), Columns: objectsColumnsKey.Get(r), Where: objectsWhereKey.Get(r)}
	path := objectsFileKey.Get(r)
	rec, ok := config.Remember(r, objectsFileKey.KeyInfo, fmt.Sprintf("%q %#v", path, o), func() (*loadfile.Recording, error) {
		return loadfile.Read([]string{path}, o, r.Checksums.ReadFile)
	})
	if !ok { // the other keys are still read, so that they do not seem out of place
		rec = &loadfile.Recording{Phases: make([]loadfile.Phase, 1)}
		placementKey.Lookup(r)
	}
	for _, note := range rec.Notes {
		r.Note("%s", note)
	}
	var problem func() *lb.Problem
	if ok {
		problem = placeRecording(r, p, rec)
	}
	size, resized := objectSizeKey.Lookup(r)
	count := len(rec.Phases[0].Objects)
	readSize(r, p)
	checkObjectBytes(r, p, float64(count)*float64(size))
	timeline := rec.Timeline(fillGapsKey.Get(r))
	if timeline.Phases > maxPhases && !phaseCountKey.IsSet(r) {
		objectsFileKey.Refuse(r, fmt.Sprintf("the file's phase numbers span more than %d phases; set pattern.phases, or objects.fill_gaps = false", maxPhases))
	} else if timeline.Phases > len(rec.Phases) {
		r.Note("objects.file records %d of %d phases, so each is repeated until the next recorded one; objects.fill_gaps = false takes them as consecutive", len(rec.Phases), timeline.Phases)
	}
	setLoads := func(phase int, objects []lb.Object) {
		for i, o := range rec.Phases[timeline.At(phase)].Objects {
			if resized {
				o.Size = int64(size)
			}
			o.PE = objects[i].PE
			objects[i] = o
		}
	}
	source := objectSource{
		count: count, phases: timeline.Phases, maxMigrations: rec.MaxMigrations, sizeless: !rec.HasSizes && !resized,
		traffic: func(phase int) lb.Traffic { return lb.Graph(count, rec.Phases[timeline.At(phase)].Edges) },
		start: func(sim.Seed) (*lb.Problem, func(int, []lb.Object)) {
			p := problem()
			if len(rec.Phases) > 1 {
				return p, setLoads
			}
			setLoads(0, p.Objects)
			return p, nil
		},
	}
	for _, phase := range rec.Phases {
		source.edges = max(source.edges, len(phase.Edges))
	}
	return source
}

func placeRecording(r *Reader, p *experiment.Point, rec *loadfile.Recording) func() *lb.Problem {
	choices := placementNames
	if rec.PEs > 0 {
		choices = append([]string{recordedPlacement}, choices...)
	} else if name, _ := placementKey.Lookup(r); name == recordedPlacement {
		placementKey.Refuse(r, `the file does not say where objects are; give it a column pe, or write "block" or "cyclic"`)
	}
	if name := config.Pick(r, placementKey, choices...); name != recordedPlacement {
		return func() *lb.Problem { return placementNamed(name).Place(p.Topology, slices.Clone(rec.Phases[0].Objects)) }
	}
	each := p.Cluster.PEsPerGPU
	// A CSV cannot name GPUs that hold nothing, so a sweep may add them.
	if rec.Machine == nil && (ranksKey.IsSet(r) || nodesKey.IsSet(r) || startKey.IsSet(r) || endKey.IsSet(r)) {
		readSize(r, p)
		if err := rec.Fits(p.Ranks, each); err != nil && !r.Failed() {
			objectsFileKey.Refuse(r, err.Error()+`, raise cluster.pes_per_gpu, or write objects.placement = "block"`)
		}
	} else {
		setSize(r, p, objectsFileKey.KeyInfo, rec.GPUs(each))
	}
	return func() *lb.Problem { return rec.Problem(0, p.Ranks, each) }
}
