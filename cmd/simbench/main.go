// Simbench times whole simrun processes, beside its peers where they are
// installed, and prints Markdown tables.
//
//	go run ./cmd/simbench [flags] [SUITE...]
package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

var suites = map[string]func(*bench) error{
	"balance": balanceSuite, "clusters": clusters, "commands": commands, "contention": underContention, "everywhere": everywhere,
	"loggopsim": besideLogGOPSim, "nccl": ncclSuite, "simgrid": besideSimGrid, "traces": traces, "training": trainingSuite, "workloads": workloads,
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "simbench:", err)
		os.Exit(1)
	}
}

func run() error {
	names := slices.Sorted(maps.Keys(suites))
	b := &bench{out: os.Stdout}
	flag.StringVar(&b.binary, "simrun", "", "the binary to time (default: build ./cmd/simrun)")
	flag.StringVar(&b.dir, "keep", "", "a folder in which generated inputs are kept for the next time")
	flag.IntVar(&b.runs, "runs", 3, "repeat each process that takes under 5 s this often, and take the least CPU time")
	flag.DurationVar(&b.peerLimit, "peer-limit", 3*time.Minute, "stop a peer after this long")
	only := flag.String("only", "", "run only the rows whose name matches this regular expression")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "usage: simbench [flags] [SUITE...]\nsuites: %s\n", strings.Join(names, " "))
		flag.PrintDefaults()
	}
	flag.Parse()
	chosen := flag.Args()
	if len(chosen) == 0 {
		chosen = names
	}
	for _, name := range chosen {
		if suites[name] == nil {
			return fmt.Errorf("no suite is named %q; the suites are %s", name, strings.Join(names, ", "))
		}
	}
	var err error
	b.only, err = regexp.Compile(*only)
	if err != nil {
		return err
	}
	if b.dir == "" {
		b.dir, err = os.MkdirTemp("", "simbench")
		if err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	}
	if err := b.prepare(); err != nil {
		return err
	}
	for _, name := range chosen {
		fmt.Fprintf(b.out, "\n## %s\n", name)
		err = errors.Join(err, suites[name](b))
	}
	return err
}

// prepare makes the folder, and builds simrun unless a binary was given.
func (b *bench) prepare() (err error) {
	b.dir, err = filepath.Abs(b.dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(b.dir, 0o777); err != nil {
		return err
	}
	if b.binary != "" {
		b.binary, err = filepath.Abs(b.binary)
		return err
	}
	b.binary = b.path("simrun.exe")
	if output, err := exec.Command("go", "build", "-o", b.binary, "simrun/cmd/simrun").CombinedOutput(); err != nil {
		return fmt.Errorf("building simrun: %w\n%s", err, output)
	}
	return nil
}
