package catalog

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/loadfile"
	"simrun/internal/report/figure"
	"simrun/internal/table"
	"simrun/lb"
	"simrun/patterns"
	"simrun/patterns/phases"
	"simrun/sim"
)

const (
	whenObjects   = `to patterns with objects: "phases", "reduction", and "qr" with a batch`
	whenBalancing = `to patterns with objects, with a balancer.strategy other than "none"`

	maxPhases = loadfile.MaxPhases
	maxPEs    = 1 << 24
	// maxObjectPhases bounds the objects and PEs times the phases of one sample.
	maxObjectPhases = 1e11
)

var (
	phaseCountKey = newKey("pattern.phases", config.Integers(1, maxPhases), "(those of `objects.file` if it has several, else the kind's own)",
		"How many phases to run. A file with fewer starts over.").Only(whenObjects)
	placementKey = newKey("objects.placement", config.Texts, "(`\"recorded\"` where the file has PEs, else `\"block\"`)",
		"Where objects start: `block` gives each PE a run of them, `cyclic` deals them to the GPUs in turn, and `recorded` follows the file, whose GPUs are then the ranks.").
		Only(whenObjects)

	strategyKey = newKey("balancer.strategy", config.Texts, `"descent"`, "How objects are placed between phases.").Only(whenObjects)
	periodKey   = newKey("balancer.period", config.Integers(1, maxPhases).Or("auto", 0), `"auto"`,
		"Phases between balancing steps. `auto` balances when the time lost to imbalance has grown to the cost of a step.").Only(whenBalancing)
	maxMigrationsKey = newKey("balancer.max_migrations", migrationLimits(), "(the `percent_moves` of a JSON file, else no limit)",
		"The most objects that one step moves: a count, or a share of those that can. `greedy-refine` passes it if none of its candidates keeps to it.").
		Only(`with a strategy that heeds it, as "descent", "refine" and "greedy-refine" do`)
	balancerOverlapKey = newKey("balancer.overlap", config.Flags, "false",
		"Whether the next phase begins while objects are on their way. Otherwise all ranks wait for them.").Only(whenBalancing)
	decisionTimeKey  = newKey("balancer.decision_time", config.Times, `"0s"`, "What each decision costs the rank that makes it, whatever the number of objects.").Only(whenBalancing)
	timePerObjectKey = newKey("balancer.time_per_object", config.Times, "(0 on `ideal`, else 500 ns)", "What a decision costs for each object.").Only(whenBalancing)
	balancerModeKey  = newKey("balancer.mode", config.Names("central", "hierarchical"), `"central"`,
		"Who decides: rank 0 for all objects, or first a rank in each group of nodes, and then rank 0 for the objects that those have too much.").
		Only(whenBalancing + ` or "eplb"`)
	groupNodesKey = newKey("balancer.group_nodes", config.Integers(1, patterns.MaxRanks), "1", "How many consecutive nodes make a group: 1, or those of a rack.").
			Only(`with mode = "hierarchical"`)
)

type migrationLimit struct {
	limit lb.Limit
	cell  table.Cell
}

func migrationLimits() config.Type[migrationLimit] {
	return config.Type[migrationLimit]{
		Name: "whole number or share", Parse: config.Scalar(parseMigrationLimit),
		Cell: func(l migrationLimit) table.Cell { return l.cell },
	}
}

func parseMigrationLimit(text string) (migrationLimit, error) {
	if strings.Contains(text, "%") {
		if share, err := sim.ParseShare(text); err == nil && share <= 1 {
			return migrationLimit{lb.Share(share), table.Label(table.Share.Of(share).String())}, nil
		}
	} else if n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31); err == nil {
		return migrationLimit{lb.Count(int(n)), table.Count(int(n))}, nil
	}
	return migrationLimit{}, fmt.Errorf(`%.60q is not allowed; write a count such as 100, or a share such as "20%%"`, text)
}

// ParseMigrationLimit reads a value of balancer.max_migrations.
func ParseMigrationLimit(text string) (lb.Limit, error) {
	l, err := parseMigrationLimit(text)
	return l.limit, err
}

var placementNames = []string{phases.Block.String(), phases.Cyclic.String()}

// readPlacement reads objects.placement where nothing is recorded.
func readPlacement(r *Reader) phases.Placement {
	return placementNamed(config.Pick(r, placementKey, placementNames...))
}

func placementNamed(name string) phases.Placement {
	if name == phases.Cyclic.String() {
		return phases.Cyclic
	}
	return phases.Block
}

// readPhaseLoop reads pattern.phases and [balancer] for a point that has its
// size. The caller adds the problem, in Workload.Start, and calls startPhaseLoop.
func readPhaseLoop(r *Reader, p *experiment.Point, usualPhases int) phases.Config {
	c := phases.Config{Topology: p.Topology, Phases: phaseCountKey.GetOr(r, usualPhases)}
	b := &c.Balancer
	b.Strategy = r.catalog.Strategy(strategyKey.Get(r))
	if b.Strategy == lb.None {
		return c
	}
	b.Period = periodKey.Get(r)
	if b.Strategy.Limited() {
		b.MaxMigrations = maxMigrationsKey.Get(r).limit
	}
	if b.Strategy != lb.EPLB && balancerModeKey.Get(r) == "hierarchical" {
		b.GroupNodes = groupNodesKey.Get(r)
	}
	perObject := 500 * sim.Nanosecond
	if p.Machine == "ideal" {
		perObject = 0
	}
	b.Overlap, b.Time, b.TimePerObject = balancerOverlapKey.Get(r), decisionTimeKey.Get(r), timePerObjectKey.GetOr(r, perObject)
	return c
}

// addPhaseLoopCost adds to w what the loop itself costs to simulate with a given number of
// objects, and refuses too much.
func addPhaseLoopCost(r *Reader, p *experiment.Point, c phases.Config, objects int, w *experiment.Workload) {
	n, ranks, count := float64(objects), float64(p.Ranks), float64(c.Phases)
	pes := ranks * float64(p.Cluster.PEsPerGPU)
	switch {
	case pes > maxPEs:
		sizeKeyOf(r).Refuse(r, fmt.Sprintf("%.0f PEs pass the limit of %d; use fewer nodes, or lower cluster.pes_per_gpu", pes, maxPEs))
	case (n+pes)*count > maxObjectPhases:
		phaseCountKey.Refuse(r, fmt.Sprintf("%d phases of %d objects on %.0f PEs pass the limit of %.0g for phases times objects and PEs; use fewer",
			c.Phases, objects, pes, maxObjectPhases))
	}
	var steps, forEachObject float64
	if b := c.Balancer; b.Strategy != lb.None {
		const likelyPeriod = 5
		steps, forEachObject = count/likelyPeriod, 600e-9
		if b.Period > 0 {
			steps = count / float64(b.Period)
		}
		if b.Strategy == lb.GreedyRefine {
			forEachObject += 60e-9 * float64(lb.Candidates(int(pes)))
		}
		w.Bytes += 150 * (n + pes)
	}
	w.Kernels, w.Details = true, []string{figure.Phases, figure.Loads}
	w.Columns = append(w.Columns, "imbalance", "balance_s", "migrations", "bytes_migrated")
	moves := min(n/2, ranks*ranks) // each has a message of its own at most
	w.Messages += 2*(ranks-1)*(count+2*steps) + steps*moves
	w.InFlight += 2*ranks + min(steps, 1)*moves
	w.Seconds += count*(25e-9*(n+pes)+300e-9*ranks) + steps*forEachObject*(n+pes)
	w.Bytes += 60*(n+pes) + 500*count
}

// startPhaseLoop starts a sample, whose report has the columns and tables of a
// pattern with objects.
func startPhaseLoop(ctx context.Context, c phases.Config) (experiment.Instance, error) {
	run, err := phases.New(c)
	if err != nil {
		return experiment.Instance{}, input.Bad(err)
	}
	run.StopOn(ctx)
	return experiment.Instance{Machine: run, Report: func(_ patterns.Result, s *experiment.Sample) { reportPhases(run.Record(), s) }}, nil
}

func reportPhases(record phases.Record, s *experiment.Sample) {
	rows := &table.Table{Columns: []string{"phase", "time_s", "balance_s", "imbalance", "migrations", "bytes_migrated"}}
	var imbalance, bytes float64
	var balance sim.Time
	var migrations int
	for i, p := range record.Phases {
		rows.Rows = append(rows.Rows, []table.Cell{
			table.Count(i), table.Seconds.Of(p.Time.Seconds()), table.Seconds.Of(p.Balance.Seconds()),
			table.Number.Of(p.Imbalance), table.Count(p.Migrations), table.Bytes.Of(float64(p.Bytes)),
		})
		imbalance, balance, migrations, bytes = imbalance+p.Imbalance, balance+p.Balance, migrations+p.Migrations, bytes+float64(p.Bytes)
	}
	s.Metrics = append(s.Metrics,
		table.Field{Name: "imbalance", Cell: table.Number.Of(imbalance / float64(len(record.Phases)))},
		table.Field{Name: "balance_s", Cell: table.Seconds.Of(balance.Seconds())},
		table.Field{Name: "migrations", Cell: table.Count(migrations)},
		table.Field{Name: "bytes_migrated", Cell: table.Bytes.Of(bytes)})
	loads := LoadsTable(record.Before, record.After)
	loads.Columns = append(loads.Columns, figure.Unbalanced)
	for gpu, load := range record.Unbalanced {
		loads.Rows[gpu] = append(loads.Rows[gpu], table.Seconds.Of(load))
	}
	s.Details = map[string]*table.Table{figure.Phases: rows, figure.Loads: loads}
}

// LoadsTable returns the table of each GPU's load before and after balancing.
func LoadsTable(before, after []float64) *table.Table {
	t := &table.Table{Columns: []string{"gpu", "before_s", "after_s"}}
	for gpu := range before {
		t.Rows = append(t.Rows, []table.Cell{table.Count(gpu), table.Seconds.Of(before[gpu]), table.Seconds.Of(after[gpu])})
	}
	return t
}
