package measured

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"simrun/sim"
)

var (
	osuTitle = regexp.MustCompile(`# OSU \S+(?: MANAGED)? (.+?)(?:_block| Personalized Exchange)? Latency Test`)
	// A launcher's label may stand before the size and the mean latency.
	osuRow = regexp.MustCompile(`^\s*(?:\d+:\s+)?(\d+)\s+(\d+\.\d+)(?:\s|$)`)
)

// An osuTable is the output of one of the OSU micro-benchmarks.
type osuTable struct {
	row Row
	// pieces turns OSU's size into that of nccl-tests.
	pieces int
	// first is where the table's rows begin, and failed is set once they are dropped.
	first  int
	failed bool
}

func (c *collector) beginOSU(title string) (*osuTable, error) {
	t := &osuTable{pieces: 1, first: len(c.Rows)}
	var name string
	if m := osuTitle.FindStringSubmatch(title); m != nil {
		name = m[1]
	}
	var err error
	t.row.Collective, err = parseCollective(name)
	if err != nil {
		c.notef("left out %.60q, which is not the latency of a blocking collective", strings.Trim(title, "# "))
		return &osuTable{failed: true}, nil //nolint:nilerr // the file's other tables still count
	}
	t.row.Nodes, t.row.GPUsPerNode, err = c.shape(0)
	if err != nil {
		return nil, err
	}
	switch t.row.Collective {
	case Allgather, Alltoall, Gather, Scatter:
		t.pieces = t.row.Ranks()
	}
	return t, nil
}

func (t *osuTable) readRow(c *collector, line string) error {
	m := osuRow.FindStringSubmatch(line)
	if m == nil || t.failed {
		return nil
	}
	if strings.Contains(line, "Fail") {
		c.notef("left out a table of %s, which failed its own check", t.row.Collective)
		c.Rows, t.failed = c.Rows[:t.first], true
		return nil
	}
	size, sizeErr := strconv.ParseFloat(m[1], 64)
	microseconds, timeErr := strconv.ParseFloat(m[2], 64)
	if err := cmp.Or(sizeErr, timeErr); err != nil {
		return fmt.Errorf("a number is too large: %w", err)
	}
	t.row.Bytes = sim.Bytes(min(size*float64(t.pieces), 2*float64(sim.MaxBytes)))
	return c.add(t.row, microseconds, nil)
}
