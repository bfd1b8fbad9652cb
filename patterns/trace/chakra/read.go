// Package chakra reads one rank's file of a Chakra execution trace: a run of protobuf
// messages, each after its length.
package chakra

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"simrun/patterns/trace"
	"simrun/sim"
)

// MaxRecord is the size of the longest message.
const MaxRecord = 16 << 20

// The types of node.
const (
	metadataNode = iota + 1
	loadNode
	storeNode
	computeNode
	sendNode
	receiveNode
	collectiveNode
)

// absent is the value of a number that a node does not give.
const absent = -1

type node struct {
	id              uint64
	start, duration uint64 // microseconds
	name            int32
	data, control   run
	kind            uint8
	onHost          bool
	scope           trace.Scope
	group           string

	operation, size, source, destination, tag, stream, thread int64
	flops, bytes                                              float64
}

// A run is a node's part of one of the file's lists of dependencies.
type run struct{ first, end int32 }

func (r run) of(list []uint64) []uint64 { return list[r.first:r.end] }

// A file is what has been read of one.
type file struct {
	pool          *trace.Pool
	nodes         []node
	data, control []uint64
	// groups are those that the file itself defines.
	groups Groups
	// converted is set for a trace that was made from PyTorch's.
	converted, countsElements bool
}

// Read reads the file of a rank. A group that it uses is looked up in what groups gives,
// and then in the file itself.
func Read(r io.Reader, rank int, groups func() (Groups, error), pool *trace.Pool) (*trace.Rank, error) {
	f, in := &file{pool: pool}, bufio.NewReader(r)
	var record []byte
	for number, offset := 1, 0; ; number++ {
		size, err := binary.ReadUvarint(in)
		if err == io.EOF { //nolint:errorlint // a wrapped one is no clean end
			break
		}
		if err == nil && size > MaxRecord {
			err = fmt.Errorf("its length passes the limit of %v; this is not a Chakra trace, or it is damaged", sim.Bytes(MaxRecord))
		}
		if err == nil {
			record = slices.Grow(record[:0], int(size))[:size]
			_, err = io.ReadFull(in, record)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the file is cut short")
		}
		if err == nil {
			err = f.add(record, number == 1)
		}
		if err != nil {
			return nil, fmt.Errorf("record %d, at byte %d: %w", number, offset, err)
		}
		offset += protowire.SizeBytes(int(size))
	}
	if len(f.nodes) == 0 {
		return nil, errors.New("the file has no nodes")
	}
	return f.build(rank, groups)
}

// A field is one of a message. Its value is a number or some bytes.
type field struct {
	number protowire.Number
	wire   protowire.Type
	value  uint64
	bytes  []byte
}

var errSchema = errors.New("it does not fit Chakra's schema, so the file is not a trace, or dates from before October 2023 and must be converted again")

// fields goes through those of a message.
func fields(message []byte, visit func(field) error) error {
	for len(message) > 0 {
		number, wire, n := protowire.ConsumeTag(message)
		if n < 0 {
			return errSchema
		}
		f := field{number: number, wire: wire}
		switch message = message[n:]; wire {
		case protowire.VarintType:
			f.value, n = protowire.ConsumeVarint(message)
		case protowire.BytesType:
			f.bytes, n = protowire.ConsumeBytes(message)
		case protowire.Fixed64Type:
			f.value, n = protowire.ConsumeFixed64(message)
		case protowire.Fixed32Type:
			var v uint32
			v, n = protowire.ConsumeFixed32(message)
			f.value = uint64(v)
		default:
			n = -1
		}
		if n < 0 {
			return errSchema
		}
		if err := visit(f); err != nil {
			return err
		}
		message = message[n:]
	}
	return nil
}

func (f *file) add(record []byte, first bool) error {
	isNode := !first
	if first { // some files have no metadata
		_ = fields(record, func(field field) error { // a fault shows again below
			isNode = isNode || field.number > 2 || field.wire != protowire.BytesType
			return nil
		})
	}
	if isNode {
		return f.addNode(record)
	}
	return fields(record, func(field field) error {
		if field.number != 2 {
			return nil
		}
		_, value, err := attribute(field.bytes)
		f.countsElements = f.countsElements || string(value.bytes) == "symbolic_tensor_network"
		return err
	})
}

func (f *file) addNode(record []byte) error {
	if len(f.nodes) == trace.MaxEvents || len(f.data)+len(f.control) > 20*trace.MaxEvents {
		return fmt.Errorf("the file passes the limit of %d nodes, or of 20 dependencies for each of those", trace.MaxEvents)
	}
	n := node{scope: trace.All, operation: absent, size: absent, source: absent, destination: absent, stream: absent, thread: absent}
	n.data.first, n.control.first = int32(len(f.data)), int32(len(f.control))
	var inputs []byte
	err := fields(record, func(field field) (err error) {
		isNumber := field.number == 1 || field.number == 3 || field.number == 6 || field.number == 7
		switch {
		case field.number == 4:
			f.control, err = appendIDs(f.control, field)
		case field.number == 5:
			f.data, err = appendIDs(f.data, field)
		case field.number > 10:
		case isNumber && field.wire != protowire.VarintType, !isNumber && field.wire != protowire.BytesType, field.number == 3 && field.value > collectiveNode:
			return errSchema
		case field.number == 1:
			n.id = field.value
		case field.number == 2:
			n.name = f.pool.Name(field.bytes)
		case field.number == 3:
			n.kind = uint8(field.value)
		case field.number == 6:
			n.start = field.value
		case field.number == 7:
			n.duration = field.value
		case field.number == 8:
			inputs = field.bytes
		case field.number == 10:
			err = f.setAttribute(&n, field.bytes)
		}
		return err
	})
	if n.duration > uint64(sim.EndOfTime/sim.Microsecond) {
		return fmt.Errorf("node %d lasts over 100 days", n.id)
	}
	if n.kind == metadataNode {
		f.defineGroups(inputs)
	}
	n.data.end, n.control.end = int32(len(f.data)), int32(len(f.control))
	f.nodes = append(f.nodes, n)
	return err
}

// appendIDs takes them packed or one by one.
func appendIDs(ids []uint64, f field) ([]uint64, error) {
	if f.wire == protowire.VarintType {
		return append(ids, f.value), nil
	}
	for len(f.bytes) > 0 {
		id, n := protowire.ConsumeVarint(f.bytes)
		if n < 0 {
			return nil, errSchema
		}
		ids, f.bytes = append(ids, id), f.bytes[n:]
	}
	return ids, nil
}

// attribute returns a value whose number is 0 if there is none.
func attribute(message []byte) (name []byte, value field, err error) {
	err = fields(message, func(f field) error {
		if f.number == 1 {
			name = f.bytes
		} else if f.number > 2 {
			value = f
		}
		return nil
	})
	return name, value, err
}

// float returns an attribute of any numeric type.
func (f field) float() float64 {
	switch f.number {
	case 3:
		return math.Float64frombits(f.value)
	case 5:
		return float64(math.Float32frombits(uint32(f.value)))
	}
	return float64(f.integer())
}

func (f field) integer() int64 {
	switch f.number {
	case 3, 5:
		return int64(f.float())
	case 15, 17:
		return protowire.DecodeZigZag(f.value)
	case 23:
		return int64(int32(f.value))
	}
	return int64(f.value)
}

func (f *file) setAttribute(n *node, message []byte) error {
	name, v, err := attribute(message)
	switch {
	case err != nil || v.number == 0:
		return err
	case string(name) == "involved_dim":
		n.scope, err = scopeOf(v)
		return err
	case string(name) == "pg_name" && v.wire == protowire.BytesType:
		n.group = string(v.bytes)
	}
	if v.wire == protowire.BytesType {
		return nil
	}
	switch string(name) {
	case "pg_name", "comm_group":
		n.group = fmt.Sprint(v.integer())
	case "is_cpu_op":
		n.onHost = v.value != 0
	case "comm_type":
		n.operation = v.integer()
	case "comm_size":
		n.size = v.integer()
	case "comm_src":
		n.source = v.integer()
	case "comm_dst":
		n.destination = v.integer()
	case "comm_tag":
		n.tag = v.integer()
	case "num_ops":
		n.flops = v.float()
	case "tensor_size":
		n.bytes = v.float()
	case "stream":
		n.stream = v.integer()
	case "tid":
		n.thread, f.converted = v.integer(), true
	case "rf_id":
		f.converted = true
	}
	return nil
}

// scopeOf takes the first dimension for a node, and the others for the fabric.
func scopeOf(list field) (trace.Scope, error) {
	var crossed []uint64
	err := fields(list.bytes, func(f field) (err error) {
		crossed, err = appendIDs(crossed, f)
		return err
	})
	switch {
	case !slices.Contains(crossed, 0):
		return trace.All, err
	case crossed[0] != 0 && slices.Max(crossed[1:]) == 0:
		return trace.Node, err
	case crossed[0] == 0 && len(crossed) > 1 && !slices.Contains(crossed[1:], 0):
		return trace.Rail, err
	}
	return trace.Unclear, err
}

// Groups holds the ranks of each group, in order, by its name.
type Groups map[string][]int

// ReadGroups reads a group file, such as {"1": [0, 1], "2": [2, 3]}.
func ReadGroups(r io.Reader) (g Groups, err error) {
	if err := json.NewDecoder(r).Decode(&g); err != nil {
		return nil, fmt.Errorf(`it is not a group file like {"1": [0, 1], "2": [2, 3]}: %w`, err)
	}
	for name, ranks := range g {
		slices.Sort(ranks)
		g[name] = slices.Compact(ranks)
	}
	return g, nil
}

// defineGroups takes those of a metadata node, whose input values may be a JSON list of them
// inside a list of one string.
func (f *file) defineGroups(inputs []byte) {
	var list []struct {
		Name  string `json:"pg_name"`
		Ranks []int  `json:"ranks"`
	}
	_ = fields(inputs, func(values field) error { // a metadata node may hold anything else
		if values.number != 1 || len(values.bytes) < 4 {
			return nil
		}
		return json.Unmarshal(values.bytes[2:len(values.bytes)-2], &list)
	})
	for _, g := range list {
		if f.groups == nil {
			f.groups = Groups{}
		}
		f.groups[g.Name] = slices.Compact(slices.Sorted(slices.Values(g.Ranks)))
	}
}
