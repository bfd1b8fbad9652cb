package slurm

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"simrun/internal/output"
)

// A Batch is the jobs that finish a prepared run. Its paths are absolute.
type Batch struct {
	Name, Key          string
	Dir, Work, Program string
	// Left lists, in order, which of the Shards to run.
	Shards int
	Left   []int
	// AtOnce, unless it is 0, limits how many shards run at a time.
	AtOnce int
	// Options are the user's own, for sbatch.
	Options []string
}

// Script returns the shell script that sends the jobs and prints their numbers.
// Text from the user appears only as quoted arguments, never in a job's own
// script, where sbatch would look for directives.
func (b Batch) Script() string {
	var s strings.Builder
	fmt.Fprintf(&s, "#!/bin/sh\n# Sends a simrun sweep to Slurm. Run it with sh.\nset -eu\nprogram=%s\ndir=%s\njobs=%s\n: >\"$jobs\"\n",
		output.ShellQuote(b.Program), output.ShellQuote(b.Dir), output.ShellQuote(filepath.Join(b.Work, jobsName)))
	after := ""
	if len(b.Left) > 0 {
		array := "--array=" + ranges(b.Left)
		if b.AtOnce > 0 {
			array += "%" + strconv.Itoa(b.AtOnce)
		}
		// An array's tasks may be any subset, so the count of shards is spelt out.
		b.send(&s, "shard-%a.log", array, fmt.Sprintf(
			`exec "$1" task "$2" %s "$SLURM_ARRAY_TASK_ID/%d" --workers "${SLURM_CPUS_ON_NODE:-1}"`, b.Key, b.Shards))
		// After a failure too, so that the merge names what is missing.
		after = `--dependency="afterany:$job"`
	}
	b.send(&s, "merge.log", after, `exec "$1" merge "$2" >/dev/null`)
	return s.String()
}

// send writes the command for one job. Of two options sbatch takes the later, so
// the user's follow the defaults and precede what must hold.
func (b Batch) send(s *strings.Builder, log, fixed, command string) {
	words := []string{output.ShellQuote("--job-name=simrun-" + b.Name), output.ShellQuote("--output=" + logPath(b.Work, log)), "--open-mode=append"}
	for _, option := range b.Options {
		words = append(words, output.ShellQuote(option))
	}
	fmt.Fprintf(s, `
job=$(printf '#!/bin/sh\n%%s\n' %s |
  sbatch %s \
    %s /dev/stdin "$program" "$dir")
job=${job%%%%;*}
echo "$job" | tee -a "$jobs"
`, output.ShellQuote(command), strings.Join(words, " \\\n    "), strings.TrimSpace("--parsable "+fixed))
}

// logPath keeps Slurm from expanding what is in the folder's name. A backslash
// turns all expansion off and is dropped, so the tasks would share one file; that
// is why theirs are opened for appending.
func logPath(dir, pattern string) string {
	if strings.Contains(dir, `\`) {
		return filepath.Join(strings.ReplaceAll(dir, `\`, `\\`), pattern)
	}
	return filepath.Join(strings.ReplaceAll(dir, "%", "%%"), pattern)
}

// ranges writes 1, 2, 3, 7 as "1-3,7".
func ranges(numbers []int) string {
	var parts []string
	for first, last := 0, 0; first < len(numbers); first = last + 1 {
		for last = first; last+1 < len(numbers) && numbers[last+1] == numbers[last]+1; {
			last++
		}
		part := strconv.Itoa(numbers[first])
		if last > first {
			part += "-" + strconv.Itoa(numbers[last])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}

// unfitOptions are those of sbatch that would break the array or the merge that follows it.
var unfitOptions = []struct {
	long  string
	short rune
	why   string
}{
	{"array", 'a', "simrun sets the array; use --shards, and --at-once to limit it"},
	{"quiet", 'Q', "sbatch would not print the jobs' numbers, which simrun needs; leave it out"},
	{"wrap", 0, noJob}, {"test-only", 0, noJob}, {"help", 'h', noJob}, {"usage", 0, noJob}, {"version", 'V', noJob},
}

const noJob = "sbatch would not run simrun's jobs; leave it out"

// CheckOptions refuses those, however they are shortened or joined.
func CheckOptions(options []string) error {
	const withoutValue = "HOQVWhksv" // after any other letter, the rest of the word is its value
	for i, option := range options {
		name, _, _ := strings.Cut(option, "=")
		long, isLong := strings.CutPrefix(name, "--")
		letters, isShort := strings.CutPrefix(name, "-")
		if !isShort && (i == 0 || !strings.HasPrefix(options[i-1], "-") || strings.Contains(options[i-1], "=")) {
			return fmt.Errorf("%q is not an option of sbatch, which would take it for the job's script; write options such as --time=10", option)
		}
		letters = letters[:min(len(letters), len(letters)-len(strings.TrimLeft(letters, withoutValue))+1)]
		for _, unfit := range unfitOptions {
			if isLong && len(long) > 1 && strings.HasPrefix(unfit.long, long) || isShort && !isLong && strings.ContainsRune(letters, unfit.short) {
				return fmt.Errorf("%s: %s", name, unfit.why)
			}
		}
	}
	return nil
}
