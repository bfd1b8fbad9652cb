// Package balance applies a strategy to recorded loads, with no simulation.
package balance

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"simrun/internal/config"
	"simrun/internal/input"
	"simrun/internal/loadfile"
	"simrun/lb"
	"simrun/patterns/phases"
)

// A Request says what to balance, and how.
type Request struct {
	Paths    []string
	Reading  loadfile.Options
	Strategy lb.Strategy
	// LimitText is the Limit as it was written. Without it, the file's limit holds.
	Limit     lb.Limit
	LimitText string
	// Phase, if set, names the only one to balance.
	Phase *string
	// GPUs and PEsPerGPU are the machine of a file that describes none, or 0 if not given.
	GPUs, PEsPerGPU int
}

// Name is that of the run.
func (r Request) Name() string {
	stem, _, _ := strings.Cut(filepath.Base(r.Paths[0]), ".")
	return strings.TrimSuffix("balance-"+strings.Trim(stem, `/\`), "-")
}

// Run balances each phase from where its objects were recorded.
func (r Request) Run(ctx context.Context) (*Result, error) {
	checksums := config.Checksums{}
	rec, err := loadfile.Read(r.Paths, r.Reading, checksums.ReadFile)
	if err == nil {
		err = r.fit(rec)
	}
	if err != nil {
		return nil, input.Bad(err)
	}
	result := &Result{Request: r, recording: rec, checksums: checksums}
	for i, phase := range rec.Phases {
		p := rec.Problem(i, r.GPUs, r.PEsPerGPU)
		if rec.PEs == 0 {
			p = phases.Block.PlaceOn(r.GPUs, r.PEsPerGPU, p.Objects)
		}
		assignment, err := r.Strategy.Balance(ctx, p, lb.Options{MaxMigrations: r.Limit})
		if err = cmp.Or(ctx.Err(), input.Bad(err)); err != nil {
			return nil, err
		}
		result.add(phase.Name, p, assignment)
	}
	return result, nil
}

// fit settles the machine, the limit and the phases, and refuses what would have no effect.
func (r *Request) fit(rec *loadfile.Recording) error {
	path := r.Paths[0]
	switch {
	case r.LimitText != "" && !r.Strategy.Limited():
		return fmt.Errorf("--max-migrations has no effect on %v; leave it out, or choose another --strategy", r.Strategy)
	case rec.Machine != nil && (r.GPUs > 0 || r.PEsPerGPU > 0):
		return fmt.Errorf("%s describes its own machine; leave out --gpus and --pes-per-gpu", path)
	case rec.PEs == 0 && r.GPUs == 0:
		return fmt.Errorf("%s has no column pe; add --gpus N to start its objects in blocks on so many GPUs", path)
	case float64(max(r.GPUs, 1))*float64(max(r.PEsPerGPU, 1)) > loadfile.MaxPEs:
		return fmt.Errorf("--gpus times --pes-per-gpu passes the limit of %d PEs; write fewer", loadfile.MaxPEs)
	}
	r.PEsPerGPU = max(r.PEsPerGPU, 1)
	r.GPUs, r.Limit = cmp.Or(r.GPUs, rec.GPUs(r.PEsPerGPU)), cmp.Or(r.Limit, rec.MaxMigrations)
	if err := rec.Fits(r.GPUs, r.PEsPerGPU); err != nil {
		return fmt.Errorf("in %s: %w", path, err)
	}
	if r.Phase != nil {
		i := slices.IndexFunc(rec.Phases, func(p loadfile.Phase) bool { return p.Name == *r.Phase })
		if i < 0 {
			return fmt.Errorf("%s has no phase %.60q; write one of its %d, which run from %.60q to %.60q",
				path, *r.Phase, len(rec.Phases), rec.Phases[0].Name, rec.Phases[len(rec.Phases)-1].Name)
		}
		rec.Phases = rec.Phases[i : i+1]
	}
	return nil
}
