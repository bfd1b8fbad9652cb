package kineto

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"strings"

	"simrun/patterns/nccl"
	"simrun/patterns/trace"
	"simrun/sim"
)

// A job is what distributedInfo says. A rank that it does not give is -1.
type job struct {
	rank, world int
	groups      map[string][]int
}

func readJob(info []byte) job {
	j := job{rank: -1, groups: map[string][]int{}}
	members(info, func(key, value []byte) {
		switch string(key) {
		case "rank":
			j.rank = int(integer(value, -1))
		case "world_size":
			j.world = int(integer(value, 0))
		case "pg_config":
			var groups []struct {
				Name  json.RawMessage `json:"pg_name"`
				Ranks json.RawMessage `json:"ranks"`
			}
			_ = json.Unmarshal(value, &groups) // in any other form it is of no help
			for _, g := range groups {
				j.groups[string(bytes.Trim(g.Name, `"`))] = ranksIn(g.Ranks)
			}
		}
	})
	return j
}

// A description is what a kernel, or a range around its launch, says of a collective.
// A number that it does not give is -1.
type description struct {
	name, group, ranks string
	// in and out are bytes.
	in, out                     int64
	members, first, stride      int64
	source, destination, number int64
	// whole is set for the record of the whole call, and taken once a kernel has the size.
	whole, taken bool
}

// elementSizes holds the bytes of each type, in bits of its name that are tried in order.
var elementSizes = []struct {
	name  string
	bytes int64
}{
	{"complexdouble", 16}, {"complex<double>", 16}, {"complexhalf", 4}, {"complex", 8}, {"float8", 1}, {"float4", 1}, {"int8", 1},
	{"bfloat16", 2}, {"half", 2}, {"short", 2}, {"int16", 2}, {"double", 8}, {"long", 8}, {"int64", 8},
	{"float", 4}, {"int", 4}, {"byte", 1}, {"char", 1}, {"bool", 1},
}

// bytesOf returns the size of so many elements of a type, or -1.
func bytesOf(elements float64, typeName []byte) int64 {
	name := strings.ToLower(string(typeName))
	for _, t := range elementSizes {
		if size := elements * float64(t.bytes); strings.Contains(name, t.name) && size >= 0 && size < float64(sim.MaxBytes/2) {
			return int64(size)
		}
	}
	return -1
}

// describe reads the arguments of a kernel, or of a range with a name.
func describe(name, args []byte) *description {
	d := &description{members: -1, first: -1, stride: -1, source: -1, destination: -1, number: -1, whole: string(name) == "record_param_comms"}
	in, out := int64(-1), int64(-1)
	var dtype, dims, types []byte
	numbers := map[string]*int64{
		"In msg nelems": &in, "Out msg nelems": &out, "Group size": &d.members, "Global rank start": &d.first, "Global rank stride": &d.stride,
		"Src Rank": &d.source, "Dst Rank": &d.destination, "Seq": &d.number,
	}
	members(args, func(key, value []byte) {
		switch string(key) {
		case "Collective name":
			d.name = string(value)
		case "Process Group Name":
			d.group = string(value)
		case "Process Group Ranks":
			d.ranks = string(value)
		case "dtype":
			dtype = value
		case "Input Dims", "Input dims":
			dims = value
		case "Input type":
			types = value
		default:
			if number := numbers[string(key)]; number != nil {
				*number = integer(value, -1)
			}
		}
	})
	d.in, d.out = bytesOf(float64(in), dtype), bytesOf(float64(out), dtype)
	if own, ok := bytes.CutPrefix(name, []byte("nccl:")); ok {
		d.name, d.in = cmp.Or(d.name, string(own)), max(d.in, firstInput(dims, types))
	}
	return d
}

// firstInput returns the bytes of a range's first tensor, or -1.
func firstInput(dims, types []byte) int64 {
	var shapes []json.RawMessage
	var names []string
	var shape []float64
	if json.Unmarshal(dims, &shapes) != nil || json.Unmarshal(types, &names) != nil || len(shapes) == 0 || len(names) == 0 || json.Unmarshal(shapes[0], &shape) != nil {
		return -1
	}
	elements := 1.0
	for _, length := range shape {
		elements *= length
	}
	return bytesOf(elements, []byte(names[0]))
}

// fill takes from another what it lacks.
func (d *description) fill(from *description) {
	d.name, d.group, d.ranks = cmp.Or(d.name, from.name), cmp.Or(d.group, from.group), cmp.Or(d.ranks, from.ranks)
	if d.in < 0 && d.out < 0 && !from.taken { // a call may have several kernels
		d.in, d.out = from.in, from.out
	}
	d.members, d.first, d.stride = max(d.members, from.members), max(d.first, from.first), max(d.stride, from.stride)
	d.source, d.destination, d.number = max(d.source, from.source), max(d.destination, from.destination), max(d.number, from.number)
	from.taken = true
}

// operations are tried in order.
var operations = []struct {
	name      string
	operation trace.Operation
}{
	{"reducescatter", nccl.ReduceScatter}, {"allgather", nccl.Allgather}, {"allreduce", nccl.Allreduce}, {"barrier", nccl.Allreduce},
	{"alltoall", nccl.Alltoall}, {"broadcast", nccl.Broadcast}, {"reduce", nccl.Reduce}, {"gather", nccl.Gather}, {"scatter", nccl.Scatter},
	{"send", nccl.SendRecv}, {"recv", nccl.SendRecv},
}

func (d *description) call() trace.Call {
	c := trace.Call{Operation: trace.Unknown, Size: sim.Bytes(max(d.in, d.out))}
	name := strings.ReplaceAll(strings.ToLower(d.name), "_", "")
	for _, o := range operations {
		if strings.Contains(name, o.name) {
			c.Operation = o.operation
			break
		}
	}
	c.Shard = (c.Operation == nccl.Allgather || c.Operation == nccl.Gather) && d.out <= d.in
	return c
}

// enclose gives each collective what the ranges around its launch say.
func (p *profile) enclose(collectives []*task) {
	order := func(s section, thread int32, at int64) int {
		return cmp.Or(cmp.Compare(s.thread, thread), cmp.Compare(s.start, at))
	}
	slices.SortStableFunc(p.communicates, func(a, b section) int { return order(a, b.thread, b.start) })
	for _, t := range collectives {
		if t.launch == nil {
			continue
		}
		// Ranges nest only a few deep, and those that have ended lie between them.
		const mostTried = 64
		after := sort.Search(len(p.communicates), func(i int) bool { return order(p.communicates[i], t.launch.thread, t.launch.start) > 0 })
		var around []section
		for _, s := range slices.Backward(p.communicates[max(0, after-mostTried):after]) {
			if s.thread == t.launch.thread && s.end >= t.launch.end && len(around) < 3 {
				around = append(around, s)
			}
		}
		if i := slices.IndexFunc(around, func(s section) bool { return s.collective.whole }); i >= 0 {
			t.hasRecord = true
			if !around[i].collective.taken {
				p.claimWaits(around[i])
			}
			t.collective.fill(around[i].collective)
		}
		if i := slices.IndexFunc(around, func(s section) bool { return !s.collective.whole }); i >= 0 {
			t.collective.fill(around[i].collective)
			t.name = p.pool.Name([]byte(p.texts[around[i].name] + " " + p.texts[t.name]))
		}
	}
}

// ranksIn reads a list, or a string that holds one. It is nil if it is cut short or is none.
func ranksIn(text []byte) (ranks []int) {
	if json.Unmarshal(bytes.Trim(text, `"`), &ranks) != nil || len(ranks) == 0 || slices.Min(ranks) < 0 {
		return nil
	}
	slices.Sort(ranks)
	return slices.Compact(ranks)
}

// group returns a collective's, from whichever of its forms the trace has.
func (p *profile) group(d *description, rank *trace.Rank) trace.Group {
	g := trace.Group{Name: fmt.Sprintf("group %.80q", cmp.Or(d.group, d.ranks)), Ranks: ranksIn([]byte(d.ranks))}
	if g.Ranks == nil {
		g.Ranks = p.job.groups[d.group]
	}
	switch {
	case g.Ranks != nil:
	case d.members == 1:
		g.Ranks = []int{max(rank.Rank, 0)}
	case d.members > 0 && d.members == int64(p.job.world):
		g.Scope = trace.All
	case d.members > 0 && d.first >= 0 && d.stride > 0 && max(d.members, d.first, d.stride) < trace.MaxRanks:
		for member := range d.members {
			g.Ranks = append(g.Ranks, int(d.first+member*d.stride))
		}
	case d.members > 0:
		g.Scope = trace.Unclear
	default:
		g.Name, g.Scope = "all ranks", trace.All
		if p.job.world > 2 {
			rank.Note("the trace names no group for some collectives, so they are taken to span all ranks; newer releases of PyTorch record the groups")
		}
	}
	return g
}

// number gives the rank a call for each collective, in the order of their launches.
func (p *profile) number(collectives []*task, rank *trace.Rank, origin int64) {
	type groupKey struct {
		name, ranks string
		members     int64
	}
	groups, slots := map[groupKey]trace.Group{}, map[string]int32{}
	var members [][]*task
	for _, t := range collectives {
		d, c, g := t.collective, t.collective.call(), trace.Group{Scope: trace.Unclear}
		own := max(rank.Rank, 0)
		from, to := own, int(min(d.destination, trace.MaxRanks))
		if strings.Contains(d.name, "recv") {
			from, to = int(min(d.source, trace.MaxRanks)), own
		}
		switch key := (groupKey{d.group, d.ranks, d.members}); {
		case t.leftOver || c.Operation == trace.Unknown:
		case c.Operation != nccl.SendRecv:
			if _, known := groups[key]; !known {
				groups[key] = p.group(d, rank)
			}
			g = groups[key]
		case from >= 0 && to >= 0:
			g, c = trace.Message(fmt.Sprintf("the message from rank %d to rank %d", from, to), from, to, 0, c.Size)
		}
		slot, known := slots[g.Name]
		if !known {
			slot = int32(len(members))
			slots[g.Name], members, rank.Groups = slot, append(members, nil), append(rank.Groups, g)
		}
		c.Group, c.Name, c.Number = slot, t.name, int64(len(members[slot]))
		c.Start, c.End = sim.Time(t.start-origin)*sim.Nanosecond, sim.Time(t.end-origin)*sim.Nanosecond
		t.call, members[slot], rank.Calls = int32(len(rank.Calls)), append(members[slot], t), append(rank.Calls, c)
	}
	for slot, tasks := range members {
		g, last := &rank.Groups[slot], int64(-1)
		g.Numbered = g.Channel == 0 && !slices.ContainsFunc(tasks, func(t *task) bool {
			before := last
			last = t.collective.number
			return last <= before
		})
		for _, t := range tasks {
			if g.Numbered {
				rank.Calls[t.call].Number = t.collective.number
			}
		}
	}
}
