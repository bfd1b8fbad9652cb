package measured

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"simrun/sim"
)

var (
	// mpirun's tag can land anywhere in a line.
	mpirunTag   = regexp.MustCompile(`\[\d+,\d+\]<std(?:out|err)>:`)
	rankLine    = regexp.MustCompile(`#\s+Rank\s+(\d+)\s+(?:Group\s+(\d+)\s+)?Pid\s+\d+\s+on\s+(\S+)\s+device`)
	programName = regexp.MustCompile(`\b(` + strings.Join(collectives, "|") + `|hypercube|alltoallv)_perf`)
	forcing     = regexp.MustCompile(`(export\s+|unset\s+)?NCCL_(` + settingNames + `)(?:=| set by environment to |\s*$)["']?([\w,^:;]*)`)
	release     = regexp.MustCompile(`NCCL version (2\.\d+\.\d+)|nccl-library=2(\d\d)(\d\d)`)
	verdict     = regexp.MustCompile(`Out of bounds values\s*:\s*(\d+)`)
	rootCell    = regexp.MustCompile(`^-?\d+`)
)

// elementSizes are the bytes of each type that nccl-tests names.
var elementSizes = map[string]int64{
	"char": 1, "int8": 1, "uint8": 1, "f8e4m3": 1, "f8e5m2": 1, "fp8_e4m3": 1, "fp8_e5m2": 1, "half": 2, "bfloat16": 2,
	"int": 4, "int32": 4, "uint32": 4, "float": 4, "int64": 8, "uint64": 8, "double": 8,
}

// A logReader finds the runs in a log, among whatever else was printed.
type logReader struct {
	*collector
	run run
	// exported is what the shell has set for all later runs.
	exported settings
	// broken is a row whose times were pushed to a later line by other output.
	broken *timing
	osu    *osuTable
}

func (c *collector) readLog(lines []string) error {
	l := &logReader{collector: c}
	for i, line := range lines {
		if strings.Contains(line, "<std") {
			line = mpirunTag.ReplaceAllString(line, "")
		}
		if err := l.readLine(i+1, line); err != nil {
			return err
		}
	}
	return l.endRun()
}

// endRun closes the present run, if its table has begun.
func (l *logReader) endRun() error {
	l.dropBroken()
	if l.run.timings == nil && l.run.unread == nil {
		return nil
	}
	ended := l.run
	l.run = run{settings: l.exported}
	return l.addRun(&ended)
}

func (l *logReader) readLine(number int, line string) (err error) {
	switch {
	case strings.Contains(line, "# OSU "):
		l.osu, err = l.beginOSU(line)
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		return l.endRun()
	case strings.Contains(line, "# nThread"), strings.Contains(line, "# Using devices"):
		l.osu, err = nil, l.endRun()
		l.run.hosts = nil
	case strings.Contains(line, "Avg bus bandwidth"):
		err = l.endRun()
	case strings.Contains(line, "Out of bounds"):
		m := verdict.FindStringSubmatch(line)
		l.run.failed = l.run.failed || strings.Contains(line, "FAILED") || m != nil && m[1] != "0"
	case strings.Contains(line, "test concluded"):
	case strings.Contains(line, "NCCL version 2."), strings.Contains(line, "nccl-library=2"):
		err = l.readRelease(line)
	case strings.Contains(line, "_perf"), strings.Contains(line, "NCCL_") && forcing.MatchString(line):
		err = l.readCommand(line)
	case strings.Contains(line, " Rank "):
		l.readRank(line)
	case strings.Contains(line, " algbw "):
		l.osu, err = nil, l.endRun()
		l.run.hostTimes = strings.Contains(line, "cputime")
		l.run.header = noOperationColumn
		if strings.Contains(line, "redop") {
			l.run.header = operationColumn
		}
	case l.osu != nil:
		if err = l.osu.readRow(l.collector, line); err != nil {
			err = fmt.Errorf("line %d: %w", number, err)
		}
	default:
		l.readRow(number, strings.Fields(line))
	}
	return err
}

// readCommand reads a line that names the program or forces a choice.
func (l *logReader) readCommand(line string) error {
	fromLibrary := strings.Contains(line, "NCCL INFO") || strings.Contains(line, "NCCL WARN")
	if m := programName.FindStringSubmatch(line); m != nil && !fromLibrary {
		if err := l.endRun(); err != nil {
			return err
		}
		l.run.program = m[1]
	}
	for _, m := range forcing.FindAllStringSubmatch(line, -1) {
		l.run.settings = l.run.settings.with(m[2], m[3])
		if m[1] != "" {
			l.exported = l.exported.with(m[2], m[3])
		}
	}
	return nil
}

// readRelease reads what NCCL or nccl-tests says of NCCL's version as a run begins.
func (l *logReader) readRelease(line string) error {
	err := l.endRun()
	if m := release.FindStringSubmatch(line); m != nil {
		l.run.settings = l.run.settings.with("VERSION", cmp.Or(m[1], "2."+m[2]+"."+m[3]))
	}
	return err
}

func (l *logReader) readRank(line string) {
	m := rankLine.FindStringSubmatch(line)
	if m == nil {
		return
	}
	if l.run.hosts == nil {
		l.run.hosts = map[int]string{}
	}
	rank, _ := strconv.Atoi(m[1]) // too large a number saturates, and is then refused
	l.run.hosts[rank] = m[3]
	l.run.split = l.run.split || cmp.Or(m[2], "0") != "0"
}

// readRow takes a row by its own cells, since headers differ and may be absent.
func (l *logReader) readRow(number int, cells []string) {
	t := l.broken
	if i := slices.IndexFunc(cells, func(cell string) bool { return elementSizes[cell] != 0 }); i >= 2 {
		size, sizeErr := strconv.ParseInt(cells[i-2], 10, 64)
		count, countErr := strconv.ParseInt(cells[i-1], 10, 64)
		if sizeErr != nil || countErr != nil {
			return
		}
		t, cells = &timing{line: number, size: sim.Bytes(size), count: count, element: elementSizes[cells[i]]}, cells[i+1:]
		for _, op := range []string{"none", "sum", "prod", "max", "min", "avg", "mulsum"} {
			if len(cells) > 0 && strings.HasPrefix(cells[0], op) {
				t.op, cells = op, cells[1:]
				break
			}
		}
		if !t.readTimes(cells) && len(cells) > 0 {
			t.root, cells = rootCell.FindString(cells[0]), cells[1:]
		}
		l.dropBroken()
		l.broken = t
	}
	if t != nil && t.readTimes(cells) {
		l.run.timings, l.broken = append(l.run.timings, *t), nil
	}
}

func (l *logReader) dropBroken() {
	if l.broken != nil && l.broken.size > 0 {
		l.run.unread = append(l.run.unread, l.broken.line)
	}
	l.broken = nil
}

// readTimes reads the cells from the out-of-place time on. It reports whether
// they are that, which the printed bandwidth confirms.
func (t *timing) readTimes(cells []string) bool {
	const columns = 4 // time, algbw, busbw and the check
	// A run that is in place only has N/A in these.
	if len(cells) >= 2*columns && cells[0] == "N/A" {
		cells = cells[columns:]
	}
	if len(cells) < columns {
		return false
	}
	for i, x := range []*float64{&t.microseconds, &t.algorithmRate, &t.busRate} {
		var err error
		*x, err = strconv.ParseFloat(cells[i], 64)
		if err != nil {
			return false
		}
	}
	t.check, t.inPlaceCheck = cells[columns-1], ""
	// The halves are equally wide, and a timestamp takes two cells.
	if half := len(cells) / (2 * columns) * columns; half > 0 {
		t.inPlaceCheck = cells[half+columns-1]
		t.inPlace, _ = strconv.ParseFloat(cells[half], 64) // zero if there is none
	}
	// From 10 s on, a time has two digits, and the bandwidth may give it better.
	const twoDigits = 0.05
	if fromRate := float64(t.size) / t.algorithmRate / 1e3; strings.Contains(cells[0], "e+") &&
		rounding/t.algorithmRate < twoDigits && math.Abs(fromRate/t.microseconds-1) <= twoDigits+rounding/t.algorithmRate {
		t.microseconds = fromRate
	}
	return t.agrees()
}

// agrees reports whether the time is the one from which the bandwidth follows.
func (t timing) agrees() bool {
	rate := float64(t.size) / t.microseconds / 1e3
	return t.microseconds > 0 && math.Abs(rate-t.algorithmRate) <= rounding+rate/50
}
