package topofile

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"simrun/sim"
	"simrun/topology"
)

// An element is a system, a cpu or a pci.
type element struct {
	XMLName xml.Name
	Host    string    `xml:"host_hash,attr"`
	BusID   string    `xml:"busid,attr"`
	Class   string    `xml:"class,attr"`
	Speed   string    `xml:"link_speed,attr"`
	Width   string    `xml:"link_width,attr"`
	CPUs    []element `xml:"cpu"`
	PCI     []element `xml:"pci"`
	GPU     *xmlGPU   `xml:"gpu"`
	Nets    []xmlNet  `xml:"nic>net"`
}

type xmlGPU struct {
	SM      int       `xml:"sm,attr"`
	GCN     string    `xml:"gcn,attr"`
	NVLinks []xmlLink `xml:"nvlink"`
	XGMI    []xmlLink `xml:"xgmi"`
}

type xmlLink struct {
	Target string `xml:"target,attr"`
	Count  uint8  `xml:"count,attr"`
	Class  string `xml:"tclass,attr"`
}

type xmlNet struct {
	Name string `xml:"name,attr"`
	Mbps int32  `xml:"speed,attr"`
}

// A device is a GPU, or a port of a NIC.
type device struct {
	*element
	// bridge is the topmost element above it but for the CPU, or itself.
	bridge *element
	// slot is the narrowest PCIe link on its way there, in GT/s over all lanes, or 0.
	slot float64
	net  xmlNet
}

// inventory holds the devices of one host. A card is a NIC of which only the PCI class is known.
type inventory struct{ gpus, ports, cards []device }

// readXML reads NCCL's or RCCL's description of a node.
func readXML(text string) (*Node, error) {
	var system element
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // it has been decoded
	if err := decoder.Decode(&system); err != nil {
		return nil, err
	}
	switch system.XMLName.Local {
	case "system":
	case "graphs":
		return nil, errors.New("this holds NCCL's search results (<graphs>), not a topology; use the file that NCCL_TOPO_DUMP_FILE writes")
	default:
		return nil, fmt.Errorf("the root is <%.40s>, and that of NCCL's topology is <system>; use the file that NCCL_TOPO_DUMP_FILE writes", system.XMLName.Local)
	}
	n, hosts := &Node{}, []string(nil)
	var found inventory
	for _, cpu := range system.CPUs {
		hosts = append(hosts, cpu.Host)
		if cpu.Host != hosts[0] {
			continue
		}
		if err := found.add(device{element: &cpu}, 0); err != nil {
			return nil, err
		}
	}
	if len(found.gpus) == 0 {
		return nil, errors.New("no device is marked as a GPU, as in a vendor's hint file with only bus ids; use the file that NCCL_TOPO_DUMP_FILE writes, or `nvidia-smi topo -m`")
	}
	if count := len(distinct(hosts)); count > 1 {
		n.note("the file has %d hosts, and all nodes are taken to be like the first", count)
	}
	n.readGPUs(found.gpus)
	n.readNICs(found)
	return n, nil
}

// add trusts an element's children over its class.
func (v *inventory) add(d device, depth int) error {
	switch {
	case depth > maxDepth:
		return fmt.Errorf("the pci elements pass the limit of %d levels", maxDepth)
	case len(v.gpus)+len(v.cards) > maxDevices:
		return errTooManyDevices
	case d.GPU != nil || d.Nets == nil && (strings.HasPrefix(d.Class, "0x03") || strings.HasPrefix(d.Class, "0x1200")):
		v.gpus = append(v.gpus, d)
	case d.Nets == nil && strings.HasPrefix(d.Class, "0x02"):
		v.cards = append(v.cards, d)
	}
	for _, d.net = range d.Nets {
		v.ports = append(v.ports, d)
	}
	for i := range d.PCI {
		child := &d.PCI[i]
		if err := v.add(device{element: child, bridge: cmp.Or(d.bridge, child), slot: narrower(d.slot, child.transfers())}, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// transfers returns the GT/s of all lanes together, or 0.
func (e *element) transfers() float64 {
	const fastest, widest = 1024, 32
	number, _, _ := strings.Cut(e.Speed, "GT/s")
	speed, _ := strconv.ParseFloat(strings.TrimSpace(number), 64)
	width, _ := strconv.Atoi(e.Width)
	if speed >= 1 && speed <= fastest && width >= 0 && width <= widest {
		return speed * float64(cmp.Or(width, 16))
	}
	return 0
}

// narrower takes 0 for unknown.
func narrower(a, b float64) float64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

func (n *Node) readGPUs(gpus []device) {
	const bytesForTransfer = 12e9 / (8 * 16) // NCCL counts 16 lanes of 8 GT/s as 12 GB/s
	n.GPUs = len(gpus)
	slot, onBridge := 0.0, map[*element]int{}
	for _, g := range gpus {
		onBridge[g.bridge]++
		slot, n.GPUsPerSwitch = narrower(slot, g.slot), max(n.GPUsPerSwitch, onBridge[g.bridge])
	}
	n.PCIeRate = sim.Rate(slot * bytesForTransfer)
	gpus = slices.DeleteFunc(gpus, func(g device) bool { return g.GPU == nil })
	if len(gpus) == 0 {
		return
	}
	if len(gpus) < n.GPUs {
		n.note("only %d of the %d GPUs have details, and the others are taken to be like them", len(gpus), n.GPUs)
	}
	if gpus[0].GPU.GCN == "" {
		n.SM = gpus[0].GPU.SM
	}
	n.LinkRate = gpus[0].GPU.linkRate()
	n.readLinks(gpus)
}

func (n *Node) readLinks(gpus []device) {
	const nvswitch = "0x068000"
	links, toSwitch, astray := make([][]int, len(gpus)), make([]int, len(gpus)), false
	for i, g := range gpus {
		links[i] = make([]int, len(gpus))
		for _, link := range slices.Concat(g.GPU.NVLinks, g.GPU.XGMI) {
			switch peer := slices.IndexFunc(gpus, func(other device) bool { return strings.EqualFold(other.BusID, link.Target) }); {
			case link.Class == nvswitch:
				toSwitch[i] += int(link.Count)
			case peer >= 0 && peer != i:
				links[i][peer] += int(link.Count)
			default:
				astray = true
			}
		}
	}
	if astray {
		n.note("some NVLinks lead to the GPU itself, to a CPU or to a GPU that is not listed, and are left out; `nvidia-smi topo -m` shows all the GPUs")
	}
	if least := slices.Min(toSwitch); least > 0 {
		n.Wired, n.Kind, n.Links = true, topology.IntraSwitch, least
	} else if len(gpus) > 1 {
		n.wireDirectly(links)
	}
}

// linkRate is nominal for NVLink 2 to 5. For the others it is what NCCL or RCCL plans with.
func (g *xmlGPU) linkRate() sim.Rate {
	switch {
	case strings.HasPrefix(g.GCN, "gfx94") || strings.HasPrefix(g.GCN, "gfx95"):
		return 48 * sim.GBps
	case strings.HasPrefix(g.GCN, "gfx90a"):
		return 36 * sim.GBps
	case g.GCN != "":
		return 24 * sim.GBps
	case g.SM >= 100:
		return 50 * sim.GBps
	case g.SM == 86:
		return 12 * sim.GBps
	case g.SM >= 70:
		return 25 * sim.GBps
	}
	return 18 * sim.GBps
}

// readNICs takes the fastest ports for the compute network. One that hangs directly on a
// CPU is virtual, and counts only if there is no other.
func (n *Node) readNICs(v inventory) {
	const usualMbps, bytesForTransfer = 10_000, 125e6 * 128 / 130
	nics := v.cards
	if len(v.ports) > 0 {
		byName := map[string]device{}
		anyReal := slices.ContainsFunc(v.ports, func(d device) bool { return d.bridge != nil })
		var fastest int32
		for _, d := range v.ports {
			if d.bridge != nil || !anyReal {
				d.net.Mbps = cmp.Or(max(d.net.Mbps, 0), usualMbps)
				byName[d.net.Name], fastest = d, max(fastest, d.net.Mbps)
			}
		}
		nics = nil
		for _, d := range byName {
			if d.net.Mbps == fastest {
				nics = append(nics, d)
			}
		}
		n.NICRate = sim.Rate(fastest) * 1e6 / 8
		if len(nics) < len(v.ports) {
			n.note("only the ports of %g Gb/s count as NICs; slower and virtual ones are left out", float64(fastest)/1000)
		}
	}
	slot, onCard := 0.0, map[*element]float64{}
	for _, d := range nics {
		onCard[d.element]++
	}
	for _, d := range nics {
		slot = narrower(slot, d.slot/onCard[d.element])
	}
	n.NICs, n.NICSlot = len(nics), sim.Rate(slot*bytesForTransfer/1e7)*1e7
}
