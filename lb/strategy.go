package lb

import "context"

// A Strategy is a way to balance.
type Strategy uint8

const (
	// Descent improves the present placement on both sides at once, by moves and
	// swaps. It alone heeds GPU memory, nearness and Options.Payback.
	Descent Strategy = iota
	// None leaves every object where it is.
	None
	// Greedy places all objects afresh, the largest first, each on the lightest PE
	// of the lightest GPU. It has no limit on migrations.
	Greedy
	// Refine unloads whatever is more than 5% above the lower bound.
	Refine
	// GreedyRefine is Charm++'s two-level balancer with its search over
	// parameters. It passes the limit on migrations if no candidate keeps to it.
	GreedyRefine
)

// Strategies lists them all, the default first.
var Strategies = []Strategy{Descent, None, Greedy, Refine, GreedyRefine}

func (s Strategy) String() string {
	return [...]string{"descent", "none", "greedy", "refine", "greedy-refine"}[s]
}

// Limited reports whether the strategy heeds Options.MaxMigrations.
func (s Strategy) Limited() bool { return s != None && s != Greedy }

// Options narrow what a strategy may do. The zero value leaves it free.
type Options struct {
	// MaxMigrations never keeps an object on an unavailable PE.
	MaxMigrations Limit
	Payback       Payback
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
// Phases, they are free.
type Payback struct {
	// Phases counts the times that the loads will be worked through.
	Phases int
	// Near and Far are what a byte costs, in the unit of load, inside a node and
	// between nodes. All GPUs send and receive at the same time.
	Near, Far float64
}

// Balance returns the new PE of each object, and leaves p as it is. The result
// depends on its arguments alone.
func (s Strategy) Balance(ctx context.Context, p *Problem, o Options) ([]int32, error) {
	if err := p.Check(); err != nil {
		return nil, err
	}
	switch allowed := o.MaxMigrations.Allowed(p); s {
	case Descent:
		return descend(ctx, p, allowed, o.Payback)
	case Greedy:
		return greedyRefine(ctx, p, 1, allowed)
	case Refine:
		return refine(p, allowed)
	case GreedyRefine:
		return greedyRefine(ctx, p, Candidates(len(p.PEs)), allowed)
	}
	return p.Assignment(), nil
}
