package lb

import (
	"cmp"
	"context"
	"fmt"
)

// A Strategy is a way to balance. The zero value is Descent.
type Strategy struct{ method *method }

// A Method returns the new PE of each object, and leaves the problem as it is. The result
// must depend on its arguments alone.
type Method func(ctx context.Context, p *Problem, o Options) ([]int32, error)

type method struct {
	name    string
	limited bool
	balance Method
	// replicate, if set, fills Options.Slots. A strategy with no other method always does.
	replicate func(ctx context.Context, p *Problem, o Options) (Placement, error)
}

// Define returns a strategy. If it is limited, it heeds Options.MaxMigrations.
func Define(name string, limited bool, m Method) Strategy {
	return Strategy{&method{name, limited, m, nil}}
}

var descentMethod = &method{"descent", true, func(ctx context.Context, p *Problem, o Options) ([]int32, error) {
	return descend(ctx, p, o.MaxMigrations.Allowed(p), o.Payback)
}, replicate}

var (
	// Descent improves the present placement on both sides at once, by moves and
	// swaps. It alone heeds GPU memory, nearness, traffic and Options.Payback.
	Descent Strategy
	// None leaves every object where it is.
	None = Define("none", false, func(_ context.Context, p *Problem, _ Options) ([]int32, error) { return p.Assignment(), nil })
	// Greedy places all objects afresh, the largest first, each on the lightest PE
	// of the lightest GPU.
	Greedy = Define("greedy", false, func(ctx context.Context, p *Problem, o Options) ([]int32, error) {
		return greedyRefine(ctx, p, 1, o.MaxMigrations.Allowed(p))
	})
	// Refine unloads whatever is more than 5% above the lower bound.
	Refine = Define("refine", true, func(_ context.Context, p *Problem, o Options) ([]int32, error) {
		return refine(p, o.MaxMigrations.Allowed(p))
	})
	// GreedyRefine is Charm++'s two-level balancer with its search over
	// parameters. It passes the limit on migrations if no candidate keeps to it.
	GreedyRefine = Define("greedy-refine", true, func(ctx context.Context, p *Problem, o Options) ([]int32, error) {
		return greedyRefine(ctx, p, Candidates(len(p.PEs)), o.MaxMigrations.Allowed(p))
	})
	// EPLB is DeepSeek's balancer of experts. It fills Options.Slots afresh, by default the
	// fewest that hold the objects.
	EPLB = Strategy{&method{name: "eplb", replicate: eplb}}
)

// Strategies lists the built-in ones, the default first.
var Strategies = []Strategy{Descent, None, Greedy, Refine, GreedyRefine, EPLB}

func (s Strategy) String() string { return cmp.Or(s.method, descentMethod).name }

// Limited reports whether the strategy heeds Options.MaxMigrations.
func (s Strategy) Limited() bool { return cmp.Or(s.method, descentMethod).limited }

// Replicates reports whether the strategy heeds Options.Slots.
func (s Strategy) Replicates() bool { return cmp.Or(s.method, descentMethod).replicate != nil }

// Options narrow what a strategy may do. The zero value leaves it free.
type Options struct {
	// MaxMigrations never keeps an object on an unavailable PE.
	MaxMigrations Limit
	Payback       Payback
	// Slots, if not 0, is how many copies of objects each GPU holds. It takes the place of
	// MaxMigrations and of the GPUs' memory.
	Slots int
	// Groups divides the objects into equal runs. EPLB keeps each run inside a node, if the
	// nodes can have equally many.
	Groups int
}

// A Limit bounds the number of migrations. The zero value is no limit.
type Limit struct {
	set   bool
	count int
	share float32
}

// Count returns the limit of n migrations.
func Count(n int) Limit { return Limit{set: true, count: n} }

// Share returns the limit of a share, from 0 to 1, of the objects that are not pinned.
func Share(share float64) Limit { return Limit{set: true, share: float32(share)} }

// Allowed returns how many objects of p may migrate.
func (l Limit) Allowed(p *Problem) int {
	movable := 0
	for i := range p.Objects {
		if !p.Objects[i].Pinned {
			movable++
		}
	}
	if !l.set {
		return movable
	}
	return l.count + int(float32(movable)*l.share) // single precision, as in Charm++
}

// Payback says what moves cost and how long they have to repay it. With no
// Phases, they are free, and so is traffic.
type Payback struct {
	// Phases counts the times that the loads will be worked through.
	Phases int
	// Near and Far are what a byte costs, in the unit of load, inside a node and
	// between nodes. All GPUs send and receive at the same time.
	Near, Far float64
}

// Place is Balance for a strategy that may make replicas.
func (s Strategy) Place(ctx context.Context, p *Problem, o Options) (Placement, error) {
	m := cmp.Or(s.method, descentMethod)
	if m.replicate == nil || m.balance != nil && o.Slots == 0 {
		assignment, err := s.Balance(ctx, p, o)
		return Placement{PE: assignment}, err
	}
	if err := p.Check(); err != nil {
		return Placement{}, err
	}
	return m.replicate(ctx, p, o)
}

// Balance returns the new PE of each object, and leaves p as it is. It fails if the
// strategy loses an object, moves a pinned one, or moves one to an unavailable PE.
func (s Strategy) Balance(ctx context.Context, p *Problem, o Options) ([]int32, error) {
	m := cmp.Or(s.method, descentMethod)
	if m.balance == nil { // only the first copies can be told
		l, err := s.Place(ctx, p, o)
		return l.PE, err
	}
	if err := p.Check(); err != nil {
		return nil, err
	}
	assignment, err := m.balance(ctx, p, o)
	if err != nil {
		return nil, err
	}
	if len(assignment) != len(p.Objects) {
		return nil, fmt.Errorf("the strategy %v placed %d of %d objects", s, len(assignment), len(p.Objects))
	}
	for i, pe := range assignment {
		if o := &p.Objects[i]; pe != o.PE && (o.Pinned || pe < 0 || int(pe) >= len(p.PEs) || p.PEs[pe].Unavailable) {
			return nil, fmt.Errorf("the strategy %v moved object %d to PE %d, though the object is pinned or the PE is not available", s, i, pe)
		}
	}
	return assignment, nil
}
