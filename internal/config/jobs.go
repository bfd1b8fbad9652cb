package config

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// A [[job]] named NAME has the keys "job.NAME.KEY". KEY is one that is declared as "job.*.KEY", or
// any key outside the tables that all jobs share. A job that lacks such a key takes the scenario's.

// JobAxis names the [[job]] tables, and the axis that picks one of them for a row.
const JobAxis = "job"

const ofJobs = JobAxis + ".*."

var sharedTables = []string{"seed", "sweep", "cluster", "network", "noise", "plot", "case", "extends", storedTable}

func jobPrefix(job string) string { return JobAxis + "." + job + "." }

// splitJob turns "job.NAME.pattern.size" into "job.NAME." and "pattern.size". Any other key has no prefix.
func splitJob(name string) (prefix, rest string) {
	parts := strings.SplitN(name, ".", 3)
	if len(parts) < 3 || parts[0] != JobAxis {
		return "", name
	}
	return jobPrefix(parts[1]), parts[2]
}

func isShared(name string) bool { return slices.Contains(sharedTables, topTable(name)) }

func (l *loader) addJobs(to *layer, v Value) {
	names, tables := l.named(to, JobAxis, "", v)
	for i, name := range names {
		if l.fitsInKeys(to, JobAxis, name) {
			to.jobs = append(to.jobs, name)
			l.addTable(to, jobPrefix(name), tables[i])
		}
	}
}

func (l *loader) fitsInKeys(in *layer, key, name string) bool {
	if strings.ContainsAny(name, ".=") {
		l.add(in.label, key, fmt.Sprintf("the name %q becomes part of keys, so leave out its dots and equals signs", name))
		return false
	}
	return true
}

// JobNames returns those of the [[job]] tables.
func (r *Reader) JobNames() []string { return r.given.jobs }

// Jobs yields the name of each job. Meanwhile the keys stand for that job's.
func (r *Reader) Jobs() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, name := range r.given.jobs {
			r.job = jobPrefix(name)
			if !yield(name) {
				break
			}
		}
		r.job = ""
	}
}

// inJob returns the name under which the present job has a key.
func (r *Reader) inJob(k *KeyInfo, name string) string {
	own := r.job + strings.TrimPrefix(name, ofJobs)
	isGiven := func(name string) bool { return r.given.entries[r.job+inStep(name, r.step)] != nil }
	switch {
	case isShared(name):
		return name
	case r.given.entries[own] != nil || slices.ContainsFunc(k.rivals, isGiven):
		return own
	case strings.HasPrefix(name, stepsKey+"."):
		return r.stepsOwner() + name
	case r.find(name) != nil:
		return name
	}
	return own
}

// stepsOwner returns the present job's prefix if it has steps of its own.
func (r *Reader) stepsOwner() string {
	if r.given.steps[r.job] == nil {
		return ""
	}
	return r.job
}

// BranchJob returns which of some jobs the point's row is about. The key that it returns
// is the same for the points that differ in nothing else, provided that this is read last.
func (r *Reader) BranchJob(names []string) (choice int, others string) {
	others = fmt.Sprintf("%p", r)
	for _, b := range r.path[:r.depth] {
		others += fmt.Sprint(" ", b.choice)
	}
	return r.branchAmong(JobAxis, names), others
}
