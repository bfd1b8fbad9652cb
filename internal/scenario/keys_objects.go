package scenario

import (
	"fmt"
	"slices"

	"simrun/internal/loadfile"
	"simrun/internal/table"
	"simrun/lb"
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

func generatorKey[T any](name string, t valueType[T], fallback, doc string, rivals ...string) *key[T] {
	return newKey(name, t, fallback, doc).only(whenGenerated).displaces(append(rivals, "objects.file")...)
}

func sharesUpTo(most float64) valueType[float64] {
	return shares.where(func(s float64) bool { return s <= most }, fmt.Sprintf(`write at most "%g%%"`, 100*most))
}

var (
	objectsFileKey = pathKey("objects.file", "Recorded loads: JSON, CSV, or a vt set as its folder or one of its files; see [balancing](balancing.md).").
			only(whenPhases).displaces(generatorKeys...)
	objectsUnitKey    = newKey("objects.time_unit", timeUnits, `"1s"`, "The time that a load of 1 in the file stands for.").only(whenLoadFile)
	objectsColumnsKey = newKey("objects.columns", texts, "(none)", "What a CSV calls its columns, such as `\"object=expert,gpu_load=tokens\"`.").only(whenLoadFile)
	objectsWhereKey   = newKey("objects.where", texts, "(none)", "Keeps the rows of a CSV that have these values, such as `\"model=a,layer=0\"`.").only(whenLoadFile)
	objectSizeKey     = newKey("objects.size", sizes, "(the file's sizes, else 0)", "The bytes that an object takes along to another GPU.").only(whenPhases)

	objectShapeKey = generatorKey("objects.generator", enum(loads.Uniform, loads.Lognormal, loads.HeavyTailed, loads.HotSpot), `"uniform"`,
		"How loads are spread over the objects.")
	objectCountKey   = generatorKey("objects.count", integers(0, maxObjects), "(none)", "The number of objects, whatever the machine.", "objects.per_gpu")
	objectsPerGPUKey = generatorKey("objects.per_gpu", integers(0, maxObjects), "32", "The number of objects for each GPU.", "objects.count")
	gpuLoadKey       = generatorKey("objects.gpu_load", times, `"1ms"`, "An object's mean time on its GPU in a phase.")
	cpuLoadKey       = generatorKey("objects.cpu_load", times, `"0s"`, "An object's mean time on its PE in a phase.")
	loadSpreadKey    = generatorKey("objects.spread", sharesUpTo(100), `"50%"`,
		"Uniform loads lie within this share of the mean; for lognormal ones it is the standard deviation.").
		only(`with the generators "uniform", "lognormal" and "hot-spot"`)
	loadTailKey = generatorKey("objects.tail", numbers(1.01, 100), "2", "The index of the Pareto law; the lower, the heavier the tail.").
			only(`with generator = "heavy-tailed"`)
	hotWidthKey   = generatorKey("objects.hot_width", sharesUpTo(1), `"10%"`, "The share of the objects that the hot spot covers.").only(whenHotSpot)
	hotFactorKey  = generatorKey("objects.hot_factor", numbers(0, 1e6), "4", "What the hot spot multiplies loads by.").only(whenHotSpot)
	hotSpeedKey   = generatorKey("objects.hot_speed", sharesUpTo(1), `"0.1%"`, "The share of the objects that the hot spot passes in a phase.").only(whenHotSpot)
	loadDriftKey  = generatorKey("objects.drift", sharesUpTo(0.5), `"0%"`, "The standard deviation of each load's change from one phase to the next; the changes add up.")
	loadGrowthKey = generatorKey("objects.growth", times, `"0s"`, "GPU load that the first object gains in each phase, so that imbalance grows steadily.")
)

// An objectSource is where the objects of a point come from.
type objectSource struct {
	count, phases int
	random        bool
	maxMigrations lb.Limit
	// start returns the objects where they begin, and their loads in each phase.
	start func(seed sim.Seed) (*lb.Problem, func(phase int, objects []lb.Object))
}

// readObjects also gives the point its size.
func readObjects(r *reader, p *Point) objectSource {
	if objectsFileKey.isSet(r) {
		return readRecordedObjects(r, p)
	}
	readSize(r, p)
	counted := objectsPerGPUKey
	if objectCountKey.isSet(r) {
		counted = objectCountKey
	}
	count := counted.get(r)
	if counted == objectsPerGPUKey {
		count *= p.Ranks
	}
	if count > maxObjects {
		counted.refuse(r, fmt.Sprintf("%d objects on %d GPUs pass the limit of %d; write at most %d", count, p.Ranks, maxObjects, maxObjects/p.Ranks))
	}
	g, placement, size := readGenerator(r), readPlacement(r), objectSizeKey.getOr(r, 0)
	checkObjectBytes(r, p, float64(count)*float64(size))
	return objectSource{count: count, random: g.Random(), start: func(seed sim.Seed) (*lb.Problem, func(int, []lb.Object)) {
		return placement.Place(p.Topology, slices.Repeat([]lb.Object{{Size: int64(size)}}, count)), g.Start(seed, count)
	}}
}

func readGenerator(r *reader) loads.Generator {
	g := loads.Generator{
		Shape: objectShapeKey.get(r), GPU: gpuLoadKey.get(r).Seconds(), CPU: cpuLoadKey.get(r).Seconds(),
		Drift: loadDriftKey.get(r), Growth: loadGrowthKey.get(r).Seconds(),
	}
	if g.Shape == loads.HeavyTailed {
		g.Tail = loadTailKey.get(r)
	} else if g.Spread = loadSpreadKey.get(r); g.Spread > 1 && g.Shape != loads.Lognormal {
		loadSpreadKey.refuse(r, `this would give negative loads; write at most "100%", or use generator = "lognormal"`)
	}
	if g.Shape == loads.HotSpot {
		g.Width, g.Factor, g.Speed = hotWidthKey.get(r), hotFactorKey.get(r), hotSpeedKey.get(r)
	}
	return g
}

func checkObjectBytes(r *reader, p *Point, bytes float64) {
	if bytes > lb.MaxBytes {
		objectSizeKey.refuse(r, "the objects together pass the limit of 2^62 bytes; write a smaller size")
	} else if memory := p.Cluster.GPU.Memory; memory > 0 && bytes > float64(p.Ranks)*float64(memory) {
		p.notes = append(p.notes, fmt.Sprintf(
			"at some points the objects need more than cluster.gpu.memory (%v) on each GPU; descent and refine move none to a full GPU", table.Bytes.Of(float64(memory))))
	}
}

// ReadLoads reads loads as objects.file does, and returns the SHA-256 of each file by path.
func ReadLoads(paths []string, o loadfile.Options) (*loadfile.Recording, map[string]string, error) {
	in := inputs{checksums: map[string]string{}}
	rec, err := loadfile.Read(paths, o, in.readFile)
	return rec, in.checksums, err
}

func readRecordedObjects(r *reader, p *Point) objectSource {
	o := loadfile.Options{Unit: objectsUnitKey.get(r).Seconds(), Columns: objectsColumnsKey.get(r), Where: objectsWhereKey.get(r)}
	rec, ok := load(r, objectsFileKey, fmt.Sprintf("%#v", o), func(path string) (*loadfile.Recording, error) {
		return loadfile.Read([]string{path}, o, r.inputs.readFile)
	})
	if !ok { // the other keys are still read, so that they do not seem out of place
		rec = &loadfile.Recording{Phases: make([]loadfile.Phase, 1)}
		placementKey.lookup(r)
	}
	p.notes = append(p.notes, rec.Notes...)
	var problem func() *lb.Problem
	if ok {
		problem = placeRecording(r, p, rec)
	}
	size, resized := objectSizeKey.lookup(r)
	count := len(rec.Phases[0].Objects)
	readSize(r, p)
	checkObjectBytes(r, p, float64(count)*float64(size))
	setLoads := func(phase int, objects []lb.Object) {
		for i, o := range rec.Phases[phase%len(rec.Phases)].Objects {
			if resized {
				o.Size = int64(size)
			}
			o.PE = objects[i].PE
			objects[i] = o
		}
	}
	return objectSource{count: count, phases: len(rec.Phases), maxMigrations: rec.MaxMigrations, start: func(sim.Seed) (*lb.Problem, func(int, []lb.Object)) {
		return problem(), setLoads
	}}
}

func placeRecording(r *reader, p *Point, rec *loadfile.Recording) func() *lb.Problem {
	choices := placementNames
	if rec.PEs > 0 {
		choices = append([]string{recordedPlacement}, choices...)
	} else if name, _ := placementKey.lookup(r); name == recordedPlacement {
		placementKey.refuse(r, `the file does not say where objects are; give it a column pe, or write "block" or "cyclic"`)
	}
	if name := pick(r, placementKey, choices...); name != recordedPlacement {
		return func() *lb.Problem { return placementNamed(name).Place(p.Topology, slices.Clone(rec.Phases[0].Objects)) }
	}
	each := p.Cluster.PEsPerGPU
	// A CSV cannot name GPUs that hold nothing, so a sweep may add them.
	if rec.Machine == nil && (ranksKey.isSet(r) || nodesKey.isSet(r) || startKey.isSet(r) || endKey.isSet(r)) {
		readSize(r, p)
		if err := rec.Fits(p.Ranks, each); err != nil && !r.failed {
			objectsFileKey.refuse(r, err.Error()+`, or write objects.placement = "block"`)
		}
	} else if setSize(r, p, objectsFileKey.name, rec.GPUs(each)); rec.Machine == nil && rec.PEs%each != 0 {
		p.notes = append(p.notes, fmt.Sprintf("objects.file names %d PEs, and each %d share a GPU; if that is not so, set cluster.pes_per_gpu", rec.PEs, each))
	}
	return func() *lb.Problem { return rec.Problem(0, p.Ranks, each) }
}
