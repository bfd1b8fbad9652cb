package calibrate

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// checkTable checks the rows of the published table after a marker. With -update it replaces them.
func checkTable(t *testing.T, marker string, rows ...string) {
	t.Helper()
	table := regexp.MustCompile(`<!-- ` + marker + ` -->\n\n?\|.*\n\|.*\n((?:\|.*\n)*)`)
	for _, page := range []string{"../../docs/accuracy.md", "../../results/accuracy.md"} {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		at := table.FindSubmatchIndex(text)
		if at == nil {
			continue
		}
		got, want := string(text[at[2]:at[3]]), "| "+strings.Join(rows, " |\n| ")+" |\n"
		if *update {
			if err := os.WriteFile(page, []byte(string(text[:at[2]])+want+string(text[at[3]:])), 0o666); err != nil {
				t.Fatal(err)
			}
		} else if got != want {
			t.Errorf("%s is out of date; run this test with -update. It has\n%sand should have\n%s", page, got, want)
		}
		return
	}
	t.Fatalf("no page has the table %q", marker)
}
