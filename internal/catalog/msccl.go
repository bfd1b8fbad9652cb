package catalog

import (
	"fmt"
	"io"
	"slices"
	"sync"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/table"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/graph"
	"simrun/patterns/msccl"
	"simrun/patterns/nccl"
	"simrun/sim"
)

const (
	mscclName       = "msccl"
	maxScheduleSize = 512 * sim.MiB
)

type scheduleFile = sizedFile[*msccl.Schedule]

func loadSchedule(r *Reader, path string) (*msccl.Schedule, error) {
	return config.Once(r, "msccl "+path, func() (s *msccl.Schedule, err error) {
		err = r.Checksums.ReadPacked(path, maxScheduleSize, func(contents io.Reader) (err error) {
			s, err = msccl.Read(input.Text(contents))
			return err
		})
		return s, err
	})
}

func readSchedules(r *Reader) []scheduleFile {
	if !fileKey.IsSet(r) {
		fileKey.Refuse(r, `algorithm = "msccl" needs a schedule; write file = "NAME.xml"`)
	}
	return readFiles(r, func(path string) (*msccl.Schedule, int, bool) {
		s, err := loadSchedule(r, path)
		if err != nil {
			fileKey.Refuse(r, err.Error())
			return nil, 0, false
		}
		return s, s.Ranks(), true
	})
}

// readPattern returns the point's. A schedule gives the ranks and, by default, the kind, to
// its own points and to those of the algorithms beside it.
func readPattern(r *Reader, p *experiment.Point) Pattern {
	if !fileKey.IsSet(r) || kindKey.IsSet(r) && r.catalog.patterns[kindKey.Get(r)].Operation == nil {
		return r.catalog.patterns[kindKey.Get(r)]
	}
	name, _ := algorithmKey.Lookup(r)
	own := input.Fold(name) == mscclName
	var s *msccl.Schedule
	if own {
		s = sizeBySchedule(r, p)
	} else {
		s = sizeBesideSchedule(r, p)
	}
	if s == nil {
		return r.catalog.patterns[kindKey.Get(r)]
	}
	kind, stated := s.Kind()
	switch {
	case own && !stated && (!kindKey.IsSet(r) || kindKey.Get(r) == s.Collective):
		return Pattern{Name: s.Collective, Operation: readCustomSchedule}
	case !kindKey.IsSet(r): // which is an allreduce if none is stated
		return r.catalog.patterns[kind.String()]
	}
	return r.catalog.patterns[kindKey.Get(r)]
}

func sizeBySchedule(r *Reader, p *experiment.Point) *msccl.Schedule {
	files := readSchedules(r)
	if len(files) == 0 {
		setSize(r, p, fileKey.KeyInfo, 1)
		return nil
	}
	key, each := ranksKey, 1
	if nodesKey.IsSet(r) {
		key, each = nodesKey, p.Cluster.GPUsPerNode
	}
	if key.IsSet(r) && r.jobName == "" {
		swept := slices.DeleteFunc(slices.Clone(files), func(f scheduleFile) bool { return !slices.Contains(key.Get(r), sim.CeilDiv(f.ranks, each)) })
		if len(swept) == 0 {
			key.Refuse(r, fmt.Sprintf("%s is for %d ranks, and no point of the sweep has that many; add %d to this key, or remove it", files[0].path, files[0].ranks, sim.CeilDiv(files[0].ranks, each)))
		} else {
			files = swept
		}
	}
	return sizeFrom(r, p, files)
}

// sizeBesideSchedule returns nil unless pattern.file has schedules.
func sizeBesideSchedule(r *Reader, p *experiment.Point) (first *msccl.Schedule) {
	var counts []int
	for _, path := range slices.Backward(fileKey.Given(r)) {
		s, err := loadSchedule(r, path)
		if err != nil { // the points that use the file report it
			return nil
		}
		first, counts = s, append(counts, s.Ranks())
	}
	swept := slices.ContainsFunc([]*config.KeyInfo{ranksKey.KeyInfo, nodesKey.KeyInfo, startKey.KeyInfo, endKey.KeyInfo, placedNodesKey.KeyInfo}, func(k *config.KeyInfo) bool { return k.IsSet(r) })
	if !swept && r.jobName == "" {
		slices.Sort(counts)
		counts = slices.Compact(counts)
		setSize(r, p, fileKey.KeyInfo, counts[r.BranchSize(fileKey.KeyInfo, len(counts))])
	}
	return first
}

// readCustomSchedule reads one whose collective has no stated result.
func readCustomSchedule(r *Reader, p *experiment.Point, shape patterns.Shape) experiment.Workload {
	size, choice := readPayload(r, 8), readMSCCL(r, p, nil, shape)
	w := operationOf(nccl.SendRecv, size, choice, shape)
	w.Name, w.Derive = choice.Name, nil
	return w
}

// readMSCCL reads the schedule for groups of a shape, and checks that it computes a kind.
func readMSCCL(r *Reader, p *experiment.Point, kind *collective.Kind, shape patterns.Shape) collectiveChoice {
	files := readSchedules(r)
	i := slices.IndexFunc(files, func(f scheduleFile) bool { return f.ranks == shape.Ranks })
	if i < 0 && !r.Failed() {
		fileKey.Refuse(r, fmt.Sprintf("%s is for %d ranks, and the group has %d; list a schedule for each size of group", files[0].path, files[0].ranks, shape.Ranks))
	}
	if i < 0 || !checkSchedule(r, files[i], kind) {
		return collectiveChoice{Name: mscclName, Traffic: func(sim.Bytes, patterns.Shape) collective.Traffic { return collective.Traffic{} }}
	}
	s, gpu := files[i].contents, p.Cluster.GPU
	o := msccl.Options{Protocol: s.Protocol, Copy: gpu.Copy, Combine: gpu.Combine, Queued: p.Network.Queued}
	var library *nccl.Config
	if readStack(r, p) {
		library = new(readNCCLConfig(r, p))
		if library.Protocol == 0 {
			library.Protocol = s.Protocol
		}
		o.Protocol, library.Channels = library.Protocol, s.Channels
		// One block does a local step, at the rate of one channel.
		if block := library.SimpleRate.PerByte(); library.SimpleRate > 0 && block.Seconds() > gpu.Combine.Seconds() {
			o.Copy, o.Combine = block, block
		}
	}
	return scheduleChoice(r, files[i], o, pricedAs(kind), library)
}

// pricedAs returns the kind whose costs a schedule pays. NCCL's alltoall has a kernel of its
// own, and a schedule with no stated result need not hold its ranks together.
func pricedAs(kind *collective.Kind) collective.Kind {
	switch {
	case kind == nil:
		return collective.Broadcast
	case *kind == collective.Alltoall:
		return collective.Allgather
	}
	return *kind
}

func scheduleChoice(r *Reader, f scheduleFile, o msccl.Options, kind collective.Kind, library *nccl.Config) collectiveChoice {
	s := f.contents
	sized := func(size sim.Bytes) msccl.Options {
		o := o
		o.Size = size
		return o
	}
	var graphs sync.Map // the points' samples share them
	a := collective.Define(kind, mscclName, func(size sim.Bytes, _ patterns.Layout) patterns.Machine {
		build, _ := graphs.LoadOrStore(size, sync.OnceValue(func() graph.Graph { return s.Graph(sized(size)) }))
		return &graph.Run{Graph: build.(func() graph.Graph)()}
	})
	return collectiveChoice{
		Name: table.Printable(fmt.Sprintf("%s %.80s", mscclName, s.Name)),
		New: func(size sim.Bytes) patterns.Machine {
			if library != nil {
				return library.Stack(a, collective.Options{Size: size})
			}
			return a.New(collective.Options{Size: size})
		},
		Traffic: func(size sim.Bytes, _ patterns.Shape) collective.Traffic {
			if size < s.Least || s.Most > 0 && size > s.Most {
				r.Note("%s is timed at sizes outside its minBytes and maxBytes too, where the real library would not use it", f.path)
			}
			return s.Traffic(sized(size))
		},
	}
}

func checkSchedule(r *Reader, f scheduleFile, kind *collective.Kind) bool {
	own, stated := f.contents.Kind()
	switch {
	case stated && own != *kind:
		fileKey.Refuse(r, fmt.Sprintf(`%s is a schedule for %v, not %v; write kind = "%[2]v"`, f.path, own, kind))
		return false
	case kind == nil:
		r.Note("%s has coll=%q, which does not say what the result must be, so simrun checks only that it finishes", f.path, f.contents.Collective)
	}
	_, ok := config.Remember(r, fileKey.KeyInfo, fmt.Sprint("check ", f.path, kind), func() (bool, error) {
		err := f.contents.Check(kind)
		switch {
		case err == nil:
			return true, nil
		case kind != nil && !stated:
			err = fmt.Errorf("it is checked as %v, since pattern.kind says so; leave that out to time it as it is: %w", kind, err)
		}
		return false, fmt.Errorf("in %s: %w", f.path, err)
	})
	return ok
}
