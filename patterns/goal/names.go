package goal

import "simrun/patterns/graph"

// names gives numbers to the names of one block after another. Blocks mostly
// define the same names in the same order, and use those just defined, so it seldom
// needs its map.
type names struct {
	known map[string]*name
	// order has this block's definitions up to defined, and then the last block's.
	order   []*name
	defined int
	block   int
}

type name struct {
	text   string
	block  int // in which number holds
	number graph.ID
}

// define gives a name a number unless it has one.
func (n *names) define(text []byte, number graph.ID) {
	if n.defined == len(n.order) {
		n.order = append(n.order, n.entry(text))
	} else if n.order[n.defined].text != string(text) {
		n.order[n.defined] = n.entry(text)
	}
	e := n.order[n.defined]
	n.defined++
	if e.block != n.block {
		e.block, e.number = n.block, number
	}
}

func (n *names) entry(text []byte) *name {
	e := n.known[string(text)]
	if e == nil {
		if n.known == nil {
			n.known = map[string]*name{}
		}
		e = &name{text: string(text), block: -1}
		n.known[e.text] = e
	}
	return e
}

func (n *names) find(text []byte) (graph.ID, bool) {
	const recent = 4
	for i := n.defined - 1; i >= max(0, n.defined-recent); i-- {
		if e := n.order[i]; e.text == string(text) {
			return e.number, true
		}
	}
	if e := n.known[string(text)]; e != nil && e.block == n.block {
		return e.number, true
	}
	return 0, false
}

// forget ends a block. Names that blocks do not share would only fill the cache.
func (n *names) forget() {
	if len(n.known) > 2*n.defined+1024 {
		n.known, n.order = nil, nil
	}
	n.block++
	n.defined = 0
}
