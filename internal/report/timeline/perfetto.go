package timeline

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"simrun/patterns/graph"
	"simrun/sim"
)

// PerfettoLimit keeps a trace to some tens of megabytes, which a browser opens at once.
var PerfettoLimit = Limit{Ranks: 1024, Events: 400_000}

// An event is one of Chrome's trace format, which Perfetto reads.
type event struct {
	Name     string   `json:"name"`
	Category string   `json:"cat,omitempty"`
	Phase    string   `json:"ph"`
	Process  int      `json:"pid"`
	Thread   int      `json:"tid"`
	Start    float64  `json:"ts"`
	Duration *float64 `json:"dur,omitempty"`
	// An arrow joins the two events that have the same Bind.
	Bind    int  `json:"bind_id,omitempty"`
	FlowOut bool `json:"flow_out,omitempty"`
	FlowIn  bool `json:"flow_in,omitempty"`
	Args    args `json:"args,omitzero"`
}

type args struct {
	Name  string     `json:"name,omitempty"`
	Order *int       `json:"sort_index,omitempty"`
	Rank  *int32     `json:"rank,omitempty"`
	Bytes *sim.Bytes `json:"bytes,omitempty"`
}

// A slice is an event before it has a thread.
type slice struct {
	event
	track      string
	start, end sim.Time
}

// pathProcess holds the critical path; rank r is process r+firstRank. Perfetto
// keeps process 0 for the idle task.
const pathProcess, firstRank = 1, 2

func (t *Timeline) slices() []slice {
	all := make([]slice, 0, len(t.critical)+len(t.work)+2*len(t.messages))
	for i, a := range t.critical {
		e := event{Name: a.Part.String(), Category: "critical", Process: pathProcess, Args: args{Rank: &t.critical[i].Rank}}
		all = append(all, slice{e, "critical path", a.Start, a.End})
	}
	for _, a := range t.work {
		e := event{Name: workName(a), Category: "work", Process: int(a.Rank) + firstRank}
		all = append(all, slice{e, t.survey.LaneName(a.Lane), a.Start, a.End})
	}
	all = t.appendSteps(all)
	for i, m := range t.messages {
		e := event{Category: "message", Args: args{Bytes: &t.messages[i].size}}
		if m.isMigration() {
			e.Category = "migration"
		}
		if t.has(m.Src) && t.has(m.Dst) {
			e.Bind = i + 1
		}
		if sent := e; t.has(m.Src) {
			sent.Name, sent.Process, sent.FlowOut = fmt.Sprintf("%s to %d", e.Category, m.Dst), int(m.Src)+firstRank, e.Bind != 0
			all = append(all, slice{sent, e.Category + "s", m.issued, m.arrived})
		}
		if t.has(m.Dst) {
			e.Name, e.Process, e.FlowIn = fmt.Sprintf("%s from %d", e.Category, m.Src), int(m.Dst)+firstRank, e.Bind != 0
			all = append(all, slice{e, "arrivals", m.arrived, m.arrived})
		}
	}
	return all
}

func (t *Timeline) appendSteps(all []slice) []slice {
	if t.graph == nil {
		return all
	}
	for _, s := range t.graph.critical[max(0, len(t.graph.critical)-PerfettoLimit.Events):] {
		e := event{Name: t.graph.run.NameOf(s.node), Category: "critical", Process: pathProcess, Args: args{Rank: new(s.rank)}}
		all = append(all, slice{e, "critical steps", s.start, s.end})
	}
	for _, s := range t.graph.steps {
		track := "communication"
		if s.node.Computes() {
			track = t.survey.LaneName(s.node.Processor())
		} else if s.node.Op == graph.Repeat {
			track = "sections"
		}
		all = append(all, slice{event{Name: t.graph.run.NameOf(s.node), Category: "step", Process: int(s.rank) + firstRank}, track, s.start, s.end})
	}
	return all
}

// microseconds rounds to the nanoseconds that Perfetto keeps. Rounding both ends
// of a slice alike keeps it from overlapping the next.
func microseconds(from, to sim.Time) float64 {
	nearest := func(t sim.Time) sim.Time { return (t + sim.Nanosecond/2) / sim.Nanosecond }
	return float64(nearest(to)-nearest(from)) / 1000
}

// WritePerfetto writes the timeline as JSON, with a process for each rank.
func (t *Timeline) WritePerfetto(w io.Writer, title string) error {
	out, separator := bufio.NewWriter(w), `{"displayTimeUnit": "ns", "traceEvents": [`
	write := func(e event) {
		line, _ := json.Marshal(e) // it holds only text and finite numbers
		out.WriteString(separator + "\n")
		out.Write(line)
		separator = ","
	}
	name := func(process int, text string) {
		write(event{Name: "process_name", Phase: "M", Process: process, Args: args{Name: text}})
		write(event{Name: "process_sort_index", Phase: "M", Process: process, Args: args{Order: &process}})
	}
	name(pathProcess, title)
	for _, rank := range t.ranks {
		name(rank+firstRank, fmt.Sprintf("rank %d (%s)", rank, t.topology.NodeName(int(t.topology.Node(int32(rank))))))
	}

	all := t.slices()
	slices.SortStableFunc(all, func(a, b slice) int {
		return cmp.Or(cmp.Compare(a.Process, b.Process), cmp.Compare(a.track, b.track), cmp.Compare(a.start, b.start))
	})
	// The slices of a thread must nest, so one that finds all of its track's
	// threads busy opens another. Threads are numbered apart from the processes.
	var threads sim.Heap
	last := t.topology.Ranks() + firstRank
	for i, s := range all {
		if i == 0 || s.Process != all[i-1].Process || s.track != all[i-1].track {
			threads = threads[:0]
		}
		if len(threads) > 0 && threads[0].At <= s.start {
			s.Thread = int(threads.Pop().Ref)
		} else {
			last++
			s.Thread = last
			write(event{Name: "thread_name", Phase: "M", Process: s.Process, Thread: s.Thread, Args: args{Name: s.track}})
		}
		threads.Push(sim.Event{At: s.end, Seq: uint64(s.Thread), Ref: int32(s.Thread)})
		s.Phase, s.Start, s.Duration = "X", microseconds(0, s.start), new(microseconds(s.start, s.end))
		write(s.event)
	}
	out.WriteString("\n]}\n")
	return out.Flush()
}
