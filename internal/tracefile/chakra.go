package tracefile

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"simrun/internal/input"
	"simrun/patterns/trace"
	"simrun/patterns/trace/chakra"
)

// rankInName finds the last number in a file's name, as in PREFIX.RANK.et.
var rankInName = regexp.MustCompile(`^(|.*[._-]|.*rank)(\d{1,7})(\D*)$`)

// nameOf returns a file's rank, and its path with a * for that and with no .gz.
func nameOf(path string) (pattern string, rank int) {
	parts := rankInName.FindStringSubmatch(strings.TrimSuffix(filepath.Base(path), ".gz"))
	if parts == nil {
		return path, 0
	}
	rank, _ = strconv.Atoi(parts[2])
	return filepath.Join(filepath.Dir(path), parts[1]+"*"+parts[3]), rank
}

func isChakraName(path string) bool { return strings.HasSuffix(strings.TrimSuffix(path, ".gz"), ".et") }

// namesGroups reports whether the named file is the group file of the Chakra traces beside it.
func (l *loader) namesGroups() bool {
	return !isProfile(l.named) && slices.ContainsFunc(l.files, isChakraName)
}

func (l *loader) readChakra() ([]*trace.Rank, error) {
	paths, err := l.chakraFiles()
	if err != nil {
		return nil, err
	}
	groups := sync.OnceValues(l.readGroups)
	if l.Groups != "" {
		if _, err := groups(); err != nil {
			return nil, err
		}
	}
	ranks, err := l.readAll(paths, func(path string, contents io.Reader) (*trace.Rank, error) {
		_, rank := nameOf(path)
		return chakra.Read(contents, rank, groups, &l.pool)
	})
	if err != nil {
		return nil, err
	}
	return ranks, inOrder(ranks)
}

// chakraFiles returns those of one trace, in the order of their ranks.
func (l *loader) chakraFiles() (paths []string, err error) {
	one, chosen := l.named, l.named != "" && !isJSON(head(l.named))
	if !chosen {
		one = l.files[slices.IndexFunc(l.files, isChakraName)]
	}
	own, _ := nameOf(one)
	ranks := map[string]int{}
	for _, path := range l.files {
		if pattern, rank := nameOf(path); pattern == own {
			paths, ranks[path] = append(paths, path), rank
		} else if !chosen && isChakraName(path) {
			return nil, fmt.Errorf("the folder has two traces, %s and %s; name a file of one", own, pattern)
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return ranks[a] - ranks[b] })
	next := 0
	for _, path := range paths {
		switch {
		case ranks[path] >= trace.MaxRanks:
			return nil, fmt.Errorf("the name of %s gives rank %d, past the limit of %d ranks", path, ranks[path], trace.MaxRanks)
		case ranks[path] > next && !l.Partial:
			return nil, fmt.Errorf("rank %d is missing: there is %s, but no %s; add it, or set pattern.world_size to reuse the traces that you have for the missing ranks",
				next, path, strings.Replace(own, "*", fmt.Sprint(next), 1))
		}
		next = ranks[path] + 1
	}
	return paths, nil
}

// readGroups returns nil if there is no group file.
func (l *loader) readGroups() (groups chakra.Groups, err error) {
	read := func(path string) error {
		return l.read(path, func(contents io.Reader) (err error) {
			groups, err = chakra.ReadGroups(input.Text(io.LimitReader(contents, maxGroupFile)))
			return err
		})
	}
	if l.Groups != "" {
		err := read(l.Groups)
		return groups, err
	}
	candidates := slices.DeleteFunc(slices.Clone(l.files), func(path string) bool {
		return !strings.HasSuffix(path, ".json") || !groupFileStart.Match(head(path))
	})
	switch len(candidates) {
	case 0:
		return nil, nil
	case 1:
		err := read(candidates[0])
		return groups, err
	}
	return nil, fmt.Errorf("both %s and %s could be the group file; name one with pattern.groups", candidates[0], candidates[1])
}

const maxGroupFile = 256 << 20

var groupFileStart = regexp.MustCompile(`^\{\s*"[^"]*"\s*:\s*\[\s*[\d\]]`)
