package tracefile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"simrun/internal/input"
	"simrun/patterns/trace"
	"simrun/patterns/trace/kineto"
)

var profileKey = regexp.MustCompile(`"(traceEvents|schemaVersion|distributedInfo|deviceProperties|ph)"\s*:`)

// isProfile goes by the name too, so that a file that was left empty is not passed over.
func isProfile(path string) bool {
	text := head(path)
	return isJSON(text) && profileKey.Match(text) || strings.Contains(filepath.Base(path), ".pt.trace.json")
}

func (l *loader) readProfile(path string, contents io.Reader) (*trace.Rank, error) {
	rank, err := kineto.Read(input.Text(contents), &l.pool)
	if errors.Is(err, kineto.ErrNoWork) && path != l.named { // such as a timeline that simrun wrote
		return nil, nil
	}
	return rank, err
}

func (l *loader) readProfiles() (ranks []*trace.Rank, err error) {
	if l.Groups != "" {
		return nil, errors.New("a group file is for Chakra traces, and this is the PyTorch profiler's; leave pattern.groups out")
	}
	if l.named != "" {
		ranks, err = l.readAll([]string{l.named}, l.readProfile)
		if err != nil {
			return nil, err
		}
	}
	if l.named == "" || ranks[0].Rank >= 0 && ranks[0].World != 1 {
		others := slices.DeleteFunc(slices.Clone(l.files), func(path string) bool { return path == l.named || !isProfile(path) })
		more, err := l.readAll(others, l.readProfile)
		if err != nil {
			return nil, err
		}
		ranks = append(ranks, more...)
	}
	if len(ranks) == 0 {
		return nil, fmt.Errorf("%s has no trace: neither the PyTorch profiler's JSON files nor Chakra's PREFIX.RANK.et", l.Path)
	}
	if l.named != "" {
		ranks = sameRun(ranks)
	}
	for _, r := range ranks {
		if r.World != ranks[0].World {
			return nil, fmt.Errorf("%s is of a job of %d ranks, and %s of one of %d; name one file of the trace that you mean", ranks[0].File, ranks[0].World, r.File, r.World)
		}
		if r.Rank < 0 && len(ranks) > 1 {
			return nil, fmt.Errorf("%s does not say which rank it is; name one file, or profile after torch.distributed.init_process_group", r.File)
		}
		r.Rank = max(r.Rank, 0)
	}
	l.keepSums(ranks)
	return ranks, inOrder(ranks)
}

// sameRun keeps the first, and for each other rank of its job the file that is nearest to
// it in time. The profiler writes one for each of its cycles.
func sameRun(ranks []*trace.Rank) []*trace.Rank {
	first, taken := ranks[0], map[int]bool{}
	apart := func(r *trace.Rank) int64 { return max(r.Origin-first.Origin, first.Origin-r.Origin) }
	slices.SortStableFunc(ranks, func(a, b *trace.Rank) int { return cmp.Compare(apart(a), apart(b)) })
	return slices.DeleteFunc(ranks, func(r *trace.Rank) bool {
		if r != first && (r.World != first.World || r.Rank < 0 || taken[r.Rank]) {
			return true
		}
		taken[r.Rank] = true
		return false
	})
}

// keepSums forgets the files that were read and not used.
func (l *loader) keepSums(ranks []*trace.Rank) {
	all := l.sums
	l.sums = map[string]string{}
	for _, r := range ranks {
		l.sums[r.File] = all[r.File]
	}
}
