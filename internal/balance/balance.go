// Package balance applies strategies to recorded loads, with no simulation.
package balance

import (
	"cmp"
	"context"
	"errors"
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
	Paths      []string
	Reading    loadfile.Options
	Strategies []lb.Strategy
	// LimitText is the Limit as it was written. Without it, the file's limit holds.
	Limit     lb.Limit
	LimitText string
	// Phase, if set, names the only one to balance.
	Phase *string
	// GPUs and PEsPerGPU are the machine of a file that describes none, or 0 if not given.
	GPUs, PEsPerGPU int
	// Nodes, if not 0, divides the GPUs evenly. Slots and Groups are those of lb.Options.
	Nodes, Slots, Groups int
}

// Name is that of the run.
func (r Request) Name() string {
	stem, _, _ := strings.Cut(filepath.Base(r.Paths[0]), ".")
	return strings.TrimSuffix("balance-"+strings.Trim(stem, `/\`), "-")
}

// Run balances each phase from where its objects were recorded. No file records replicas,
// so with slots each phase goes on from the one before.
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
	for _, strategy := range r.Strategies {
		var last outcome
		for i, phase := range rec.Phases {
			p := r.problem(rec, i)
			if r.Slots > 0 && strategy.Replicates() && i > 0 {
				p.Adopt(last.placement)
			}
			placement, err := strategy.Place(ctx, p, lb.Options{MaxMigrations: r.Limit, Slots: r.Slots, Groups: r.Groups})
			if err = cmp.Or(ctx.Err(), input.Bad(err)); err != nil {
				return nil, err
			}
			last = result.add(strategy, phase.Name, p, placement)
		}
		result.last = append(result.last, last)
	}
	return result, nil
}

func (r Request) problem(rec *loadfile.Recording, phase int) *lb.Problem {
	p := rec.Problem(phase, r.GPUs, r.PEsPerGPU)
	if rec.PEs == 0 {
		p = phases.Block.PlaceOn(r.GPUs, r.PEsPerGPU, p.Objects)
	}
	for i := 0; i < len(p.GPUs) && r.Nodes > 0; i++ {
		p.GPUs[i].Node = int32(i * r.Nodes / len(p.GPUs))
	}
	return p
}

// names lists the strategies.
func (r Request) names() (names []string) {
	for _, s := range r.Strategies {
		names = append(names, s.String())
	}
	return names
}

// fit settles the machine, the limit and the phases, and refuses what would have no effect.
func (r *Request) fit(rec *loadfile.Recording) error {
	path := r.Paths[0]
	switch {
	case r.LimitText != "" && !slices.ContainsFunc(r.Strategies, lb.Strategy.Limited):
		return fmt.Errorf("--max-migrations has no effect on %s; leave it out, or choose another --strategy", strings.Join(r.names(), " or "))
	case r.Slots > 0 && !slices.ContainsFunc(r.Strategies, lb.Strategy.Replicates):
		return errors.New("--slots has an effect only on descent and eplb; leave it out, or add one of those to --strategy")
	case r.Slots > 0 && r.LimitText != "":
		return errors.New("replicas are placed with no limit on migrations; leave out --max-migrations or --slots")
	case r.Groups > 0 && !slices.Contains(r.Strategies, lb.EPLB):
		return errors.New("--groups has an effect only on eplb; leave it out, or add eplb to --strategy")
	case rec.Machine != nil && (r.GPUs > 0 || r.PEsPerGPU > 0):
		return fmt.Errorf("%s describes its own machine; leave out --gpus and --pes-per-gpu", path)
	case rec.PEs == 0 && r.GPUs == 0:
		return fmt.Errorf("%s has no column pe; add --gpus N to start its objects in blocks on N GPUs", path)
	case float64(max(r.GPUs, 1))*float64(max(r.PEsPerGPU, 1)) > loadfile.MaxPEs:
		return fmt.Errorf("--gpus times --pes-per-gpu passes the limit of %d PEs; write fewer", loadfile.MaxPEs)
	}
	r.PEsPerGPU = max(r.PEsPerGPU, 1)
	r.GPUs, r.Limit = cmp.Or(r.GPUs, rec.GPUs(r.PEsPerGPU)), cmp.Or(r.Limit, rec.MaxMigrations)
	if err := rec.Fits(r.GPUs, r.PEsPerGPU); err != nil {
		return fmt.Errorf("in %s: %w", path, err)
	}
	if r.Nodes > 0 && r.GPUs%r.Nodes != 0 {
		return fmt.Errorf("%d GPUs do not make %d equal nodes; give --nodes a number that divides them", r.GPUs, r.Nodes)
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
