package input

import (
	"cmp"
	"fmt"
	"strings"
)

// CouldGroup reports whether a number's one separator could mark thousands as well as
// decimals, as in 6.339.
func CouldGroup(number string, separator byte) bool {
	at := len(number) - len(".000")
	return at >= 1 && at <= 3 && number[at] == separator && number[0] != '0' && isDigits(number[:at]) && isDigits(number[at+1:])
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// Points watches a CSV's column for points that mark thousands, which would pass for
// decimal points.
type Points struct {
	// grouped is the first number that could have one, and whole the longest with no point.
	grouped, whole string
	// decimal is set once a number shows that no point marks thousands.
	decimal bool
}

// See takes the column's next number.
func (p *Points) See(number string) {
	switch {
	case p.decimal:
	case CouldGroup(number, '.'):
		p.grouped = cmp.Or(p.grouped, number)
	case len(number) > 3 && isDigits(number) || strings.Count(number, ".") == 1:
		p.decimal = true
	case len(number) > len(p.whole):
		p.whole = number
	}
}

// Check refuses a column that reads as well either way. Semicolons between the cells
// come from the countries that write thousands so; elsewhere it takes a number in the
// hundreds to raise the doubt.
func (p *Points) Check(column string, comma rune) error {
	if p.decimal || p.grouped == "" || comma != ';' && len(p.whole) < 3 {
		return nil
	}
	return fmt.Errorf("%s: the point in %s could mark thousands or decimals; write %s for thousands, or %[2]s0 for decimals",
		column, p.grouped, strings.Replace(p.grouped, ".", "", 1))
}
