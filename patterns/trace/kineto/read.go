// Package kineto reads one rank's trace from the PyTorch profiler.
//
// A trace says when everything ran, and little of why. The graph that is made of it has
// the host's work, the launches, each stream's order, and the waits that the trace names
// or that follow from it. Each delay that those leave unexplained is kept as a fixed time.
package kineto

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"simrun/patterns/trace"
)

// ErrNoWork says that a JSON file has none of the profiler's events.
var ErrNoWork = errors.New("it has no events of the PyTorch profiler")

// maxSeen bounds all events, kept or not.
const maxSeen = 5 * trace.MaxEvents

// An interval is in nanoseconds.
type interval struct{ start, end int64 }

// A task is a kernel, a copy or a memset.
type task struct {
	interval
	correlation int64
	name        int32
	stream      int32
	// collective is set for one of NCCL's kernels.
	collective *description
	// blocks is set for a copy that holds the host up.
	blocks bool

	// The rest is worked out.
	launch *call
	planned
}

type callKind uint8

const (
	launches callKind = iota
	copiesAndWaits
	makesStreamWait
	waitsForStream
	waitsForDevice
)

// A call is one of CUDA or HIP, on the host.
type call struct {
	interval
	correlation int64
	thread      int32
	kind        callKind
	// own is set for a wait within a collective's call, and tasks holds what a launch launched.
	own   bool
	tasks []*task
}

// A section is a named range on the host.
type section struct {
	interval
	thread int32
	name   int32
	// collective is set for the ranges around one.
	collective *description
}

// A wait is what a cuda_sync record says of a call. A stream is -1 if it is not known.
type wait struct {
	stream, on int32
	// before is the correlation of the call that recorded the event.
	before int64
}

// A profile is what is kept of a file.
type profile struct {
	pool *trace.Pool
	job  job
	base int64
	seen int

	tasks                     []*task
	calls                     []*call
	annotations, communicates []section
	waits                     map[int64]wait
	// steps covers the step marks, and host all ranges on the host.
	steps, host interval
	gloo        bool

	// These number the names, the threads and the streams.
	names   map[string]int32
	texts   map[int32]string
	threads map[string]int32
	streams map[[2]int64]int32
}

var empty = interval{math.MaxInt64, math.MinInt64}

func (i interval) cover(other interval) interval {
	return interval{min(i.start, other.start), max(i.end, other.end)}
}

// Read streams a trace. The Rank is -1 if the file does not give it.
func Read(r io.Reader, pool *trace.Pool) (*trace.Rank, error) {
	p := &profile{
		pool: pool, job: job{rank: -1}, steps: empty, host: empty, waits: map[int64]wait{},
		names: map[string]int32{}, texts: map[int32]string{}, threads: map[string]int32{}, streams: map[[2]int64]int32{},
	}
	if err := p.read(&scanner{source: r}); err != nil {
		return nil, err
	}
	return p.build()
}

func (p *profile) read(s *scanner) error {
	var isList bool
	err := s.attempt(func() {
		isList = s.peek() == '['
		if !isList {
			s.expect('{')
		}
	})
	if isList {
		return p.readEvents(s)
	}
	for more := true; more && err == nil; {
		var key, value []byte
		err = s.attempt(func() {
			more, key = s.more('}'), nil
			if more {
				key = s.key()
			}
			if more && string(key) != "traceEvents" {
				value = s.value()
			}
		})
		switch name := string(key); {
		case err != nil:
		case name == "traceEvents":
			err = p.readEvents(s)
		case name == "baseTimeNanoseconds":
			p.base = integer(value, 0)
		case name == "distributedInfo":
			p.job = readJob(value)
		}
	}
	return err
}

// An event holds the text of its fields.
type event struct{ phase, category, name, thread, start, duration, args []byte }

func (p *profile) readEvents(s *scanner) error {
	err := s.attempt(func() { s.expect('[') })
	for more := true; more && err == nil; p.seen++ {
		if p.seen > maxSeen {
			return s.errorf("the file passes the limit of %d events; profile fewer steps", maxSeen)
		}
		var e event
		err = s.attempt(func() {
			e, more = event{}, s.more(']')
			if more {
				e.scan(s)
			}
		})
		if err == nil && string(e.phase) == "X" {
			if err := p.add(&e); err != nil {
				return s.errorf("%w", err)
			}
		}
	}
	return err
}

func (e *event) scan(s *scanner) {
	for s.expect('{'); s.more('}'); {
		switch key, value := s.key(), s.value(); string(key) {
		case "ph":
			e.phase = value
		case "cat":
			e.category = value
		case "name":
			e.name = value
		case "tid":
			e.thread = value
		case "ts":
			e.start = value
		case "dur":
			e.duration = value
		case "args":
			e.args = value
		}
	}
}

func (p *profile) add(e *event) error {
	var keep func(*event, interval)
	switch string(e.category) {
	case "kernel", "gpu_memcpy", "gpu_memset", "Kernel", "Memcpy", "Memset":
		keep = p.addTask
	case "cuda_runtime", "cuda_driver", "Runtime":
		keep = p.addCall
	case "cpu_op", "user_annotation", "Operator":
		keep = p.addSection
	case "cuda_sync":
		keep = p.addWait
	default:
		return nil
	}
	start, okStart := nanoseconds(e.start)
	duration, okDuration := nanoseconds(e.duration)
	switch {
	case !okStart || !okDuration && e.duration != nil:
		return fmt.Errorf("the event %.80q has ts %.30q and dur %.30q, which must be microseconds", e.name, e.start, e.duration)
	case len(p.tasks)+len(p.calls)+len(p.annotations)+len(p.communicates)+len(p.waits) >= trace.MaxEvents:
		return fmt.Errorf("the file passes the limit of %d kernels, launches, waits and annotations; profile fewer steps", trace.MaxEvents)
	}
	keep(e, interval{start, start + max(duration, 0)})
	return nil
}

// nanoseconds keeps all digits of a time since 1970, which a float would not.
func nanoseconds(microseconds []byte) (int64, bool) {
	const latest = 4e15
	var whole, fraction int64
	scale := int64(-1) // of the next digit of the fraction
	for _, c := range microseconds {
		switch digit := int64(c - '0'); {
		case c == '.' && scale < 0:
			scale = 100
		case digit > 9 || whole > latest/10:
			f, err := strconv.ParseFloat(string(microseconds), 64)
			return int64(math.Round(f * 1000)), err == nil && math.Abs(f) < latest
		case scale < 0:
			whole = 10*whole + digit
		default:
			fraction, scale = fraction+digit*scale, scale/10
		}
	}
	return 1000*whole + fraction, len(microseconds) > 0
}

// integer takes a number with or without a fraction.
func integer(text []byte, fallback int64) int64 {
	whole, _, _ := bytes.Cut(text, []byte("."))
	n, err := strconv.ParseInt(string(whole), 10, 64)
	if err != nil {
		return fallback
	}
	return n
}

func (p *profile) name(escaped []byte) int32 {
	number, known := p.names[string(escaped)]
	if !known {
		text := string(escaped)
		_ = json.Unmarshal([]byte(`"`+text+`"`), &text) // else it stays as it was written
		number = p.pool.Name([]byte(text))
		p.names[string(escaped)], p.texts[number] = number, text
	}
	return number
}

func (p *profile) thread(e *event) int32 {
	number, known := p.threads[string(e.thread)]
	if !known {
		number = int32(len(p.threads))
		p.threads[string(e.thread)] = number
	}
	return number
}

func (p *profile) stream(device, stream int64) int32 {
	if stream < 0 || stream == math.MaxUint32 {
		return -1
	}
	key := [2]int64{device, stream}
	if _, known := p.streams[key]; !known {
		p.streams[key] = int32(len(p.streams))
	}
	return p.streams[key]
}

func has(name []byte, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return bytes.Contains(name, []byte(part)) })
}

func begins(name []byte, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return bytes.HasPrefix(name, []byte(part)) })
}

func (p *profile) addTask(e *event, at interval) {
	t := &task{interval: at, correlation: -1, name: p.name(e.name), blocks: begins(e.name, "Memcpy") && has(e.name, "Pageable")}
	device, stream := int64(0), int64(-1)
	members(e.args, func(key, value []byte) {
		switch string(key) {
		case "correlation":
			t.correlation = integer(value, -1)
		case "device":
			device = integer(value, 0)
		case "stream":
			stream = integer(value, -1)
		}
	})
	if stream < 0 {
		stream = integer(bytes.TrimPrefix(e.thread, []byte("stream ")), 0)
	}
	t.stream = p.stream(device, stream&math.MaxInt32)
	if name := bytes.TrimPrefix(e.name, []byte("void ")); begins(name, "nccl", "rccl", "msccl") && has(name, "ernel") {
		t.collective = describe(nil, e.args)
	}
	p.tasks = append(p.tasks, t)
}

func (p *profile) addCall(e *event, at interval) {
	p.host = p.host.cover(at)
	var kind callKind
	switch name := e.name; {
	case has(name, "Launch"):
	case has(name, "StreamWaitEvent"):
		kind = makesStreamWait
	case has(name, "DeviceSynchronize", "CtxSynchronize") || string(name) == "cudaFree" || string(name) == "hipFree":
		kind = waitsForDevice
	case has(name, "Synchronize"):
		kind = waitsForStream
	case has(name, "Memcpy") && !has(name, "Async"):
		kind = copiesAndWaits
	case has(name, "Get", "Query", "Attribute", "Occupancy", "Capturing", "Record", "Error"):
		return
	}
	c := &call{interval: at, correlation: -1, kind: kind}
	members(e.args, func(key, value []byte) {
		if string(key) == "correlation" {
			c.correlation = integer(value, -1)
		}
	})
	c.thread = p.thread(e)
	p.calls = append(p.calls, c)
}

func (p *profile) addSection(e *event, at interval) {
	p.host = p.host.cover(at)
	isStep := begins(e.name, "ProfilerStep#")
	switch {
	case string(e.name) == "record_param_comms" || begins(e.name, "nccl:"):
		p.communicates = append(p.communicates, section{at, p.thread(e), p.name(e.name), describe(e.name, e.args)})
	case isStep || string(e.category) == "user_annotation":
		p.annotations = append(p.annotations, section{at, p.thread(e), p.name(e.name), nil})
	}
	if isStep {
		p.steps = p.steps.cover(at)
	}
	p.gloo = p.gloo || begins(e.name, "gloo:")
}

func (p *profile) addWait(e *event, _ interval) {
	numbers := map[string]int64{"correlation": -1, "device": 0, "stream": -1, "wait_on_stream": -1, "wait_on_cuda_event_record_corr_id": -1}
	members(e.args, func(key, value []byte) {
		if fallback, wanted := numbers[string(key)]; wanted {
			numbers[string(key)] = integer(value, fallback)
		}
	})
	w := wait{p.stream(numbers["device"], numbers["stream"]), p.stream(numbers["device"], numbers["wait_on_stream"]), numbers["wait_on_cuda_event_record_corr_id"]}
	if w.before < 0 {
		w.on = -1
	}
	p.waits[numbers["correlation"]] = w
}
