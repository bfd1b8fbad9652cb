package nccl

import (
	"encoding/csv"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"

	"simrun/internal/testdir"
	"simrun/sim"
)

// The reference has NCCL's own estimate of each call that it chose, to two decimals.
func TestTunerExpectsWhatNCCLDoes(t *testing.T) {
	file, err := os.Open(testdir.Shared(t, "reference/nccl-choices/choices.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		number := func(column int) float64 {
			f, _ := strconv.ParseFloat(row[column], 64) // a zero fails the comparison
			return f
		}
		c, call := cluster(int(number(2))), Call{Config: free(), Size: sim.Bytes(number(4))}
		switch row[0] {
		case "dgx-a100":
			call.Generation, call.Host, c.Intra.Bandwidth, c.NIC.Bandwidth = Ampere, AMD, 300*sim.GBps, 25*sim.GBps
		case "dgx-b200":
			call.Generation, c.Intra.Bandwidth = Blackwell, 900*sim.GBps
		case "gb200-nvl72":
			call.Generation, call.Host, c.Intra.Bandwidth, c.Intra.Nodes = Blackwell, Grace, 900*sim.GBps, 18
		case "h100-8gpu-4nic":
			c.NIC.PerNode = 4
		}
		call.Operation = Operations[slices.IndexFunc(Operations, func(o Operation) bool { return o.String() == row[3] })]
		p, err := planOf(t, c, int(number(1)*number(2)), call)
		if got := p.expected(call.Operation, call.Size, p.Algorithm, p.Protocol); err != nil || math.Abs(got-number(8)) > 0.006+1e-5*got {
			t.Errorf("%v: expects %.2f (%v)", row, got, err)
		}
	}
}
