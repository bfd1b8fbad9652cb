package collective

import "math/bits"

// A Tree is a shape of tree on members 0 to n-1, rooted at 0.
type Tree uint8

const (
	// Deep is the binomial tree: a member's parent is itself without its lowest
	// set bit.
	Deep Tree = iota
	// Binary is the tree of a binary heap.
	Binary
)

func (t Tree) String() string { return [...]string{"deep", "binary"}[t] }

// Parent returns the parent of a member, or -1 for the root.
func (t Tree) Parent(member int) int {
	switch {
	case member == 0:
		return -1
	case t == Binary:
		return (member - 1) / 2
	}
	return member & (member - 1)
}

// Children returns how many children a member has among n.
func (t Tree) Children(member, n int) int {
	if t == Binary {
		return max(0, min(2, n-1-2*member))
	}
	return min(bits.TrailingZeros(uint(member)), bits.Len(uint(n-1-member)))
}

// Child returns a member's i-th child, from the lowest. Sends go to the highest
// first, since it heads the largest subtree of a deep tree.
func (t Tree) Child(member, i int) int {
	if t == Binary {
		return 2*member + 1 + i
	}
	return member + 1<<i
}
