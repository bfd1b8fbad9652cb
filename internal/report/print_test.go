package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"

	"simrun/internal/table"
	"simrun/sim"
)

func printed(t *testing.T, v View, rows *table.Table) string {
	t.Helper()
	var b strings.Builder
	if err := v.Print(&b, "caption", rows); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// race has two algorithms at two sizes: the first is faster at one, and the second at the other.
func race(first, second string, spread float64) *table.Table {
	t := &table.Table{Axes: 2, Columns: strings.Fields("pattern.algorithm pattern.size nodes ranks min_s mean_s median_s max_s sd_s fits")}
	for i, seconds := range []float64{1, 4, 2, 3} {
		t.Rows = append(t.Rows, []table.Cell{
			table.Label([]string{first, second}[i/2]), table.Bytes.Of(float64(1 + i%2)), table.Count(2), table.Count(16), table.Seconds.Of(seconds - spread),
			table.Seconds.Of(seconds), table.Seconds.Of(seconds), table.Seconds.Of(seconds + spread), table.Seconds.Of(spread), table.Flag(true),
		})
	}
	return t
}

func TestATableSaysEachThingOnceAndMarksTheFastest(t *testing.T) {
	want := `caption
In every row: nodes = 2, ranks = 16, fits = true.
  algorithm  size     time
       ring   1 B  1.000 s*
       ring   2 B  4.000 s
       tree   1 B  2.000 s
       tree   2 B  3.000 s*
* is the fastest algorithm, among the rows with the same size.
`
	if got := printed(t, View{Format: "table"}, race("ring", "tree", 0)); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	got := strings.Join(strings.Fields(printed(t, View{Format: "table"}, race("ring", "tree", 0.5))), " ")
	if !strings.Contains(got, "min mean median max sd") {
		t.Errorf("with noise, the statistics are missing from %s", got)
	}
}

func TestALayoutThatDoesNotFitIsNeverTheFastest(t *testing.T) {
	rows := race("ring", "tree", 0)
	rows.Rows[0][rows.Index("fits")] = table.Flag(false)
	if got := printed(t, View{Format: "table"}, rows); strings.Contains(got, "1.000 s*") || !strings.Contains(got, "2.000 s*") {
		t.Error(got)
	}
}

func TestAnyTableFitsAndLosesNoColumnInSilence(t *testing.T) {
	random := sim.Seed(1).Stream(0)
	for range 300 {
		rows := race(strings.Repeat("漢a", 1+random.IntN(60)), "tree", float64(random.IntN(2))/2)
		names := []string{"messages", "bytes_sent", "migrations"}
		for i := range random.IntN(40) {
			names = append(names, fmt.Sprintf("c%02d%s", i, strings.Repeat("x", random.IntN(9))))
		}
		for _, name := range names {
			rows.Columns = append(rows.Columns, name)
			unit, values := table.Number+table.Unit(random.IntN(5)), 1+random.IntN(1000)*random.IntN(2)
			for i := range rows.Rows {
				rows.Rows[i] = append(rows.Rows[i], unit.Of(float64(random.IntN(values))))
			}
		}
		rows.Rows = rows.Rows[:1+random.IntN(4)]
		width := 30 + random.IntN(91)
		got := printed(t, View{Format: "table", Width: width}, rows)
		for line := range strings.SplitSeq(got, "\n") {
			if runewidth.StringWidth(line) > width {
				t.Fatalf("%q passes %d columns in\n%s", line, width, got)
			}
		}
		for _, name := range names {
			if !strings.Contains(got, name) {
				t.Fatalf("%s is not in\n%s", name, got)
			}
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	rows := race("[1] \\input{x} 5% a_b & $#\n", "*a* | <b>\x1b", 0)
	for format, wants := range map[string][]string{
		"latex":    {`{[}1{]} \textbackslash{}input\{x\} 5\% a\_b \& \$\#  & 1 B & \textbf{1.000 s} \\`, `{*}a{*} \textbar{} \textless{}b\textgreater{}  &`},
		"markdown": {`| \[1\] \\input{x} 5% a\_b \& \$\#  | 1 B | **1.000 s** |`, `| \*a\* \| \<b\>  |`},
		"table":    {`*a* | <b>    1 B`},
	} {
		for _, want := range wants {
			if got := printed(t, View{Format: format}, rows); !strings.Contains(got, want) {
				t.Errorf("%s lacks %s", got, want)
			}
		}
	}
}

func TestSelectPicksColumnsInAnyFormat(t *testing.T) {
	for format, want := range map[string]string{
		"csv": "mean_s,nodes\n1,2\n", "json": `{"mean_s": 1, "nodes": 2}`, "table": "time   nodes\n", "markdown": "| time | nodes |\n", "latex": "\ntime & nodes \\\\\n",
	} {
		if got := printed(t, View{Format: format, Select: []string{"time", "nodes"}}, race("ring", "tree", 0)); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q", got, want)
		}
	}
}
