// Package input holds what every reader of users' files and flags shares.
package input

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An Error is a mistake in what the user gave, as against a run that failed.
type Error struct{ error }

func (e Error) Unwrap() error { return e.error }

// Bad marks err as the user's mistake. It passes nil through.
func Bad(err error) error {
	if err == nil {
		return nil
	}
	return Error{err}
}

// IsBad reports whether err is the user's mistake.
func IsBad(err error) bool {
	_, bad := errors.AsType[Error](err)
	return bad
}

// Text follows a byte-order mark, and leaves a file without one as it is.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// Fold makes "AllReduce", "all_reduce" and "all-reduce" one name.
func Fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// Nearest returns the name that a misspelt one stands for, if it is a near miss: about one
// slip in four letters, and at most three.
func Nearest(name string, names []string) (nearest string, near bool) {
	const longest, mostSlips = 100, 3
	name = Fold(name[:min(len(name), longest)])
	least := mostSlips + 1
	for _, candidate := range names {
		typed, meant := differingParts(name, Fold(candidate))
		if d := slips(typed, meant); d < least && d <= (max(utf8.RuneCountInString(typed), utf8.RuneCountInString(meant))+1)/4 {
			nearest, least = candidate, d
		}
	}
	return nearest, nearest != ""
}

// differingParts drops the tables that two dotted keys share, which do not make them alike.
func differingParts(a, b string) (restA, restB string) {
	for {
		headA, tailA, dottedA := strings.Cut(a, ".")
		headB, tailB, dottedB := strings.Cut(b, ".")
		if !dottedA || !dottedB || headA != headB {
			return a, b
		}
		a, b = tailA, tailB
	}
}

// slips is the edit distance, in which two letters that change places count once.
func slips(a, b string) int {
	d := levenshtein.ComputeDistance(a, b)
	if d == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b)))) {
		return 1
	}
	return d
}

// Choose returns the place of name among names, however it is cased or joined.
// The error says what to write instead.
func Choose(name string, names []string) (int, error) {
	for i, candidate := range names {
		if candidate == name {
			return i, nil
		}
	}
	for i, candidate := range names {
		if Fold(candidate) == Fold(name) {
			return i, nil
		}
	}
	all := "write " + Either(names)
	if nearest, near := Nearest(name, names); near {
		all = fmt.Sprintf("did you mean %q? The choices are %s", nearest, Either(names))
	}
	return 0, fmt.Errorf("%.60q is unknown; %s", name, all)
}

// Either lists names as `"a", "b" or "c"`.
func Either(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return `"` + strings.Join(names, "") + `"`
	}
	return `"` + strings.Join(names[:last], `", "`) + `" or "` + names[last] + `"`
}
