package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A bench runs processes in one folder and prints what they cost.
type bench struct {
	binary    string
	dir       string
	runs      int
	peerLimit time.Duration
	only      *regexp.Regexp
	out       io.Writer
	// estimates holds, for the simulations of the present row that were long, the time that
	// simrun check foresaw over the true one.
	estimates  []string
	estimating bool
}

// A cost is what one process took.
type cost struct {
	cpu, wall float64 // seconds; cpu is user plus system
	mib       float64 // peak resident memory
	// stopped is set if it reached its limit, so that the figures are lower bounds.
	stopped bool
	output  []byte
}

// wants reports whether the row of this name is to be run.
func (b *bench) wants(name string) bool { return b.only.MatchString(name) }

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// process runs a program in the bench's folder, for at most limit if that is not 0.
func (b *bench) process(limit time.Duration, program string, args ...string) (cost, error) {
	const worthRepeating = 5 // seconds
	best, err := b.once(limit, program, args...)
	for i := 1; i < b.runs && err == nil && best.wall < worthRepeating && !best.stopped; i++ {
		var next cost
		next, err = b.once(limit, program, args...)
		if next.cpu < best.cpu {
			best = next
		}
	}
	return best, err
}

func (b *bench) once(limit time.Duration, program string, args ...string) (cost, error) {
	ctx := context.Background()
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.dir, &stdout, &stderr
	start := time.Now()
	err := cmd.Run()
	if state := cmd.ProcessState; state != nil && (err == nil || ctx.Err() != nil) {
		return cost{
			cpu: (state.UserTime() + state.SystemTime()).Seconds(), wall: time.Since(start).Seconds(),
			mib: peakMiB(state), stopped: err != nil, output: stdout.Bytes(),
		}, nil
	}
	return cost{}, fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, &stderr)
}

// A simulation is a run of simrun, with the numbers of its last row by column.
type simulation struct {
	cost
	row map[string]float64
}

// simulate runs a scenario, given as TOML, on one worker and without files.
func (b *bench) simulate(scenario string, overrides ...string) (simulation, error) {
	return b.simulateWithin(0, scenario, overrides...)
}

// simulateWithin gives no row if it is stopped at the limit.
func (b *bench) simulateWithin(limit time.Duration, scenario string, overrides ...string) (simulation, error) {
	if err := os.WriteFile(b.path("bench.toml"), []byte(scenario), 0o666); err != nil {
		return simulation{}, err
	}
	args := []string{"bench.toml", "--format", "csv"}
	for _, override := range overrides {
		args = append(args, "--set", override)
	}
	c, err := b.process(limit, b.binary, append(args, "--no-files", "--workers", "1")...)
	if err != nil || c.stopped {
		return simulation{cost: c}, err
	}
	rows, err := numbers(c.output)
	if err != nil {
		return simulation{}, err
	}
	return simulation{c, rows[len(rows)-1]}, b.noteEstimate(c, args)
}

// numbers returns those of each row of a table, by column.
func numbers(table []byte) (rows []map[string]float64, err error) {
	records, err := csv.NewReader(bytes.NewReader(table)).ReadAll()
	if err != nil {
		return nil, err
	}
	for _, record := range records[1:] {
		row := map[string]float64{}
		for i, name := range records[0] {
			if v, err := strconv.ParseFloat(record[i], 64); err == nil {
				row[name] = v
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// noteEstimate compares what simrun check foresees with a cost, if that is long enough to matter.
func (b *bench) noteEstimate(c cost, args []string) error {
	const long = 0.5 // seconds
	if c.cpu < long || !b.estimating {
		return nil
	}
	check, err := b.once(0, b.binary, append([]string{"check"}, args...)...)
	if err != nil {
		return err
	}
	rows, err := numbers(check.output)
	var seconds float64
	for _, row := range rows {
		seconds += row["cpu_s"]
	}
	b.estimates = append(b.estimates, strconv.FormatFloat(seconds/c.cpu, 'f', 2, 64))
	return err
}

// generate writes an input file into the bench's folder, unless it is there.
func (b *bench) generate(name string, write func(*bufio.Writer)) error {
	if _, err := os.Stat(b.path(name)); err == nil {
		return nil
	}
	f, err := os.Create(b.path(name + ".part"))
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 1<<20)
	write(w)
	if err := errors.Join(w.Flush(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), b.path(name))
}

// header begins a table.
func (b *bench) header(columns ...string) {
	b.estimating = false
	fmt.Fprintln(b.out)
	b.row(columns...)
	fmt.Fprintf(b.out, "%s|\n", strings.Repeat("|---", len(columns)))
}

// simulations begins a table whose rows end with their estimates.
func (b *bench) simulations(columns ...string) {
	b.header(append(columns, "estimate / CPU")...)
	b.estimating = true
}

func (b *bench) row(cells ...string) {
	if b.estimating {
		cells, b.estimates = append(cells, strings.Join(b.estimates, ", ")), nil
	}
	fmt.Fprintf(b.out, "| %s |\n", strings.Join(cells, " | "))
}

// figure writes a measurement to three digits, or whole if it has more.
func figure(v float64) string {
	if v >= 100 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

// ratio writes how many times longer the peer took.
func ratio(peer, own cost) string {
	text := figure(peer.cpu/own.cpu) + "x"
	if peer.stopped {
		return "over " + text
	}
	return text
}
