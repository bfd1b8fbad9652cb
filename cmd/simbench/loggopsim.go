package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"strconv"

	"gonum.org/v1/gonum/stat"
)

const logGOPSScenario = `
cluster.preset = "ideal"
sweep = { num_sets = 1, timing = "single" }
network = { model = "loggops", latency = "1us", overhead = "200ns", gap = "100ns", gap_per_byte = "20ps", eager_limit = 65535 }
`

// The same parameters, in picoseconds.
var logGOPSFlags = []string{"-L", "1000000", "-o", "200000", "-g", "100000", "-G", "20", "-O", "0", "-S", "65535", "-b"}

type logGOPSWork struct {
	name    string
	ranks   int
	pattern string
	block   block
	// headline marks the rows of the geometric mean.
	headline bool
}

func logGOPSWorks() []logGOPSWork {
	const (
		tree          = `pattern = { kind = "allreduce", size = 8 }`
		ring          = `pattern = { kind = "allreduce", algorithm = "ring", size = "64MiB" }`
		dissemination = `pattern = { kind = "barrier", algorithm = "dissemination", size = 8 }`
	)
	return []logGOPSWork{
		{"tree", 1 << 20, tree, treeBlock, true},
		{"ring", 1024, ring, ringBlock, true},
		{"ring", 4096, ring, ringBlock, true},
		{"dissemination", 65536, dissemination, postedDisseminationBlock, true},
		{"dissemination-chained", 65536, dissemination, disseminationBlock, false},
		{"tree", 200_003, tree, treeBlock, false},
		{"ring", 1000, ring, ringBlock, false},
		{"ring", 1531, ring, ringBlock, false},
		{"dissemination", 60_013, dissemination, postedDisseminationBlock, false},
		{"alltoall", 256, `pattern = { kind = "alltoall", algorithm = "direct", size = "16MiB" }`, alltoallBlock, false},
	}
}

func besideLogGOPSim(b *bench) error {
	_, noSimulator := exec.LookPath("LogGOPSim")
	_, noConverter := exec.LookPath("txt2bin")
	havePeer := noSimulator == nil && noConverter == nil
	columns := []string{"work", "ranks", "messages", "CPU s", "MiB", "with jitter, CPU s"}
	if havePeer {
		columns = append(columns, "LogGOPSim CPU s", "LogGOPSim MiB", "ratio", "ratio with jitter")
	} else {
		fmt.Fprintln(b.out, "\nLogGOPSim and txt2bin are not both on PATH, so these are simrun's figures alone.")
	}
	b.simulations(columns...)
	var ratios []float64
	for _, w := range logGOPSWorks() {
		if !b.wants(fmt.Sprint(w.name, " ", w.ranks)) {
			continue
		}
		scenario, size := logGOPSScenario+w.pattern, fmt.Sprint("sweep.ranks=", w.ranks)
		plain, plainErr := b.simulate(scenario, size)
		noisy, noisyErr := b.simulate(scenario, size, "noise.message_jitter=100ns")
		if err := errors.Join(plainErr, noisyErr); err != nil {
			return err
		}
		cells := []string{w.name, strconv.Itoa(w.ranks), figure(plain.row["messages"]), figure(plain.cpu), figure(plain.mib), figure(noisy.cpu)}
		if havePeer {
			peer, err := w.runPeer(b, plain.row["mean_s"])
			if err != nil {
				return fmt.Errorf("%s on %d ranks: %w", w.name, w.ranks, err)
			}
			cells = append(cells, figure(peer.cpu), figure(peer.mib), ratio(peer, plain.cost), ratio(peer, noisy.cost))
			if w.headline {
				ratios = append(ratios, peer.cpu/plain.cpu)
			}
		}
		b.row(cells...)
	}
	if len(ratios) > 0 {
		fmt.Fprintf(b.out, "\nGeometric mean of the first %d rows: %sx.\n", len(ratios), figure(stat.GeometricMean(ratios, nil)))
	}
	return nil
}

var makespan = regexp.MustCompile(`Maximum finishing time at host \d+: (\d+)`)

// runPeer times LogGOPSim's simulation step alone, and checks its answer.
func (w logGOPSWork) runPeer(b *bench, seconds float64) (cost, error) {
	name := fmt.Sprintf("%s-%d", w.name, w.ranks)
	if _, err := os.Stat(b.path(name + ".bin")); err != nil {
		if err := b.generate(name+".goal", w.block.schedule(w.ranks)); err != nil {
			return cost{}, err
		}
		if _, err := b.once(0, "txt2bin", "-i", name+".goal", "-o", name+".part"); err != nil {
			return cost{}, err
		}
		if err := errors.Join(os.Rename(b.path(name+".part"), b.path(name+".bin")), os.Remove(b.path(name+".goal"))); err != nil {
			return cost{}, err
		}
	}
	peer, err := b.process(b.peerLimit, "LogGOPSim", append([]string{"-f", name + ".bin"}, logGOPSFlags...)...)
	if err != nil || peer.stopped {
		return peer, err
	}
	want := strconv.FormatFloat(math.Round(seconds*1e12), 'f', 0, 64)
	if m := makespan.FindSubmatch(peer.output); m == nil || string(m[1]) != want {
		return peer, fmt.Errorf("the answers differ: simrun has %s ps, and LogGOPSim printed\n%s", want, peer.output)
	}
	return peer, nil
}
