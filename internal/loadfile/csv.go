package loadfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"simrun/internal/input"
	"simrun/lb"
	"simrun/sim"
)

// numberColumns hold numbers that may reach the thousands.
var numberColumns = [...]int{gpuColumn, cpuColumn, sizeColumn, peColumn}

type row struct {
	lb.Object
	object, phase, line int32
}

// A sheet is a CSV that is being read.
type sheet struct {
	*header
	unit            float64
	objects, phases labels
	rows            []row
	// example is the first row that was left out, as conditions that would keep it.
	example []string
	points  [len(numberColumns)]input.Points
}

func readCSV(text []byte, o Options) (*Recording, error) {
	if bytes.IndexByte(text, '\n') < 0 { // as spreadsheets on a Mac may still end lines
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	r, h, err := findHeader(text, o)
	if err != nil {
		return nil, err
	}
	s := &sheet{header: h, unit: o.Unit, objects: labels{places: map[string]int32{}}, phases: labels{places: map[string]int32{}}}
	for {
		record, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		line, _ := r.FieldPos(0)
		if err := s.add(record, line); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
	if len(s.rows) == 0 && o.Where != "" {
		return nil, fmt.Errorf("no row has %.200q; write values that the file has, such as %.200q", o.Where, strings.Join(s.example, ","))
	}
	if len(s.rows) == 0 {
		return nil, errors.New("it has no row under its header; write one for each object and phase")
	}
	for i, column := range numberColumns {
		if err := s.points[i].Check(columnNames[column], r.Comma); err != nil {
			return nil, err
		}
	}
	if err := s.refuseTotal(); err != nil {
		return nil, err
	}
	return s.recording()
}

func (s *sheet) add(record []string, line int) error {
	filled := 0
	for i, field := range record {
		record[i] = strings.TrimSpace(field)
		if record[i] != "" {
			filled = i + 1
		}
	}
	switch {
	case filled == 0 || slices.Equal(record, s.names): // files that were joined repeat the header
		return nil
	case filled > len(s.names) || len(record) <= slices.Max(s.places):
		return fmt.Errorf("it has %d fields under a header of %d; write one for each column, and numbers with a decimal point", len(record), len(s.names))
	case slices.ContainsFunc(s.where, func(c condition) bool { return c.column >= len(record) || record[c.column] != c.value }):
		for _, c := range s.where[min(len(s.example), len(s.where)):] {
			if c.column < len(record) {
				s.example = append(s.example, s.names[c.column]+"="+record[c.column])
			}
		}
		return nil
	}
	f := fields{sheet: s, record: record}
	r := row{object: s.objects.place(f.name(objectColumn)), phase: s.phases.place(f.name(phaseColumn)), line: int32(line)}
	r.Object = lb.Object{GPULoad: f.load(gpuColumn), CPULoad: f.load(cpuColumn), Size: f.size(), PE: f.pe(), Pinned: f.pinned()}
	if err := cmp.Or(f.err, r.Check()); err != nil {
		return fmt.Errorf("object %.60q: %w", record[s.places[objectColumn]], err)
	}
	for i, column := range numberColumns {
		s.points[i].See(f.text(column))
	}
	s.rows = sim.Extend(s.rows)
	s.rows[len(s.rows)-1] = r
	return checkCount(len(s.objects.names), len(s.phases.names))
}

// fields reads one row, and keeps the first mistake. A column that the file lacks reads as 0.
type fields struct {
	*sheet
	record []string
	err    error
}

func (f *fields) text(column int) string {
	if !f.has(column) {
		return "0"
	}
	return f.record[f.places[column]]
}

func (f *fields) require(ok bool, column int, advice string) {
	if !ok && f.err == nil {
		f.err = fmt.Errorf("its %s is %.60q; write %s", columnNames[column], f.text(column), advice)
	}
}

func (f *fields) name(column int) string {
	f.require(f.text(column) != "", column, "a name or a number")
	return f.text(column)
}

func (f *fields) load(column int) float64 {
	v, err := strconv.ParseFloat(f.text(column), 64)
	f.require(!errors.Is(err, strconv.ErrSyntax), column, "a plain number with a decimal point, such as 0.25")
	return v * f.unit
}

func (f *fields) size() int64 {
	if n, err := strconv.ParseInt(f.text(sizeColumn), 10, 64); err == nil { // far quicker, and the usual case
		return n
	}
	size, err := sim.ParseBytes(f.text(sizeColumn))
	f.require(err == nil, sizeColumn, `whole bytes, or a size such as "64MiB"`)
	return int64(size)
}

func (f *fields) pe() int32 {
	v, err := strconv.ParseFloat(f.text(peColumn), 64)
	if known := err == nil && v >= 0 && v < MaxPEs && v == math.Trunc(v); !known {
		f.require(false, peColumn, fmt.Sprintf("the number of a PE, from 0 to %d at most", MaxPEs-1))
		return 0
	}
	return int32(v)
}

func (f *fields) pinned() bool {
	migratable, err := strconv.ParseBool(f.text(migratableColumn))
	f.require(err == nil, migratableColumn, "true or false")
	return f.has(migratableColumn) && !migratable
}

func (s *sheet) recording() (*Recording, error) {
	objects, phases, n := s.objects.order(), s.phases.order(), len(s.objects.names)
	rec := &Recording{Names: s.objects.names, HasSizes: s.has(sizeColumn)}
	// Under another heading, the numbers may be those of layers or of experiments.
	rec.numbered = s.has(phaseColumn) && s.places[phaseColumn] == s.find(columnNames[phaseColumn])
	for _, name := range s.phases.names {
		rec.Phases = append(rec.Phases, Phase{Name: name, Objects: make([]lb.Object, n)})
	}
	unused := strings.Join(s.unused(), ", ")
	lines := make([]int32, n*len(phases))
	for _, r := range s.rows {
		object, phase := int(objects[r.object]), int(phases[r.phase])
		if first := lines[phase*n+object]; first != 0 {
			advice := "keep one"
			if unused != "" {
				advice += fmt.Sprintf(`, or pick rows by %.200q with --where or objects.where, as in "COLUMN=VALUE"`, unused)
			}
			return nil, fmt.Errorf("line %d: object %.60q has a row for phase %.60q on line %d already; %s",
				r.line, rec.Names[object], rec.Phases[phase].Name, first, advice)
		}
		lines[phase*n+object], rec.Phases[phase].Objects[object] = r.line, r.Object
		if s.has(peColumn) && int(r.PE) >= rec.PEs {
			rec.PEs, rec.highest = int(r.PE)+1, fmt.Sprintf("line %d: object %.60q", r.line, rec.Names[object])
		}
	}
	if i := slices.Index(lines, 0); i >= 0 {
		return nil, fmt.Errorf("object %.60q has no row for phase %.60q; write one, with a load of 0 if it is idle", rec.Names[i%n], rec.Phases[i/n].Name)
	}
	if unused != "" {
		rec.Notes = []string{fmt.Sprintf("the columns %.200q are not read; loads have %s", unused, strings.Join(columnNames, ", "))}
	}
	return rec, nil
}
