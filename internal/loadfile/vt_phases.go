package loadfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"simrun/lb"
)

// MaxPhases bounds the phases that a recording stands for.
const MaxPhases = 1_000_000

type vtFile struct {
	Metadata struct {
		Phases struct {
			// vt leaves out a phase that repeats the one before, and lists it here.
			Identical struct {
				List  []uint64
				Range [][2]uint64
			} `json:"identical_to_previous"`
		}
	}
	Phases []vtPhase
}

type vtPhase struct {
	ID             uint64
	Tasks          []vtTask
	Communications []vtCommunication
}

type vtTask struct {
	Entity   vtEntity
	Resource string
	Time     *number
	User     struct {
		Size number `json:"task_serialized_bytes"`
	} `json:"user_defined"`
}

type vtCommunication struct {
	Type     string
	From, To vtEntity
	Bytes    number
}

type vtEntity struct {
	ID         *uint64
	Seq        *uint64 `json:"seq_id"`
	Collection uint64  `json:"collection_id"`
	Type       string
	Migratable bool
}

// name is empty for what is no object, such as a rank.
func (e vtEntity) name() string {
	switch {
	case e.Type == "node":
	case e.ID != nil:
		return strconv.FormatUint(*e.ID, 10)
	case e.Seq != nil:
		return fmt.Sprintf("%d:%d", e.Collection, *e.Seq)
	}
	return ""
}

func (t *vtTask) check() error {
	switch {
	case t.Time == nil:
		return errors.New("it has no time; write its seconds")
	case t.Entity.name() == "":
		return errors.New("its entity has no name; give it an id or a seq_id")
	}
	return checkBytes("task_serialized_bytes", t.User.Size)
}

func checkBytes(key string, bytes number) error {
	if math.IsNaN(float64(bytes)) || bytes < 0 || bytes > lb.MaxBytes {
		return fmt.Errorf("its %s is %g; write a number from 0 to 2^62", key, bytes)
	}
	return nil
}

// allPhases returns the phases in order, with those that are only listed as repeats.
func (f *vtFile) allPhases() ([]vtPhase, error) {
	byID := func(p vtPhase, id uint64) int { return cmp.Compare(p.ID, id) }
	slices.SortStableFunc(f.Phases, func(x, y vtPhase) int { return byID(x, y.ID) })
	ids := f.Metadata.Phases.Identical.List
	for _, r := range f.Metadata.Phases.Identical.Range {
		if r[1] < r[0] || r[1]-r[0] >= MaxPhases || len(ids) > MaxPhases {
			return nil, fmt.Errorf("identical_to_previous has the range %v; write ascending ranges of at most %d phases in all", r, MaxPhases)
		}
		for i := range r[1] - r[0] + 1 {
			ids = append(ids, r[0]+i)
		}
	}
	slices.Sort(ids)
	all, entries := slices.Clone(f.Phases), 0
	for _, id := range slices.Compact(ids) {
		i, written := slices.BinarySearchFunc(f.Phases, id, byID)
		if written {
			continue
		}
		if i == 0 {
			return nil, fmt.Errorf("phase %d is identical_to_previous, but none comes before it; write its tasks", id)
		}
		repeat := f.Phases[i-1]
		repeat.ID, entries = id, entries+len(repeat.Tasks)+len(repeat.Communications)
		all = append(all, repeat)
	}
	if entries > maxLoads {
		return nil, fmt.Errorf("its repeated phases pass the limit of %d tasks and messages; keep fewer phases", maxLoads)
	}
	slices.SortStableFunc(all, func(x, y vtPhase) int { return byID(x, y.ID) })
	return all, nil
}
