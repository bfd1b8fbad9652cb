package collective_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"simrun/internal/testdir"
	"simrun/patterns/collective"
)

func TestTreesEqualSSTs(t *testing.T) {
	t.Run("small", func(t *testing.T) { compareTrees(t, "testdata/trees.json") })
	t.Run("all", func(t *testing.T) { compareTrees(t, testdir.Shared(t, "reference/trees.json")) })
}

func compareTrees(t *testing.T, path string) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var reference map[string]map[int]struct {
		Parent   []int
		Children [][]int
	}
	if err := json.Unmarshal(text, &reference); err != nil {
		t.Fatal(err)
	}
	for _, tree := range []collective.Tree{collective.Deep, collective.Binary} {
		if len(reference[tree.String()]) < 17 {
			t.Fatalf("%s lacks %v trees", path, tree)
		}
		for n, want := range reference[tree.String()] {
			for member := range n {
				parent, children := tree.Parent(member), childrenServed(tree, member, n)
				if parent != want.Parent[member] || !slices.Equal(children, want.Children[member]) {
					t.Errorf("%v tree of %d: member %d has parent %d and children %v, want %d and %v",
						tree, n, member, parent, children, want.Parent[member], want.Children[member])
				}
			}
		}
	}
}

func childrenServed(tree collective.Tree, member, n int) (children []int) {
	for i := tree.Children(member, n) - 1; i >= 0; i-- {
		children = append(children, tree.Child(member, i))
	}
	return children
}
