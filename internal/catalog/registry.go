// Package catalog says what a scenario's keys mean. Each file declares the keys of one
// table or one kind of pattern, beside the function that turns them into a value of a
// public package.
package catalog

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/lb"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/patterns/nccl"
	"simrun/topology"
)

// A Registry holds what a scenario can name.
type Registry struct {
	// Algorithms are those of the collectives. The first of each kind is its default
	// where NCCL is not.
	Algorithms []*collective.Algorithm
	Balancers  []lb.Strategy
	Patterns   []Pattern
	Fabrics    []Fabric
}

// A Pattern is a value of pattern.kind. It has either Read or Operation.
type Pattern struct {
	Name string
	// Keys are those of its own that it may read.
	Keys []*config.KeyInfo
	// Read gives the work of all ranks.
	Read func(r *Reader, p *experiment.Point) experiment.Workload
	// Operation gives work that runs on any group of a shape, and so can be a step of a
	// sequence too.
	Operation func(r *Reader, p *experiment.Point, s patterns.Shape) experiment.Workload
	// sizes is set if Read gives the point its ranks.
	sizes bool
}

// A Fabric is a value of cluster.fabric.kind.
type Fabric struct {
	Name string
	// Keys are those of its own that it may read.
	Keys []*config.KeyInfo
	// Read may look at the point's Cluster, which has all but its fabric.
	Read func(r *Reader, p *experiment.Point) topology.Fabric
}

// Builtin returns all that simrun has, for a program to add to.
func Builtin() Registry {
	r := Registry{Balancers: slices.Clone(lb.Strategies), Fabrics: builtinFabrics(), Patterns: []Pattern{
		{Name: "pingpong", Operation: readPingPong}, {Name: "exchange", Operation: readExchange}, {Name: "halo", Operation: readHalo},
		{Name: "sequence", Read: readSequence}, {Name: "goal", Read: readGoal, sizes: true}, {Name: "phases", Read: readPhases, sizes: true},
		{Name: "reduction", Read: readReduction}, {Name: "qr", Read: readQR}, {Name: "pscr", Read: readPSCR},
		{Name: "training", Read: readTraining},
		{Name: "trace", Read: readTrace, sizes: true},
	}}
	for _, kind := range collective.Kinds() {
		r.Algorithms = append(r.Algorithms, collective.Algorithms(kind)...)
		r.Patterns = append(r.Patterns, Pattern{Name: kind.String(), Operation: func(r *Reader, p *experiment.Point, s patterns.Shape) experiment.Workload {
			return readCollective(r, p, kind, s)
		}})
	}
	for _, o := range []nccl.Operation{nccl.SendRecv, nccl.Gather, nccl.Scatter} {
		r.Patterns = append(r.Patterns, Pattern{Name: o.String(), Operation: func(r *Reader, p *experiment.Point, s patterns.Shape) experiment.Workload {
			config.Pick(r, algorithmKey, ncclName)
			return operationOf(o, readPayload(r, 8), readNCCL(r, p, o), s)
		}})
	}
	return r
}

// builtinKeys lists the keys that this package declares.
var builtinKeys []*config.KeyInfo

func builtIn[T any](k *config.Key[T]) *config.Key[T] {
	builtinKeys = append(builtinKeys, k.KeyInfo)
	return k
}

func newKey[T any](name string, t config.Type[T], fallback, doc string) *config.Key[T] {
	return builtIn(config.NewKey(name, t, fallback, doc))
}

// A Catalog reads the scenarios of one registry.
type Catalog struct {
	*config.Language
	Registry
	patterns map[string]Pattern
	fabrics  map[string]Fabric
	// operations names the patterns that can be steps, and algorithms those of each kind.
	operations []string
	algorithms map[collective.Kind][]string
}

// Default is the catalog of the built-in registry.
var Default = sync.OnceValue(func() *Catalog {
	c, err := New(Builtin())
	if err != nil {
		panic(err)
	}
	return c
})

// New fails if two things of one sort have the same name, or if a default is missing.
func New(r Registry) (*Catalog, error) {
	c := &Catalog{Registry: r, patterns: map[string]Pattern{}, fabrics: map[string]Fabric{}, algorithms: map[collective.Kind][]string{}}
	keys, algorithms := slices.Clone(builtinKeys), []string{ncclName, mscclName}
	var kinds, fabrics []string
	var errs []error
	for _, p := range r.Patterns {
		c.patterns[p.Name], kinds, keys = p, append(kinds, p.Name), append(keys, p.Keys...)
		if p.Operation != nil {
			c.operations = append(c.operations, p.Name)
		} else if p.Read == nil {
			errs = append(errs, fmt.Errorf("the pattern %q has neither Read nor Operation", p.Name))
		}
	}
	for _, f := range r.Fabrics {
		c.fabrics[f.Name], fabrics, keys = f, append(fabrics, f.Name), append(keys, f.Keys...)
	}
	for _, a := range r.Algorithms {
		c.algorithms[a.Kind], algorithms = append(c.algorithms[a.Kind], a.Name), append(algorithms, a.Name)
	}
	for _, kind := range collective.Kinds() {
		errs = append(errs, checkNames(kind.String()+" algorithm", append([]string{ncclName, mscclName}, c.algorithms[kind]...), collective.Algorithms(kind)[0].Name))
		if kind != collective.Barrier {
			c.algorithms[kind] = append(c.algorithms[kind], ncclName, mscclName)
		}
	}
	slices.Sort(kinds)
	slices.Sort(fabrics)
	slices.Sort(c.operations)
	language, err := config.NewLanguage(append(keys, config.Among(kindKey, kinds...), config.Among(fabricKey, fabrics...), config.Among(strategyKey, c.Strategies()...), config.Offering(algorithmKey, algorithms...))...)
	if err := errors.Join(append(errs, err, checkNames("pattern", kinds, "allreduce"), checkNames("fabric", fabrics, "switch"), checkNames("balancer", c.Strategies(), "descent"))...); err != nil {
		return nil, fmt.Errorf("in the registry: %w", err)
	}
	c.Language = language
	c.Migrations = []config.Migration{{Trigger: ncclFittedKey.KeyInfo, Add: migrateFit}}
	return c, nil
}

// checkNames compares names as a scenario does, whatever their case and their hyphens.
func checkNames(sort string, names []string, usual string) error {
	for i, name := range names {
		if slices.ContainsFunc(names[:i], func(earlier string) bool { return input.Fold(earlier) == input.Fold(name) }) {
			return fmt.Errorf("the name %q is taken by another %s", name, sort)
		}
	}
	if !slices.Contains(names, usual) {
		return fmt.Errorf("the default %s, %q, is missing; add to what Builtin returns", sort, usual)
	}
	return nil
}

// Strategies names the balancers.
func (c *Catalog) Strategies() (names []string) {
	for _, s := range c.Balancers {
		names = append(names, s.String())
	}
	return names
}

// Strategy returns the balancer of one of those names.
func (c *Catalog) Strategy(name string) lb.Strategy {
	return c.Balancers[slices.IndexFunc(c.Balancers, func(s lb.Strategy) bool { return s.String() == name })]
}
