package topofile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"simrun/topology"
)

var (
	gpuName = regexp.MustCompile(`^GPU\d+$`)
	nvlinks = regexp.MustCompile(`^NV([1-9]\d?)$`)
	// distances are the cells for PCIe, from near to far. The first two pass no CPU.
	distances = []string{"PIX", "PXB", "PHB", "NODE", "SYS", "SOC"}
)

// readMatrix reads what `nvidia-smi topo -m` prints.
func readMatrix(text string) (*Node, error) {
	rows, devices, err := matrixRows(text)
	if err != nil {
		return nil, err
	}
	n := &Node{GPUs: len(rows)}
	links, nearest := make([][]int, n.GPUs), map[int]bool{}
	for gpu, row := range rows {
		links[gpu] = make([]int, n.GPUs)
		far, neighbours := make([]int, len(row)), 1
		for i, cell := range row {
			far[i] = slices.Index(distances, cell)
			switch count := nvlinks.FindStringSubmatch(cell); {
			case i == gpu && cell == "X":
			case cell == "OK" || cell == "NS" || cell == "CNS" || cell == "GNS" || cell == "TNS":
				return nil, errors.New("this is from `nvidia-smi topo -p2p`, which does not say how the GPUs are joined; use `nvidia-smi topo -m`")
			case i != gpu && count != nil && i < n.GPUs:
				links[gpu][i], _ = strconv.Atoi(count[1])
			case i == gpu || far[i] < 0 && cell != "C2C":
				return nil, fmt.Errorf("the cell of %s and %s is %.20q; it should be X on the diagonal, and elsewhere NV1, PIX, SYS or the like", devices[gpu], devices[i], cell)
			case i < n.GPUs && far[i] < 2:
				neighbours++
			}
		}
		n.GPUsPerSwitch = max(n.GPUsPerSwitch, neighbours)
		for nic, d := range far[n.GPUs:] {
			if d == slices.Min(far[n.GPUs:]) {
				nearest[nic] = true
			}
		}
	}
	n.NICs = len(nearest)
	if all := len(devices) - n.GPUs; n.NICs < all {
		n.note("%d of the %d NICs are the nearest to no GPU, and are taken to serve storage or management", all-n.NICs, all)
	}
	if n.NICs > 0 {
		n.note("nvidia-smi lists each port as a NIC, in use or not; cluster.nic.per_node sets their number")
	}
	n.wireMatrix(links)
	return n, nil
}

// wireMatrix tells a switch, behind which every cell has a GPU's total, from direct links.
func (n *Node) wireMatrix(links [][]int) {
	const mostLinks = 18 // of any GPU
	if n.GPUs == 1 {
		return
	}
	n.wireDirectly(links)
	each := links[0][1]
	if n.Kind != topology.FullMesh || n.Links != each*(n.GPUs-1) || len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(links...))))) > 2 {
		return
	}
	if n.Links > mostLinks {
		n.Kind, n.Links = topology.IntraSwitch, each
	} else if n.GPUs > 2 {
		n.note(`NV%d between all %d GPUs is taken for direct links; if there is an NVSwitch, set cluster.intra.kind = "switch" and its bandwidth`, each, n.GPUs)
	}
}

// matrixRows returns the cells in the row of each GPU, and the devices that head the columns.
func matrixRows(text string) (rows [][]string, devices []string, err error) {
	gpus := 0
	for line := range strings.Lines(text) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || !gpuName.MatchString(words[0]):
		case devices == nil && slices.Contains(words, "X"):
			return nil, nil, errors.New("the matrix has no header; copy it from the line GPU0 GPU1 ... on")
		case devices == nil:
			devices = words
			if end := slices.IndexFunc(words, func(w string) bool { return w == "CPU" || w == "NUMA" || w == "GPU" }); end >= 0 {
				devices = words[:end]
			}
			if len(devices) > maxDevices {
				return nil, nil, errTooManyDevices
			}
			for gpus < len(devices) && gpuName.MatchString(devices[gpus]) {
				gpus++
			}
		case len(rows) == gpus: // a second matrix, or a legend
		case words[0] != devices[len(rows)] || len(words) <= len(devices):
			return nil, nil, fmt.Errorf("the row of %s is missing or has fewer than %d cells; copy the whole matrix, without wrapped lines", devices[len(rows)], len(devices))
		default:
			rows = append(rows, words[1:len(devices)+1])
		}
	}
	if len(rows) < max(gpus, 1) {
		return nil, nil, fmt.Errorf("the matrix has rows for %d of its %d GPUs; copy all that `nvidia-smi topo -m` prints", len(rows), gpus)
	}
	return rows, devices, nil
}
