package explain

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"simrun/internal/report/timeline"
	"simrun/internal/table"
	"simrun/sim"
	"simrun/topology/network"
)

func bytesCell(bytes float64) table.Cell { return table.Bytes.Of(bytes) }

// share returns a time as a share of the run's, which is empty if that is 0.
func (e *Explanation) share(t sim.Time) table.Cell {
	if e.Time == 0 {
		return table.Cell{}
	}
	return table.Share.Of(float64(t) / float64(e.Time))
}

// LowerBound returns the highest of the bounds.
func (e *Explanation) LowerBound() Bound {
	if len(e.Bounds) == 0 {
		return Bound{Name: "none"}
	}
	return e.Bounds[0]
}

// Table returns the explanation as rows for a program to read. Times are given
// in whole picoseconds too, in which the parts add up exactly.
func (e *Explanation) Table() *table.Table {
	t := &table.Table{Columns: []string{"item", "name", "time_s", "time_ps", "share", "bytes", "messages"}, Axes: 2}
	add := func(item, name string, d sim.Time, traffic ...table.Cell) {
		row := []table.Cell{table.Label(item), table.Label(name), table.Seconds.Of(d.Seconds()), table.Number.Of(float64(d)), e.share(d), {}, {}}
		copy(row[len(row)-2:], traffic)
		t.Rows = append(t.Rows, row)
	}
	add("total", e.Point.Workload.Name, e.Time, bytesCell(e.Bytes), table.Number.Of(float64(e.Messages)))
	for part, d := range e.Critical.Path {
		add("critical_path", network.Part(part).String(), d)
	}
	for _, s := range e.Steps {
		add("critical_step", s.Name, s.Critical)
	}
	for _, s := range e.Steps {
		add("step", s.Name, sim.Time(s.Total/float64(len(e.Finish))))
	}
	for _, link := range e.Links {
		add("link", link.Name, link.Busy, bytesCell(link.Bytes), table.Number.Of(float64(link.Messages)))
		if !e.Point.Network.SharesLinks {
			clear(t.Rows[len(t.Rows)-1][t.Index("time_s"):t.Index("bytes")])
		}
	}
	add("latest_rank", fmt.Sprint(e.Latest), e.Time)
	for _, b := range e.Bounds {
		add("bound", b.Name, b.Time)
	}
	lower := e.LowerBound()
	add("lower_bound", lower.Name, lower.Time)
	add("distance", "", e.Time-lower.Time)
	for _, m := range e.Metrics {
		if m.Unit == table.Seconds {
			add("pattern", strings.TrimSuffix(m.Name, "_s"), sim.Seconds(m.Number))
		}
	}
	return t
}

// Caption names the point that is explained.
func (e *Explanation) Caption() string { return e.heading() + "; " + e.Point.Label() }

func (e *Explanation) heading() string {
	return fmt.Sprintf("%s on %s, %s model", e.Point.Workload.Name, e.Point.Machine, e.Point.Network.Name)
}

// Print writes the explanation for people.
func (e *Explanation) Print(w io.Writer) error {
	var b strings.Builder
	p := e.Point
	fmt.Fprintf(&b, "%s\n%s\n", table.Printable(e.heading()), p.Label())
	rehearsed := e.allRehearsed()
	if rehearsed {
		fmt.Fprintf(&b, "%s in all\nThe collectives were rehearsed, so their time counts as overhead; network.exact = true shows their links.\n", e.Time.Rounded())
	} else {
		fmt.Fprintf(&b, "%s for %d messages of %v in all\n", e.Time.Rounded(), e.Messages, bytesCell(e.Bytes))
	}
	if p.Ops > 0 {
		b.WriteString("This is one operation from a common start, as with sweep.timing = \"single\".\n")
	}
	if e.Shortcuts&network.BulkTransfers != 0 && !rehearsed {
		b.WriteString("Many messages are simulated as one, whose transfer includes their latencies; network.exact = true sends them all.\n")
	}
	e.printPath(&b)
	e.printSteps(&b)
	finish := slices.Sorted(slices.Values(e.Finish))
	if !rehearsed {
		e.printLinks(&b)
	}
	for e.Shortcuts&network.RehearsedCollectives != 0 && len(finish) > 1 && finish[0] == 0 { // other ranks stand in for these
		finish = finish[1:]
	}
	fmt.Fprintf(&b, "\nLatest rank: %d, on %s. The first finishes at %s and the median at %s.\n",
		e.Latest, table.Printable(p.Topology.NodeName(int(p.Topology.Node(int32(e.Latest))))), finish[0].Rounded(), finish[(len(finish)-1)/2].Rounded())
	e.printBounds(&b)
	if len(e.Metrics) > 0 {
		b.WriteString("\nThe pattern reports\n")
		var rows []string
		for _, m := range e.Metrics {
			rows = append(rows, table.Printable(strings.TrimSuffix(m.Name, "_s"))+"\t"+table.Printable(m.Readable().String()))
		}
		align(&b, rows)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func align(b *strings.Builder, rows []string) {
	out := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(out, "  "+row)
	}
	_ = out.Flush() // a Builder takes everything
}

func (e *Explanation) percent(t sim.Time) string {
	return fmt.Sprintf("%5.1f%%", 100*e.share(t).Number)
}

// printPath gives all parts one unit and every digit, so that they add up as printed.
func (e *Explanation) printPath(b *strings.Builder) {
	_, name, _ := strings.Cut(e.Time.String(), " ")
	unit, _ := sim.ParseTime("1" + name)
	decimals := len(fmt.Sprint(int64(unit))) - 1
	step := sim.Time(1)
	for ; decimals > 0 && !slices.ContainsFunc(e.Critical.Path[:], func(d sim.Time) bool { return d%(10*step) != 0 }); decimals-- {
		step *= 10
	}
	exact := func(d sim.Time) string {
		text := fmt.Sprintf("%*d", len(fmt.Sprint(int64(e.Time/unit))), d/unit)
		if decimals > 0 {
			text += fmt.Sprintf(".%0*d", decimals, d%unit/step)
		}
		return text + " " + name + "\t" + e.percent(d)
	}
	b.WriteString("\nCritical path\n")
	var rows []string
	for part, d := range e.Critical.Path {
		rows = append(rows, network.Part(part).String()+"\t"+exact(d))
	}
	align(b, append(rows, "total\t"+exact(e.Time)))
}

func (e *Explanation) printSteps(b *strings.Builder) {
	const shown = 15
	if len(e.Steps) == 0 {
		return
	}
	b.WriteString("\nSteps\n")
	rows, rest := []string{"on the critical path\t\truns\tmean time\tname"}, e.Time
	for _, s := range e.Steps[:min(shown, len(e.Steps))] {
		mean := sim.Time(s.Total / float64(s.Runs))
		rows = append(rows, fmt.Sprintf("%s\t%s\t%d\t%s\t%s", s.Critical.Rounded(), e.percent(s.Critical), s.Runs, mean.Rounded(), table.Printable(timeline.Brief(s.Name, 64))))
		rest -= s.Critical
	}
	if more := len(e.Steps) - shown; more > 0 {
		rows = append(rows, fmt.Sprintf("%s\t%s\t\t\t(%d others, which --format csv lists)", rest.Rounded(), e.percent(rest), more))
	} else if rest > 0 {
		rows = append(rows, fmt.Sprintf("%s\t%s\t\t\t(not traced to a step)", rest.Rounded(), e.percent(rest)))
	}
	align(b, rows)
}

func (e *Explanation) printLinks(b *strings.Builder) {
	if len(e.Links) == 0 {
		b.WriteString("\nBusiest links: none, since no message crosses one.\n")
		return
	}
	b.WriteString("\nBusiest links\n")
	var rows []string
	for _, link := range e.Links {
		busy := ""
		if e.Point.Network.SharesLinks {
			busy = e.percent(link.Busy) + " busy\t"
		}
		rows = append(rows, fmt.Sprintf("%s\t%s%v\tmessages: %d", table.Printable(link.Name), busy, bytesCell(link.Bytes), link.Messages))
	}
	if e.AsBusy > len(e.Links) {
		rows = append(rows, fmt.Sprintf("%d links in all are as busy as the last.", e.AsBusy))
	}
	if !e.Point.Network.SharesLinks {
		rows = append(rows, fmt.Sprintf("These loads follow from the routes; the %s model does not hold a link to its bandwidth.", e.Point.Network.Name))
	}
	align(b, rows)
}

func (e *Explanation) printBounds(b *strings.Builder) {
	lower := e.LowerBound().Time
	fmt.Fprintf(b, "\nLower bound: %s. The run takes %s more", lower.Rounded(), (e.Time - lower).Rounded())
	if lower > 0 {
		fmt.Fprintf(b, ", or %.2f times as long", float64(e.Time)/float64(lower))
	}
	b.WriteString(".\n")
	var rows []string
	for _, bound := range e.Bounds {
		rows = append(rows, bound.Name+"\t"+bound.Time.Rounded()+"\t"+e.percent(bound.Time)+"\t"+table.Printable(bound.Why))
	}
	align(b, rows)
}
