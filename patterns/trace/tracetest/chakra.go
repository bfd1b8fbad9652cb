// Package tracetest writes traces and schedules for tests and benchmarks.
package tracetest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Some of Chakra's types of node.
const (
	Metadata   = 1
	Compute    = 4
	Send       = 5
	Receive    = 6
	Collective = 7
)

// A Node is one of a Chakra trace.
type Node struct {
	ID, Type      uint64
	Name          string
	Data, Control []uint64
	Microseconds  uint64
	// Inputs is the text of its input values.
	Inputs  string
	Numbers map[string]int64
	Group   string
}

func appendNumber(b []byte, field protowire.Number, v uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), v)
}

func appendBytes(b []byte, field protowire.Number, v []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), v)
}

// Chakra returns the file of one rank.
func Chakra(nodes ...Node) []byte {
	file := protowire.AppendBytes(nil, appendBytes(nil, 1, []byte("0.0.4")))
	for _, n := range nodes {
		b := appendNumber(appendBytes(appendNumber(nil, 1, n.ID), 2, []byte(n.Name)), 3, n.Type)
		for _, id := range n.Control {
			b = appendNumber(b, 4, id)
		}
		var packed []byte
		for _, id := range n.Data {
			packed = protowire.AppendVarint(packed, id)
		}
		b = appendNumber(appendBytes(b, 5, packed), 7, n.Microseconds)
		if n.Inputs != "" {
			b = appendBytes(b, 8, appendBytes(nil, 1, []byte(n.Inputs)))
		}
		for _, name := range slices.Sorted(maps.Keys(n.Numbers)) {
			b = appendBytes(b, 10, appendNumber(appendBytes(nil, 1, []byte(name)), 9, uint64(n.Numbers[name])))
		}
		if n.Group != "" {
			b = appendBytes(b, 10, appendBytes(appendBytes(nil, 1, []byte("pg_name")), 29, []byte(n.Group)))
		}
		file = protowire.AppendBytes(file, b)
	}
	return file
}

// Transformer returns the files of one training step, by name, on copies of a model that is
// split over some ranks. Each half of a layer computes and then allreduces 64 MiB within its
// copy. A layer's gradients are allreduced among the copies beside the backward pass.
func Transformer(copies, split, layers int) map[string][]byte {
	const hidden, tokens, flopsEachMicrosecond = 4096, 8192, 400e6
	files, groups := map[string][]byte{}, map[string][]int{}
	for rank := range copies * split {
		inside, across := fmt.Sprint("tensor", rank/split), fmt.Sprint("data", rank%split)
		groups[inside], groups[across] = append(groups[inside], rank), append(groups[across], rank)
		var nodes []Node
		add := func(n Node, after ...uint64) uint64 {
			n.ID, n.Data = uint64(len(nodes)+1), slices.DeleteFunc(after, func(id uint64) bool { return id == 0 })
			nodes = append(nodes, n)
			return n.ID
		}
		allreduce := func(name, group string, size int, after uint64) uint64 {
			return add(Node{Type: Collective, Name: name, Group: group, Numbers: map[string]int64{"comm_type": 0, "comm_size": int64(size), "is_cpu_op": 0}}, after)
		}
		var last uint64
		half := func(name string, matrices int) {
			flops := 2 * tokens * float64(matrices) * hidden * hidden / float64(split)
			work := add(Node{Type: Compute, Name: name, Microseconds: uint64(flops/flopsEachMicrosecond + 0.5), Numbers: map[string]int64{"is_cpu_op": 0}}, last)
			last = allreduce(name+" allreduce", inside, 2*tokens*hidden, work)
		}
		var gradients []uint64
		for layer := range layers {
			half(fmt.Sprint("attention ", layer), 4)
			half(fmt.Sprint("MLP ", layer), 8)
		}
		for layer := layers - 1; layer >= 0; layer-- {
			half(fmt.Sprint("MLP backward ", layer), 16)
			half(fmt.Sprint("attention backward ", layer), 8)
			gradients = append(gradients, allreduce(fmt.Sprint("gradients ", layer), across, 24*hidden*hidden/split, last))
		}
		add(Node{Type: Compute, Name: "optimizer", Microseconds: 2000}, gradients...)
		files[fmt.Sprintf("step.%d.et", rank)] = Chakra(nodes...)
	}
	files["groups.json"], _ = json.Marshal(groups) // it holds only numbers
	return files
}
