package topofile_test

import (
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"simrun/internal/topofile"
	"simrun/sim"
	"simrun/topology"
)

// read reads the file "main" among some by their names.
func read(files map[string]string) (topofile.File, error) {
	return topofile.Read("main", func(path string, use func(io.Reader) error) error {
		text, ok := files[path]
		if !ok {
			return fs.ErrNotExist
		}
		return use(strings.NewReader(text))
	})
}

func machine(files map[string]string) (*topofile.Machine, error) {
	f, err := read(files)
	if err != nil {
		return nil, err
	}
	t, err := f.Pick("")
	if err != nil {
		return nil, err
	}
	return topofile.Join(t, t)
}

func TestHostLists(t *testing.T) {
	for list, want := range map[string]string{
		"n[08-11]": "n08 n09 n10 n11", "n[9-10]": "n9 n10", "a, b[3,1]-ib\nc": "a b3-ib b1-ib c", "r[1-2]n[01-02]": "r1n01 r1n02 r2n01 r2n02", "": "",
	} {
		if got, err := topofile.Expand(list); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q: got %v, %v, want %s", list, got, err, want)
		}
	}
}

const (
	treeConf = "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n3\nSwitchName=top Switches=a,b\n"
	treeYAML = `
- topology: other
  flat: true
- topology: ours
  cluster_default: true
  tree:
    switches:
      - {switch: top, children: [a, b, idle]}
      - switch: a
        nodes: n[1-2]
      - switch: b
        nodes: n3
      - switch: idle
`
	matrix = "\tGPU0\tGPU1\tmlx5_0\tmlx5_1\tCPU Affinity\nGPU0\t X \tNV12\tPXB\tSYS\t0-7\nGPU1\tNV12\t X \tPXB\tSYS\t0-7\n"
	dump   = `<system><cpu><pci link_speed="16 GT/s" link_width="8">
		<pci busid="a" link_speed="32.0 GT/s PCIe" link_width="16"><gpu sm="90"><nvlink count="10" tclass="0x068000"/><nvlink count="8" tclass="0x068000"/></gpu></pci>
		<pci><nic><net name="ib0" speed="100000"/><net name="eth0" speed="1000"/></nic></pci></pci></cpu></system>`
)

func TestEveryFormOfATreeGivesTheSameMachine(t *testing.T) {
	want := []topology.Switch{{Name: "a", Nodes: []int32{0, 1}}, {Name: "b", Nodes: []int32{2}}, {Name: "top", Children: []int32{0, 1}}}
	for _, text := range []string{
		treeConf, treeYAML, strings.ReplaceAll(treeConf, "\n", "\r\n"),
		"switchname = top SWITCHES=\"a,\\\n  b\" LinkSpeed=4 # the root\nInclude leaves",
		"[me@login ~]$ scontrol show topology\n\x1b[1mSwitchName=top\x1b[0m Level=1 LinkSpeed=1 Nodes=n[1-3] Switches=a,b\n" +
			"SwitchName=a Level=0 Nodes=n[1-2] Switches=(null)\nSwitchName=b Level=0 Nodes=n3\nroot@login:~# ",
	} {
		m, err := machine(map[string]string{"main": text, "leaves": "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n3"})
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if diff := cmp.Diff(want, m.Switches); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

func TestBlocksLieSideBySide(t *testing.T) {
	m, err := machine(map[string]string{"main": treeConf + "BlockName=x Nodes=n1,n3\nBlockName=y Nodes=n2\nBlockSizes=2"})
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for node := range m.Places {
		names = append(names, m.Hosts.Name(node))
	}
	if !slices.Equal(names, []string{"n1", "n3", "n2", ""}) || m.DomainNodes != 2 || !slices.Equal(m.Switches[0].Nodes, []int32{0, 2}) {
		t.Errorf("got %q and %+v", names, m)
	}
}

func TestNodes(t *testing.T) {
	for text, want := range map[string]topofile.Node{
		matrix: {GPUs: 2, Wired: true, Kind: topology.FullMesh, Links: 12, GPUsPerSwitch: 1, NICs: 1},
		// Eight lanes of 16 GT/s carry 128/130 x 16 GB/s, which NCCL counts as 12.
		dump: {GPUs: 1, SM: 90, Wired: true, Links: 18, LinkRate: 25 * sim.GBps, PCIeRate: 12 * sim.GBps, GPUsPerSwitch: 1, NICs: 1, NICRate: 12.5e9, NICSlot: 15.75e9},
	} {
		f, err := read(map[string]string{"main": text})
		if err != nil {
			t.Fatal(err)
		}
		f.Node.Notes = nil
		if diff := cmp.Diff(want, *f.Node); diff != "" {
			t.Error(diff)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	var chain strings.Builder
	for level := range 100 {
		fmt.Fprintf(&chain, "SwitchName=s%d Switches=s%d\n", level+1, level)
	}
	for text, want := range map[string]string{
		"SwitchName=a Nodes=n[1-99999999999]":                         "passes the limit",
		"SwitchName=a Nodes=a[1-999]b[1-999]c[1-999]":                 "passes the limit",
		"SwitchName=a Nodes=n[3-1]":                                   "rising range",
		"SwitchName=a Nodes=n[1-3":                                    "brackets",
		"SwitchName=a Node=n1":                                        "Node is not a key",
		"SwitchName=a Nodes=n1 Switches=b":                            "both nodes and switches",
		"SwitchName=a Switches=b":                                     "b, which is not defined",
		"SwitchName=a Switches=b\nSwitchName=b Switches=a":            "cycle",
		"SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2":                "two switches are named a",
		"BlockName=a Nodes=n1\nBlockName=b Nodes=n1":                  "in the blocks a and b",
		"SwitchName=a Nodes=":                                         "no nodes",
		"Include main":                                                "in a loop",
		"SwitchName=s0 Nodes=n1\n" + chain.String():                   "limit of 16 levels",
		"<system><cpu>" + strings.Repeat("<pci>", 1e5):                "depth",
		"- topology: a\n  tree: " + strings.Repeat("[", 1e5):          "depth",
		"- topology: a\n  tre: {}":                                    "check its keys",
		"<graphs/>":                                                   "search results",
		"GPU0 GPU1\nGPU0 X OK\nGPU1 OK X":                             "topo -p2p",
		"GPU0 GPU1\nGPU0 X NV1":                                       "1 of its 2 GPUs",
		"- topology: a\n  torus3d: {toruses: [{name: t, nodes: n1}]}": "list each place's node once",
	} {
		if _, err := machine(map[string]string{"main": text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

// What is read can be laid out, and its first island is joined.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{treeConf, treeYAML, matrix, dump, treeConf + "BlockName=x Nodes=n[1-2]", "RingName=r Nodes=n[1-4]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := machine(map[string]string{"main": text})
		if err != nil || m.Switches == nil || m.Places > 1000 {
			return
		}
		c := topology.Ideal()
		c.Nodes, c.Hosts, c.Fabric, c.NIC.PerNode = m.Places, m.Hosts, &topology.Irregular{Switches: m.Switches}, 2
		laid, err := topology.New(c, 1)
		if err != nil {
			t.Fatal(err)
		}
		island := laid.Islands(laid.Nodes())[0]
		if route := laid.Route(nil, topology.Flow{Src: int32(island[0]), Dst: int32(island[len(island)-1]), Channel: 1}); len(island) > 1 && len(route) < 2 {
			t.Errorf("the route is %v", route)
		}
	})
}

func FuzzExpand(f *testing.F) {
	f.Add("r[1-2]-n[01-02,7],x")
	f.Fuzz(func(t *testing.T, list string) {
		names, err := topofile.Expand(list)
		if err != nil || len(names) > 1000 {
			return
		}
		if again, err := topofile.Expand(strings.Join(names, ",")); err == nil && !slices.Equal(again, names) {
			t.Errorf("%q gives %q, and those give %q", list, names, again)
		}
	})
}
