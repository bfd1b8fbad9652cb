package catalog

import (
	"cmp"
	"context"
	"fmt"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/patterns"
	"simrun/patterns/sequence"
	"simrun/sim"
)

const (
	// MaxMessages is the most that one point may simulate.
	MaxMessages = 1e12
	// maxCPUDays bounds the estimate for a point that does much besides sending.
	maxCPUDays = 30
)

var kindKey = newKey("pattern.kind", config.Texts, `"allreduce"`, "What the ranks do.")

// A Reader gives the keys of one point.
type Reader struct {
	*config.Reader
	catalog *Catalog
	shapes  map[sequence.Groups][]groupClass
	// set is the one for which a random placement is drawn.
	set int
	// jobName is that of the job being read, and claims has the job of each node that is taken.
	jobName string
	claims  map[int]string
}

// Load reads a scenario file, or a built-in one by its name, under KEY=VALUE overrides.
// Its error lists every mistake that was found.
func (c *Catalog) Load(name string, overrides []string) (*experiment.Scenario, error) {
	d, err := c.Open(name, overrides)
	if err != nil {
		return nil, err
	}
	return c.read(d)
}

// Parse is Load for a scenario that is in memory. Paths in it are relative to the given one.
func (c *Catalog) Parse(path, text string, overrides []string) (*experiment.Scenario, error) {
	return c.read(c.OpenText(path, text, overrides))
}

func (c *Catalog) read(d *config.Document) (*experiment.Scenario, error) {
	s, points := &experiment.Scenario{Document: d}, map[*config.Place]*experiment.Point{}
	places := config.ReadPoints(d, config.Binding[*experiment.Point]{
		Point: func(r *config.Reader) *experiment.Point { return c.readPoint(r, 0) },
		Rest:  func(r *config.Reader) { s.Plot = readPlot(r) },
		Accept: func(r *config.Reader, p *experiment.Point, at *config.Place) bool {
			points[at], p.Blame = p, func(measure func(experiment.Cost) float64) string {
				culprit := at.Blame(measure(p.Cost())/2, func(r *config.Reader) float64 { return measure(c.readPoint(r, 0).Cost()) })
				return cmp.Or(culprit, kindKey.Name)
			}
			if p.Drawn {
				p.Redraw = func(set int) (drawn *experiment.Point, err error) {
					err = at.Reread(func(r *config.Reader) { drawn = c.readPoint(r, set) })
					drawn.Axes = at.Axes
					return drawn, err
				}
			}
			return r.Failed() || affordable(r, p)
		},
	})
	for _, at := range places {
		points[at].Axes, s.Points = at.Axes, append(s.Points, points[at])
	}
	if d.Err() == nil {
		refuseLonely(d.FirstCase(), s.Points)
	}
	if d.Err() == nil {
		c.checkPlot(s)
	}
	if err := d.Err(); err != nil {
		return nil, err
	}
	return s, nil
}

func (c *Catalog) readPoint(keys *config.Reader, set int) *experiment.Point {
	r, p := &Reader{Reader: keys, catalog: c, set: set}, &experiment.Point{Seed: int64(seedKey.Get(keys))}
	readCluster(r, p)
	p.Network = readNetwork(r)
	if len(r.JobNames()) > 0 {
		return readJobs(r, p)
	}
	readWorkload(r, p)
	readNoise(r, p, p)
	readTiming(r, p)
	return p
}

// readWorkload gives the point its size, its placement and its pattern.
func readWorkload(r *Reader, p *experiment.Point) {
	pattern := readPattern(r, p)
	if !pattern.sizes {
		readSize(r, p)
	}
	if pattern.Operation != nil {
		p.Workload = pattern.Operation(r, p, shapeOf(p))
	} else {
		p.Workload = pattern.Read(r, p)
	}
	p.Workload.Kind, p.Workload.Name = pattern.Name, cmp.Or(p.Workload.Name, pattern.Name)
	if p.File != "" {
		nameFile(p)
	}
	readSize(r, p) // a pattern that gives the ranks may have failed to
	if p.Topology.Adapts() && !p.Network.SharesLinks {
		routingKey.Refuse(r, `"adaptive" needs the load on each link, which only network.model = "flow" tracks; use that model, or another routing`)
	}
}

// shapeOf returns that of all the point's ranks.
func shapeOf(p *experiment.Point) patterns.Shape {
	return patterns.ShapeOf(p.Topology, patterns.Range(0, 1, p.Ranks))
}

// Stateless is the Workload.Start of a machine that keeps nothing of a run.
func Stateless(m patterns.Machine) func(context.Context, sim.Seed) (experiment.Instance, error) {
	return func(context.Context, sim.Seed) (experiment.Instance, error) {
		return experiment.Instance{Machine: m}, nil
	}
}

// affordable refuses a point that could never be waited for.
func affordable(r *config.Reader, p *experiment.Point) bool {
	const day = 24 * 60 * 60
	cost := p.Cost()
	what, measure := "", func(c experiment.Cost) float64 { return c.Seconds }
	switch {
	case cost.Messages > MaxMessages:
		what = fmt.Sprintf("%.2g messages, past the limit of %.0g", cost.Messages, MaxMessages)
		measure = func(c experiment.Cost) float64 { return c.Messages }
	case cost.Seconds > maxCPUDays*day:
		what = fmt.Sprintf("%.3g days of CPU time, past the limit of %d", cost.Seconds/day, maxCPUDays)
	default:
		return true
	}
	r.Refuse(p.Blame(measure), fmt.Sprintf("%s on %d ranks takes about %s in one point; this key is the main cause, so change it", p.Workload.Name, p.Ranks, what))
	return false
}
