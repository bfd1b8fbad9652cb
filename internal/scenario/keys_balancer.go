package scenario

import (
	"fmt"
	"strconv"
	"strings"

	"simrun/internal/input"
	"simrun/internal/table"
	"simrun/lb"
	"simrun/patterns"
	"simrun/patterns/phases"
	"simrun/sim"
)

const (
	whenObjects   = `to patterns with objects: "phases", "reduction", and "qr" with a batch`
	whenBalancing = `to patterns with objects, with a balancer.strategy other than "none"`

	maxPhases = 1_000_000
	maxPEs    = 1 << 24
	// maxObjectPhases bounds the objects and PEs times the phases of one sample.
	maxObjectPhases = 1e11
)

var (
	phaseCountKey = newKey("pattern.phases", integers(1, maxPhases), "(those of `objects.file` if it has several, else the kind's own)",
		"How many phases to run. A file with fewer starts over.").only(whenObjects)
	placementKey = newKey("objects.placement", texts, "(`\"recorded\"` where the file has PEs, else `\"block\"`)",
		"Where objects start: `block` gives each PE a run of them, `cyclic` deals them to the GPUs in turn, and `recorded` follows the file, whose GPUs are then the ranks.").
		only(whenObjects)

	strategyKey = newKey("balancer.strategy", enum(lb.Strategies...), `"descent"`, "How objects are placed between phases.").only(whenObjects)
	periodKey   = newKey("balancer.period", integers(1, maxPhases).or("auto", 0), `"auto"`,
		"Phases between balancing steps. `auto` balances when the time lost to imbalance has grown to the cost of a step.").only(whenBalancing)
	maxMigrationsKey = newKey("balancer.max_migrations", migrationLimits(), "(the `percent_moves` of a JSON file, else no limit)",
		"The most objects that one step moves: a count, or a share of those that can. `greedy-refine` passes it if none of its candidates keeps to it.").
		only(`with the strategies "descent", "refine" and "greedy-refine"`)
	balancerOverlapKey = newKey("balancer.overlap", flags, "false",
		"Whether the next phase begins while objects are on their way. Otherwise all ranks wait for them.").only(whenBalancing)
	decisionTimeKey  = newKey("balancer.decision_time", times, `"0s"`, "What each decision costs rank 0, whatever the number of objects.").only(whenBalancing)
	timePerObjectKey = newKey("balancer.time_per_object", times, "(0 on `ideal`, else 500 ns)", "What a decision costs for each object.").only(whenBalancing)
)

type migrationLimit struct {
	limit lb.Limit
	cell  table.Cell
}

func migrationLimits() valueType[migrationLimit] {
	return valueType[migrationLimit]{
		name: "whole number or share", parse: scalar(parseMigrationLimit),
		cell: func(l migrationLimit) table.Cell { return l.cell },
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
func readPlacement(r *reader) phases.Placement {
	return placementNamed(pick(r, placementKey, placementNames...))
}

func placementNamed(name string) phases.Placement {
	if name == phases.Cyclic.String() {
		return phases.Cyclic
	}
	return phases.Block
}

// readPhaseLoop reads pattern.phases and [balancer] for a point that has its
// size. The caller adds the problem, in Workload.Start, and calls startPhaseLoop.
func readPhaseLoop(r *reader, p *Point, usualPhases int) phases.Config {
	c := phases.Config{Topology: p.Topology, Phases: phaseCountKey.getOr(r, usualPhases)}
	b := &c.Balancer
	if b.Strategy = strategyKey.get(r); b.Strategy == lb.None {
		return c
	}
	b.Period = periodKey.get(r)
	if b.Strategy.Limited() {
		b.MaxMigrations = maxMigrationsKey.get(r).limit
	}
	perObject := 500 * sim.Nanosecond
	if p.Machine == "ideal" {
		perObject = 0
	}
	b.Overlap, b.Time, b.TimePerObject = balancerOverlapKey.get(r), decisionTimeKey.get(r), timePerObjectKey.getOr(r, perObject)
	return c
}

// addPhaseLoopCost adds to w what the loop itself costs to simulate with so many
// objects, and refuses too much.
func addPhaseLoopCost(r *reader, p *Point, c phases.Config, objects int, w *Workload) {
	n, ranks, count := float64(objects), float64(p.Ranks), float64(c.Phases)
	pes := ranks * float64(p.Cluster.PEsPerGPU)
	switch {
	case pes > maxPEs:
		r.refuse(sizeKeyName(r), fmt.Sprintf("%.0f PEs pass the limit of %d; use fewer nodes, or lower cluster.pes_per_gpu", pes, maxPEs))
	case (n+pes)*count > maxObjectPhases:
		phaseCountKey.refuse(r, fmt.Sprintf("%d phases of %d objects on %.0f PEs pass the limit of %.0g for phases times objects and PEs; use fewer",
			c.Phases, objects, pes, maxObjectPhases))
	}
	var steps, forEachObject float64
	if b := c.Balancer; b.Strategy != lb.None {
		const likelyPeriod = 5
		if steps, forEachObject = count/likelyPeriod, 600e-9; b.Period > 0 {
			steps = count / float64(b.Period)
		}
		if b.Strategy == lb.GreedyRefine {
			forEachObject += 60e-9 * float64(lb.Candidates(int(pes)))
		}
		w.Bytes += 150 * (n + pes)
	}
	moves := min(n/2, ranks*ranks) // each has a message of its own at most
	w.Messages += 2*(ranks-1)*(count+2*steps) + steps*moves
	w.InFlight += 2*ranks + min(steps, 1)*moves
	w.Seconds += count*(25e-9*(n+pes)+300e-9*ranks) + steps*forEachObject*(n+pes)
	w.Bytes += 60*(n+pes) + 500*count
}

// startPhaseLoop starts a sample, whose report has the columns and tables of a
// pattern with objects.
func startPhaseLoop(c phases.Config) (Instance, error) {
	run, err := phases.New(c)
	if err != nil {
		return Instance{}, input.Bad(err)
	}
	return Instance{Machine: run, stopOn: run.StopOn, Report: func(_ patterns.Result, s *Sample) { reportPhases(run.Record(), s) }}, nil
}

func reportPhases(record phases.Record, s *Sample) {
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
	s.Details = map[string]*table.Table{"phases": rows, "loads": LoadsTable(record.Before, record.After)}
}

// LoadsTable returns the table of each GPU's load before and after balancing.
func LoadsTable(before, after []float64) *table.Table {
	t := &table.Table{Columns: []string{"gpu", "before_s", "after_s"}}
	for gpu := range before {
		t.Rows = append(t.Rows, []table.Cell{table.Count(gpu), table.Seconds.Of(before[gpu]), table.Seconds.Of(after[gpu])})
	}
	return t
}
