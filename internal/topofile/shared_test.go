package topofile_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"simrun/internal/config"
	"simrun/internal/testdir"
	"simrun/internal/topofile"
	"simrun/topology"
)

// counts is what expected.json says of one of Slurm's topologies.
type counts struct {
	Nodes    int
	ByLevel  map[int]int         `json:"switches_by_level"`
	Leaves   map[int]int         `json:"leaves_by_node_count"`
	Blocks   map[int]int         `json:"blocks_by_node_count"`
	LeavesOf map[string][]string `json:"example_leaves_of_nodes"`
}

func countsOf(t *testing.T, s *topofile.Topology, want counts) counts {
	t.Helper()
	got := counts{ByLevel: map[int]int{}, Leaves: map[int]int{}, Blocks: map[int]int{}, LeavesOf: map[string][]string{}}
	if s.IsFlat() {
		return got
	}
	m, err := topofile.Join(s, s)
	if err != nil {
		t.Fatal(err)
	}
	got.Nodes = m.Nodes
	levels, _ := s.Levels() // Join has checked them
	for _, laid := range m.Switches {
		got.ByLevel[levels[laid.Name]]++
		if len(laid.Nodes) > 0 {
			got.Leaves[len(laid.Nodes)]++
		}
		for _, node := range laid.Nodes {
			if name := m.Hosts.Name(int(node)); want.LeavesOf[name] != nil {
				got.LeavesOf[name] = append(got.LeavesOf[name], laid.Name)
			}
		}
	}
	for _, b := range s.Blocks {
		got.Blocks[len(b.Nodes)]++
	}
	return got
}

func decode[T any](t *testing.T, data []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestRealFiles(t *testing.T) {
	dir := testdir.Shared(t, "data/formats/topology")
	data, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	if err != nil {
		t.Fatal(err)
	}
	expected := decode[map[string]json.RawMessage](t, data)
	for list, want := range decode[map[string][]string](t, expected["hostlists"]) {
		if got, err := topofile.Expand(list); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v, want %v", list, got, err, want)
		}
	}
	// The compute network's NICs and each GPU's links follow from the counts there.
	type node struct {
		nics, links int
		kind        topology.IntraKind
	}
	nodes := map[string]node{
		"aws-p4d-24xl-topo.xml": {nics: 4}, "azure-ndv4-topo.xml": {nics: 8}, "azure-ndv5-topo.xml": {nics: 8},
		"azure-ncv4-topo.xml": {1, 0, topology.PCIe}, "dump-rtx4090-pcie.xml": {1, 0, topology.PCIe}, "pcie-4gpu-4nic.txt": {4, 0, topology.PCIe},
		"dump-b200-vm.xml": {8, 18, topology.IntraSwitch}, "made-nvswitch-12nic.txt": {8, 18, topology.IntraSwitch},
		"rccl-8gpu-xgmi.xml": {8, 7, topology.FullMesh}, "v100-cube-mesh.txt": {0, 6, topology.FullMesh},
	}
	for name, says := range expected {
		if !strings.Contains(name, "/") {
			continue
		}
		f, err := topofile.Read(filepath.Join(dir, name), config.Checksums{}.ReadFile)
		gpus := decode[struct{ GPUs int }](t, says).GPUs
		if usable := gpus > 0 || strings.HasPrefix(name, "slurm/"); usable != (err == nil) {
			t.Errorf("%s: %v", name, err)
		}
		if n := f.Node; n != nil && (n.GPUs != gpus || nodes[filepath.Base(name)] != node{n.NICs, n.Links, n.Kind}) {
			t.Errorf("%s: got %+v", name, n)
		}
		for _, s := range f.Topologies {
			own := says
			if s.Name != "" {
				own = decode[map[string]json.RawMessage](t, says)[s.Name]
			}
			want := decode[counts](t, own)
			if diff := cmp.Diff(want, countsOf(t, s, want), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("%s %s:\n%s", name, s.Name, diff)
			}
		}
	}
}
