package topology

import (
	"fmt"
	"math"
	"slices"

	"simrun/sim"
)

// A Grid is a mesh or a torus with one router for each node, numbered along the
// first dimension first. A route goes along each dimension in turn, the shorter
// way round, and downwards on a tie.
type Grid struct {
	// Dims counts the routers along each dimension. Those that are 0 grow with the
	// machine, as evenly as they can. Nil is three that grow.
	Dims []int
	// Wrap makes it a torus.
	Wrap bool
	// Cables run side by side in each link between routers. Zero is 1.
	Cables int
}

// Lay implements Fabric.
func (g Grid) Lay(s Site) (Wiring, error) {
	t, link := s.topology, s.Link
	return t.layGrid(g, gridSite{"router", 1, t.nics(), t.Cluster.NIC.PerNode}, link.scaled(float64(max(g.Cables, 1))))
}

// shape returns dimensions that hold a given number of routers.
func (g Grid) shape(routers int) ([]int, error) {
	dims := slices.Clone(g.Dims)
	if len(dims) == 0 {
		dims = make([]int, 3)
	}
	fixed, growing := 1, 0
	for _, n := range dims {
		if n > 0 {
			fixed = product(fixed, n)
		} else {
			growing++
		}
	}
	if growing == 0 && fixed < routers {
		return nil, fmt.Errorf("a grid of %v has %d routers, and %d are needed; enlarge its dims, or write 0 for one that grows", dims, fixed, routers)
	}
	left := sim.CeilDiv(routers, fixed)
	for i, n := range dims {
		if n <= 0 {
			dims[i] = ceilRoot(left, growing)
			left, growing = sim.CeilDiv(left, dims[i]), growing-1
		}
	}
	if product(dims...) > MaxLinks {
		return nil, errTooLarge
	}
	return dims, nil
}

// ceilRoot returns the least number whose k-th power is at least n.
func ceilRoot(n, k int) int {
	root := max(int(math.Pow(float64(n), 1/float64(k)))-1, 1)
	for product(slices.Repeat([]int{root}, k)...) < n {
		root++
	}
	return root
}

// A gridSite says what some copies of a grid join.
type gridSite struct {
	kind                     string
	copies, ports, perRouter int
}

type grid struct {
	portMap
	kind string
	axes []axis
	link Link
}

// An axis is one dimension. Its cables lead from each router to the next.
type axis struct {
	size   divisor
	stride int32 // from one router to the next
	cables int32 // along one line, which is size if it wraps
	first  LinkID
}

func (t *Topology) layGrid(spec Grid, site gridSite, link Link) (summed, error) {
	dims, err := spec.shape(sim.CeilDiv(site.ports, site.perRouter))
	if err != nil {
		return nil, err
	}
	routers := product(dims...)
	g := &grid{kind: site.kind, link: link, portMap: portMap{newDivisor(site.ports), newDivisor(site.perRouter), int32(routers)}}
	stride := 1
	for _, size := range dims {
		if size == 1 {
			continue
		}
		x := axis{size: newDivisor(size), stride: int32(stride), cables: int32(size - 1)}
		if spec.Wrap {
			x.cables++
		}
		x.first = t.addTier(tier{cables: product(site.copies, routers/size, int(x.cables)), link: link, ends: func(cable int32) (Vertex, Vertex) {
			inner, at, outer := cable%x.stride, cable/x.stride%x.cables, cable/x.stride/x.cables
			router := func(at int32) Vertex { return Vertex{g.kind, (outer*x.size.n+at)*x.stride + inner} }
			return router(at), router(x.size.mod(at + 1))
		}})
		g.axes, stride = append(g.axes, x), stride*size
	}
	return g, nil
}

// steps returns how far to go along the axis, which is negative for downwards.
func (x *axis) steps(from, to int32) int32 {
	steps, size := to-from, x.size.n
	switch {
	case x.cables < size:
	case 2*steps >= size:
		steps -= size
	case 2*steps < -size:
		steps += size
	}
	return steps
}

func (g *grid) Route(route []LinkID, a, b int32, _ Flow) []LinkID {
	a, b = g.switchNumber(a), g.switchNumber(b)
	var inner, at, to int32 // inner is the place within the dimensions that are done
	for i := range g.axes {
		x := &g.axes[i]
		a, at = x.size.split(a)
		b, to = x.size.split(b)
		line := a*x.cables*x.stride + inner
		steps := x.steps(at, to)
		for ; steps > 0; steps-- {
			route = append(route, linkOf(x.first, line+at*x.stride, forward))
			at++
			if at == x.size.n {
				at = 0
			}
		}
		for ; steps < 0; steps++ {
			at--
			if at < 0 {
				at = x.size.n - 1
			}
			route = append(route, linkOf(x.first, line+at*x.stride, backward))
		}
		inner += to * x.stride
	}
	return route
}

func (g *grid) path(a, b int32) Link {
	a, b = g.switchNumber(a), g.switchNumber(b)
	var hops, at, to int32
	for i := range g.axes {
		x := &g.axes[i]
		a, at = x.size.split(a)
		b, to = x.size.split(b)
		steps := x.steps(at, to)
		hops += max(steps, -steps)
	}
	return g.link.times(hops)
}

func (g *grid) SwitchOf(port int32) Vertex { return Vertex{g.kind, g.switchNumber(port)} }
