package loadfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"simrun/lb"
)

// vt writes a file for each rank, named STEM.RANK.json.
var vtName = regexp.MustCompile(`^(.*)\.(\d{1,7})\.json(\.br)?$`)

// vtFiles lists a folder's files of one set, or with an empty stem of any.
func vtFiles(folder, stem string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, e := range entries {
		if parts := vtName.FindStringSubmatch(e.Name()); parts != nil && (parts[1] == stem || stem == "" && e.Name()[0] != '.') {
			paths = append(paths, filepath.Join(folder, e.Name()))
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s holds no vt files, which have names such as data.0.json; name a file of loads", folder)
	}
	return paths, nil
}

// byRank puts a set's files in order. One file stands for its whole set.
func byRank(paths []string) ([]string, error) {
	if len(paths) == 1 {
		parts := vtName.FindStringSubmatch(filepath.Base(paths[0]))
		if parts == nil {
			return paths, nil
		}
		var err error
		paths, err = vtFiles(filepath.Dir(paths[0]), parts[1])
		if err != nil {
			return nil, err
		}
	}
	ranks := map[int]string{}
	for _, path := range paths {
		parts := vtName.FindStringSubmatch(filepath.Base(path))
		if parts == nil {
			return nil, fmt.Errorf("%s has no rank in its name; name the files of a vt set such as data.0.json", path)
		}
		rank, _ := strconv.Atoi(parts[2]) // it is a few digits
		if ranks[rank] != "" {
			return nil, fmt.Errorf("%s and %s are both of rank %d; name the files of one set", ranks[rank], path, rank)
		}
		ranks[rank] = path
	}
	ordered := make([]string, len(paths))
	for rank := range ordered {
		ordered[rank] = ranks[rank]
		if ordered[rank] == "" {
			return nil, fmt.Errorf("the vt set of %s has no file for rank %d; add it", paths[0], rank)
		}
	}
	return ordered, nil
}

// A vtSet gathers the tasks of all ranks. Each rank is a PE with a GPU of its own.
type vtSet struct {
	unit    float64
	names   []string
	objects map[string]int
	phases  map[uint64]map[int]lb.Object
	// messages wait until all objects are known.
	messages map[uint64][]vtCommunication
	hasSizes bool
	strays   int
}

func readVT(paths []string, o Options, open Opener) (*Recording, error) {
	paths, err := byRank(paths)
	if err != nil {
		return nil, err
	}
	set := &vtSet{unit: o.Unit, objects: map[string]int{}, phases: map[uint64]map[int]lb.Object{}, messages: map[uint64][]vtCommunication{}}
	for rank, path := range paths {
		if err := open(path, func(r io.Reader) error { return set.read(r, int32(rank)) }); err != nil {
			return nil, err
		}
	}
	rec := &Recording{Machine: lb.Machine(len(paths), 1), PEs: len(paths), Names: set.names, Phases: set.dense(), HasSizes: set.hasSizes, numbered: true}
	if set.strays > 0 {
		rec.Notes = []string{fmt.Sprintf("%d communications are left out, since they are broadcasts or do not run between two tasks", set.strays)}
	}
	return rec, nil
}

func (s *vtSet) read(r io.Reader, rank int32) error {
	text, err := contents(r)
	if err != nil {
		return err
	}
	var file vtFile
	if err := decodeJSON(text, &file); err != nil {
		return err
	}
	phases, err := file.allPhases()
	if err != nil {
		return err
	}
	ids := make([]uint64, len(phases))
	for i, phase := range phases {
		ids[i] = phase.ID
		if rank == 0 {
			s.phases[phase.ID] = map[int]lb.Object{}
		}
	}
	if len(ids) == 0 || !slices.Equal(ids, slices.Sorted(maps.Keys(s.phases))) {
		return errors.New("each file of a vt set needs the same phases, at least one, and each once; this one differs")
	}
	for _, phase := range phases {
		for i, c := range phase.Communications {
			if err := checkBytes("bytes", c.Bytes); err != nil {
				return fmt.Errorf("phase %d, communication %d: %w", phase.ID, i, err)
			}
		}
		s.messages[phase.ID] = append(s.messages[phase.ID], phase.Communications...)
		for i := range phase.Tasks {
			if err := s.add(s.phases[phase.ID], &phase.Tasks[i], rank); err != nil {
				return fmt.Errorf("phase %d, task %d: %w", phase.ID, i, err)
			}
		}
	}
	return checkCount(len(s.names), len(ids))
}

func (s *vtSet) add(phase map[int]lb.Object, task *vtTask, rank int32) error {
	if err := task.check(); err != nil {
		return err
	}
	name := task.Entity.name()
	s.hasSizes = s.hasSizes || task.User.Size > 0
	i, known := s.objects[name]
	if !known {
		i = len(s.names)
		s.objects[name], s.names = i, append(s.names, name)
	}
	o, again := phase[i]
	if again && o.PE != rank {
		return fmt.Errorf("object %s is on rank %d too; give it one owner", name, o.PE)
	}
	// An object may have a task for each resource.
	part := lb.Object{CPULoad: s.unit * float64(*task.Time)}
	if task.Resource == "gpu" {
		part.GPULoad, part.CPULoad = part.CPULoad, 0
	}
	phase[i] = lb.Object{
		GPULoad: o.GPULoad + part.GPULoad, CPULoad: o.CPULoad + part.CPULoad, Size: max(o.Size, int64(task.User.Size)),
		PE: rank, Pinned: !task.Entity.Migratable,
	}
	return cmp.Or(part.Check(), phase[i].Check())
}

// dense gives an object that a phase lacks no load there, and the place and size that it
// had before or else the first that it will have.
func (s *vtSet) dense() []Phase {
	ids := slices.Sorted(maps.Keys(s.phases))
	latest := make([]lb.Object, len(s.names))
	for _, id := range slices.Backward(ids) {
		for i, o := range s.phases[id] {
			latest[i] = o
		}
	}
	phases := make([]Phase, len(ids))
	for p, id := range ids {
		for i, o := range latest {
			var present bool
			latest[i], present = s.phases[id][i]
			if !present {
				latest[i] = lb.Object{PE: o.PE, Pinned: o.Pinned}
			}
			latest[i].Size = cmp.Or(latest[i].Size, o.Size)
		}
		phases[p] = Phase{strconv.FormatUint(id, 10), slices.Clone(latest), s.edges(id)}
	}
	return phases
}

// edges returns a phase's communications between objects, and counts the others.
func (s *vtSet) edges(phase uint64) (edges []lb.Edge) {
	for _, c := range s.messages[phase] {
		from, sends := s.objects[c.From.name()]
		to, receives := s.objects[c.To.name()]
		// vt records a broadcast once for each object that it reaches, not as it travels.
		if sends && receives && c.Type != "Broadcast" {
			edges = append(edges, lb.Edge{From: int32(from), To: int32(to), Bytes: float64(c.Bytes)})
		} else {
			s.strays++
		}
	}
	return edges
}
