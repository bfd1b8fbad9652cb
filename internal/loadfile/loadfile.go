// Package loadfile reads recorded loads: a JSON file of PEs and objects, a CSV
// with a row for each object and phase, or a set of DARMA vt's LBDatafiles.
package loadfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/andybalholm/brotli"

	"simrun/lb"
)

// What one recording may hold.
const (
	maxFileBytes = 1 << 30
	maxLoads     = 1 << 25 // objects times phases
	// MaxPEs bounds the PEs.
	MaxPEs = 1 << 20
)

// A Recording is the loads of the same objects in one phase or more, in seconds.
type Recording struct {
	// Machine has no objects. It is nil for a CSV, which describes none.
	Machine *lb.Problem
	// PEs is one more than the highest PE that an object is on, or 0 if the file
	// does not say where they are.
	PEs int
	// Names holds the objects' names, where the file has them.
	Names  []string
	Phases []Phase
	// MaxMigrations is the file's own limit.
	MaxMigrations lb.Limit
	HasSizes      bool
	// Notes says what was passed over.
	Notes []string

	// highest is the place in the file of the object on the highest PE.
	highest string
	// numbered is set if the names of the phases may count time.
	numbered bool
}

// A Phase holds every object.
type Phase struct {
	Name    string
	Objects []lb.Object
	Edges   []lb.Edge
}

// Options say how to read.
type Options struct {
	// Unit is the seconds that a load of 1 stands for.
	Unit float64
	// These are for a CSV. Columns is such as "object=expert,gpu_load=tokens", and
	// Where such as "model=a,layer=0", which keeps only the rows with those values.
	Columns, Where string
}

// An Opener hands the contents of a file to read, and puts its path in any error.
type Opener func(path string, read func(io.Reader) error) error

// Read reads one file, or a vt set: its files, one of them, or their folder.
func Read(paths []string, o Options, open Opener) (*Recording, error) {
	if info, err := os.Stat(paths[0]); err == nil && info.IsDir() && len(paths) == 1 {
		paths, err = vtFiles(paths[0], "")
		if err != nil {
			return nil, err
		}
	}
	var rec *Recording
	err := open(paths[0], func(r io.Reader) (err error) {
		rec, err = readFirst(r, o)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case rec == nil:
		return readVT(paths, o, open)
	case len(paths) > 1:
		return nil, fmt.Errorf("%s is a whole recording; name it alone, since only vt sets have several files", paths[0])
	}
	return rec, nil
}

// readFirst returns nil if the file is one of a vt set.
func readFirst(r io.Reader, o Options) (*Recording, error) {
	text, err := contents(r)
	if err != nil {
		return nil, err
	}
	if !isJSON(text) {
		return readCSV(text, o)
	}
	if o.Columns+o.Where != "" {
		return nil, errors.New("only a CSV has columns to choose and rows to pick; leave those settings out")
	}
	var file caseFile
	if err := decodeJSON(text, &file); err != nil || file.isVT() {
		return nil, err
	}
	return file.recording(o.Unit)
}

func isJSON(text []byte) bool {
	text = bytes.TrimLeft(text, " \t\r\n")
	return bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("["))
}

// contents unpacks Brotli, which vt writes under the name of plain JSON and which
// has no signature.
func contents(r io.Reader) ([]byte, error) {
	raw, err := readLimited(r)
	if err != nil {
		return nil, err
	}
	text, err := readLimited(brotli.NewReader(bytes.NewReader(raw)))
	switch {
	case !isJSON(text):
		return raw, nil
	case err != nil:
		return nil, fmt.Errorf("it is compressed with Brotli, but cannot be unpacked (%w); copy it again", err)
	}
	return text, nil
}

func readLimited(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return text, errors.New("it passes the limit of 1 GiB; record fewer phases")
	}
	return text, err
}

func checkCount(objects, phases int) error {
	if objects*phases > maxLoads {
		return fmt.Errorf("%d objects in %d phases pass the limit of %d loads; keep fewer phases", objects, phases, maxLoads)
	}
	return nil
}

// GPUs returns how many GPUs the recorded PEs take. In a CSV they are numbered
// GPU by GPU.
func (r *Recording) GPUs(pesPerGPU int) int {
	if r.Machine != nil {
		return len(r.Machine.GPUs)
	}
	return (r.PEs + pesPerGPU - 1) / pesPerGPU
}

// Fits refuses a machine that lacks one of a CSV's PEs.
func (r *Recording) Fits(gpus, pesPerGPU int) error {
	if pes := gpus * pesPerGPU; r.Machine == nil && r.PEs > pes {
		return fmt.Errorf("%s: PE %d is unknown, since the machine's PEs end at %d; give it more", r.highest, r.PEs-1, pes-1)
	}
	return nil
}

// Problem returns a copy of one phase as it was recorded, on the file's machine
// or else on one of this size, which Fits.
func (r *Recording) Problem(phase, gpus, pesPerGPU int) *lb.Problem {
	var p *lb.Problem
	if r.Machine != nil {
		p = r.Machine.Clone()
	} else {
		p = lb.Machine(gpus, pesPerGPU)
	}
	p.Objects = slices.Clone(r.Phases[phase].Objects)
	return p
}
