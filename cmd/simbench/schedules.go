package main

import (
	"bufio"
	"fmt"
	"math/bits"

	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
)

// A block writes one rank's part of a GOAL schedule: the twin of a built-in
// algorithm, for LogGOPSim.
type block func(w *bufio.Writer, rank, n int)

func (write block) schedule(n int) func(*bufio.Writer) {
	return func(w *bufio.Writer) {
		fmt.Fprintf(w, "num_ranks %d\n", n)
		for rank := range n {
			fmt.Fprintf(w, "rank %d {\n", rank)
			write(w, rank, n)
			w.WriteString("}\n")
		}
	}
}

func treeBlock(w *bufio.Writer, rank, n int) {
	tree := collective.Deep
	children := tree.Children(rank, n)
	for i := range children {
		fmt.Fprintf(w, "c%d: recv 8b from %d\n", i, tree.Child(rank, i))
	}
	afterChildren := func(label string) {
		for i := range children {
			fmt.Fprintf(w, "%s requires c%d\n", label, i)
		}
	}
	if rank > 0 {
		fmt.Fprintf(w, "up: send 8b to %d\nd%d: recv 8b from %[1]d\nd%[2]d requires up\n", tree.Parent(rank), children)
		afterChildren("up")
	}
	// The sends are chained, since LogGOPSim keeps no order in a batch of over 16.
	for i := children - 1; i >= 0; i-- {
		fmt.Fprintf(w, "d%d: send 8b to %d\n", i, tree.Child(rank, i))
		if rank == 0 && i == children-1 {
			afterChildren(fmt.Sprint("d", i))
		} else {
			fmt.Fprintf(w, "d%d requires d%d\n", i, i+1)
		}
	}
}

// round writes a send and a receive that wait for the last round's receive.
func round(w *bufio.Writer, i, to, from int, sent, received sim.Bytes) {
	fmt.Fprintf(w, "s%d: send %db to %d tag %[1]d\nr%[1]d: recv %[4]db from %[5]d tag %[1]d\n", i, sent, to, received, from)
	if i > 0 {
		fmt.Fprintf(w, "s%d requires r%d\nr%[1]d requires r%[2]d\n", i, i-1)
	}
}

func ringBlock(w *bufio.Writer, rank, n int) {
	piece := func(i int) sim.Bytes { return patterns.Span{Size: 64 * sim.MiB}.Piece((i+3*n)%n, n).Size }
	for step := range 2 * (n - 1) {
		round(w, step, (rank+1)%n, (rank+n-1)%n, piece(rank-step-1), piece(rank-step-2))
	}
}

func disseminationBlock(w *bufio.Writer, rank, n int) {
	for i := range bits.Len(uint(n - 1)) {
		round(w, i, (rank+1<<i)%n, (rank+n-1<<i)%n, 8, 8)
	}
}

// postedDisseminationBlock posts every receive at the start, as the barrier of
// LogGOPSim's own generator does. That takes LogGOPSim longer than the chain.
func postedDisseminationBlock(w *bufio.Writer, rank, n int) {
	for i := range bits.Len(uint(n - 1)) {
		fmt.Fprintf(w, "s%d: send 8b to %d\nr%[1]d: recv 8b from %[3]d\n", i, (rank+1<<i)%n, (rank+n-1<<i)%n)
		if i > 0 {
			fmt.Fprintf(w, "s%d requires r%d\n", i, i-1)
		}
	}
}

func alltoallBlock(w *bufio.Writer, rank, n int) {
	for i := 1; i < n; i++ {
		fmt.Fprintf(w, "send 65536b to %d\nrecv 65536b from %d\n", (rank+i)%n, (rank+n-i)%n)
	}
}
