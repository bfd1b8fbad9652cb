package sim

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"
)

// The exponent is short so that no input can ask for a huge power of ten.
var quantityPattern = regexp.MustCompile(`^([+-]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)[\s\p{Zs}]*(.*)$`)

var timeNames = map[string]Time{
	"ps": Picosecond, "ns": Nanosecond, "nsec": Nanosecond,
	"us": Microsecond, "µs": Microsecond, "μs": Microsecond, "usec": Microsecond,
	"ms": Millisecond, "msec": Millisecond, "s": Second, "sec": Second,
	"min": 60 * Second, "h": 3600 * Second,
}

var prefixes = map[string]int64{
	"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "p": 1e15,
	"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40, "pi": 1 << 50,
}

// A quantity is a text cut into an exact number and its unit.
type quantity struct {
	text, number, unit string
	value              *big.Rat
}

// cut splits text. The units serve as examples in messages.
func cut(text, unitA, unitB string) (quantity, error) {
	m := quantityPattern.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return quantity{}, fmt.Errorf(`%q is not a number with a unit; write it like "5 %s"`, text, unitA)
	}
	q := quantity{text: text, number: m[1], unit: m[2]}
	var ok bool
	q.value, ok = new(big.Rat).SetString(strings.ReplaceAll(q.number, "_", ""))
	switch {
	case !ok:
		return q, fmt.Errorf("%q has too many digits", text)
	case strings.HasPrefix(q.unit, ","):
		return q, fmt.Errorf("%q has a comma, which could be a decimal point or a thousands separator; write a point, or leave the comma out", text)
	case q.value.Sign() < 0:
		return q, fmt.Errorf("%q is negative; write zero or more", text)
	case q.unit == "" && unitB != "" && q.value.Sign() != 0:
		return q, fmt.Errorf(`%s has no unit; write "%[1]s %s" or "%[1]s %[3]s"`, q.number, unitA, unitB)
	}
	return q, nil
}

func (q quantity) times(numerator, denominator int64) *big.Rat {
	return new(big.Rat).Mul(q.value, big.NewRat(numerator, denominator))
}

// whole rounds v, and refuses what would pass most or round to nothing.
func (q quantity) whole(v *big.Rat, most int64, least, limit string) (int64, error) {
	half := new(big.Rat).Add(v, big.NewRat(1, 2))
	n := new(big.Int).Quo(half.Num(), half.Denom())
	if !n.IsInt64() || n.Int64() > most {
		return 0, fmt.Errorf("%q is past the limit of %s", q.text, limit)
	}
	if n.Sign() == 0 && v.Sign() != 0 {
		return 0, fmt.Errorf("%q is less than %s; write that or 0", q.text, least)
	}
	return n.Int64(), nil
}

func cutTime(text string) (quantity, error) {
	q, err := cut(text, "ns", "us")
	if err != nil {
		return q, err
	}
	size, ok := timeNames[strings.ToLower(q.unit)]
	if !ok && q.unit != "" {
		return q, fmt.Errorf("%q has an unknown unit of time; write ps, ns, us, ms or s", text)
	}
	q.value = q.times(int64(size), 1)
	return q, nil
}

// ParseTime reads a time such as "2.5us".
func ParseTime(text string) (Time, error) {
	q, err := cutTime(text)
	if err != nil {
		return 0, err
	}
	t, err := q.whole(q.value, int64(EndOfTime), "1 ps", "100 days")
	return Time(t), err
}

// ParsePerByte reads the time that one byte takes, such as "1.11ps".
func ParsePerByte(text string) (PerByte, error) {
	q, err := cutTime(strings.TrimSuffix(strings.TrimSpace(text), "/B"))
	if err != nil {
		return PerByte{}, err
	}
	const parts = 1e6
	t, err := q.whole(q.times(parts, 1), int64(Second)*parts, "0.000001 ps", "1 s a byte")
	return PerBytes(Time(t), parts), err
}

// MaxBytes is the largest size that ParseBytes accepts. It leaves room to add
// sizes up without overflow.
const MaxBytes Bytes = 1 << 50

// ParseBytes reads a size such as "64MiB", "1 GB" or "4096".
func ParseBytes(text string) (Bytes, error) {
	q, err := cut(text, "MiB", "")
	if err != nil {
		return 0, err
	}
	lower := strings.ToLower(q.unit)
	prefix := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(lower, "bytes"), "byte"), "b")
	size, ok := prefixes[prefix]
	upper := strings.ToUpper(prefix[:min(1, len(prefix))])
	switch {
	case !ok:
		return 0, fmt.Errorf("%q has an unknown unit of size; write B, kB, MB, GB, KiB, MiB or GiB", text)
	case len(prefix) == 1 && prefix == lower:
		return 0, fmt.Errorf(`%q could count in powers of 1000 or of 1024; write "%s %sB" or "%[2]s %[3]siB"`, text, q.number, upper)
	case strings.HasSuffix(q.unit, "b"):
		return 0, fmt.Errorf(`%q could mean bits or bytes; for bytes write "%s %sB"`, text, q.number, upper+prefix[len(upper):])
	}
	v := q.times(size, 1)
	if !v.IsInt() {
		return 0, fmt.Errorf("%q is not a whole number of bytes", text)
	}
	b, err := q.whole(v, int64(MaxBytes), "1 B", "1024 TiB")
	return Bytes(b), err
}

var ratePattern = regexp.MustCompile(`^(?i)([kmgtp]i?)?(b|bits?|bytes?)(?: ?/ ?s|/sec|ps)$`)

// ParseRate reads a bandwidth such as "400 Gb/s", "400 Gbps" or "50GB/s".
func ParseRate(text string) (Rate, error) {
	q, err := cut(text, "Gb/s", "GB/s")
	if err != nil || q.unit == "" {
		return 0, err
	}
	m := ratePattern.FindStringSubmatch(q.unit)
	if m == nil {
		return 0, fmt.Errorf("%q has an unknown unit of bandwidth; write Gb/s for bits or GB/s for bytes", text)
	}
	prefix, base := strings.ToLower(m[1]), m[2]
	// A unit typed all in one case says nothing by the case of its b.
	lower := q.unit == strings.ToLower(q.unit) && prefix != "" && prefix != "k"
	if len(base) == 1 && (lower || q.unit == strings.ToUpper(q.unit)) {
		return 0, fmt.Errorf(`%q could mean bits or bytes; write "%s %sb/s" for bits or "%[2]s %[3]sB/s" for bytes`,
			text, q.number, strings.Replace(strings.ToUpper(prefix), "I", "i", 1))
	}
	perByte := int64(1)
	if base == "b" || strings.HasPrefix(strings.ToLower(base), "bit") {
		perByte = 8
	}
	r, err := q.whole(q.times(prefixes[prefix], perByte), 1e18, "1 B/s", "1,000,000 TB/s")
	return Rate(r), err
}

var flopsPattern = regexp.MustCompile(`^([kmgtp]?)flops?(?:/s)?$`)

// ParseFlops reads a rate of arithmetic such as "67 Tflop/s".
func ParseFlops(text string) (Flops, error) {
	q, err := cut(text, "Tflop/s", "Gflop/s")
	if err != nil {
		return 0, err
	}
	m := flopsPattern.FindStringSubmatch(strings.ToLower(q.unit))
	if m == nil {
		return 0, fmt.Errorf("%q has an unknown unit; write Gflop/s or Tflop/s", text)
	}
	f, err := q.whole(q.times(prefixes[m[1]], 1), math.MaxInt64, "1 flop/s", "9,000 Pflop/s")
	return Flops(f), err
}

// ParseShare reads a share such as "20%", and returns 0.2 for that.
func ParseShare(text string) (float64, error) {
	q, err := cut(text, "%", "")
	if err != nil {
		return 0, err
	}
	if q.unit != "%" && (q.unit != "" || q.value.Sign() != 0) {
		return 0, fmt.Errorf(`%q is not a share; write it like "20%%"`, text)
	}
	share, _ := q.times(1, 100).Float64()
	if share > 1e6 {
		return 0, fmt.Errorf("%q is past the limit of 100,000,000%%", text)
	}
	return share, nil
}
