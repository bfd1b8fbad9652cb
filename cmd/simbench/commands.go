package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"simrun/sim"
)

const (
	tinyPoints = "allreduce --set cluster.preset=ideal --set pattern.tree_type=deep --set sweep.num_ops=1 --set sweep.nnodes=[2,3,4,5] " +
		"--set pattern.size={from=1,to=%d,step=1}"
	evenPoints = "allreduce --no-files --set sweep.nnodes={from=200,to=319,step=7} --workers %d"
)

// commands times what surrounds the simulation: starting, reading, writing and drawing.
func commands(b *bench) error {
	type command struct{ name, args string }
	all := []command{
		{"start and stop", "--version"},
		{"the shipped sweep, printed", "allreduce --no-files"},
		{"the shipped sweep, stored and drawn", "allreduce --out run"},
		{"1,000 tiny points, printed", fmt.Sprintf(tinyPoints, 250) + " --no-files"},
		{"10,000 tiny points, printed", fmt.Sprintf(tinyPoints, 2500) + " --no-files"},
		{"10,000 tiny points, stored", fmt.Sprintf(tinyPoints, 2500) + " --out run --set plot.formats=[]"},
		{"10,000 tiny points, stored and drawn", fmt.Sprintf(tinyPoints, 2500) + " --out run"},
		{"a sweep on one worker", fmt.Sprintf(evenPoints, 1)},
		{"the sweep on two", fmt.Sprintf(evenPoints, 2)},
		{"explain a tree on 100,003 ranks", "explain allreduce --set sweep.ranks=100003"},
	}
	for _, ranks := range []int{223, 709} {
		file := fmt.Sprintf("replay-%d", ranks)
		scenario := logGOPSScenario + fmt.Sprintf(`pattern = { kind = "goal", file = "%s.goal" }`, file)
		if err := errors.Join(b.generate(file+".goal", block(ringBlock).schedule(ranks)), os.WriteFile(b.path(file+".toml"), []byte(scenario), 0o666)); err != nil {
			return err
		}
		all = append(all, command{fmt.Sprintf("read and replay a GOAL file of %d messages", 2*ranks*(ranks-1)), file + ".toml --no-files"})
	}
	for _, objects := range []int{100_003, 1_000_003} {
		file := fmt.Sprintf("loads-%d.csv", objects)
		if err := b.generate(file, randomLoads(objects)); err != nil {
			return err
		}
		all = append(all, command{fmt.Sprintf("read a CSV file of %d loads", objects), "balance " + file + " --strategy none --no-files"})
	}

	b.header("command", "CPU s", "wall s", "MiB")
	for _, c := range all {
		if !b.wants(c.name) {
			continue
		}
		cost, err := b.process(0, b.binary, strings.Fields(c.args)...)
		if err := errors.Join(err, os.RemoveAll(b.path("run"))); err != nil {
			return err
		}
		b.row(c.name, figure(cost.cpu), figure(cost.wall), figure(cost.mib))
	}
	return nil
}

func randomLoads(objects int) func(*bufio.Writer) {
	return func(w *bufio.Writer) {
		random := sim.NewSeed(1, 0).Stream(0)
		w.WriteString("object,phase,gpu_load,cpu_load,pe\n")
		for i := range objects {
			fmt.Fprintf(w, "%d,0,%.6g,%.6g,%d\n", i, random.Uniform()/100, random.Uniform()/100, random.IntN(1024))
		}
	}
}
