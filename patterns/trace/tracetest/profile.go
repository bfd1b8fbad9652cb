package tracetest

import (
	"bufio"
	"fmt"
	"strings"
)

// A Profile is one rank's trace from the PyTorch profiler. Its times are microseconds.
type Profile struct {
	Rank, World int
	// Clock is added to each time.
	Clock float64

	events      []byte
	correlation int
}

// The streams that a Profile's helpers use.
const (
	MainStream = 7
	NCCLStream = 20
)

// Event adds one of any category. Its arguments are the members of a JSON object.
func (p *Profile) Event(category, name string, thread int, start, duration float64, args string) {
	p.events = fmt.Appendf(p.events, ",\n  {\n    \"ph\": \"X\", \"cat\": %q, \"name\": %q, \"pid\": 1, \"tid\": %d,\n    \"ts\": %.3f, \"dur\": %.3f,\n    \"args\": {%s}\n  }",
		category, name, thread, p.Clock+start, duration, args)
}

// Range adds an annotation on the host, such as "ProfilerStep#1".
func (p *Profile) Range(name string, start, duration float64, args string) {
	p.Event("user_annotation", name, 1, start, duration, args)
}

// Call adds one of CUDA, and returns its correlation.
func (p *Profile) Call(name string, start, duration float64) int {
	p.correlation++
	p.Event("cuda_runtime", name, 1, start, duration, fmt.Sprintf(`"cbid": 211, "correlation": %d`, p.correlation))
	return p.correlation
}

// Kernel adds one with its launch, which takes 1 us.
func (p *Profile) Kernel(name string, stream int, launch, start, duration float64, args ...string) {
	own := fmt.Sprintf(`"device": 0, "stream": %d, "correlation": %d, "grid": [132, 1, 1]`, stream, p.Call("cudaLaunchKernel", launch, 1))
	p.Event("kernel", name, stream, start, duration, strings.Join(append(args, own), ", "))
}

// Collective adds one of so many bytes on some ranks, as newer releases record it. Its call
// on the host, with the wait for the main stream, takes from 2 us before the launch to 2 us after.
func (p *Profile) Collective(name string, bytes int, ranks []int, launch, start, duration float64, args ...string) {
	list := strings.ReplaceAll(fmt.Sprint(ranks), " ", ", ")
	about := strings.Join(append(args, fmt.Sprintf(`"Collective name": %q, "In msg nelems": %d, "Out msg nelems": %[2]d, "dtype": "Byte", `+
		`"Group size": %d, "Process Group Name": %q, "Process Group Ranks": %[4]q`, name, bytes, len(ranks), list)), ", ")
	p.Event("cpu_op", "record_param_comms", 1, launch-2, 4, about)
	p.Call("cudaStreamWaitEvent", launch-1, 0.5)
	p.Kernel("ncclDevKernel_Generic", NCCLStream, launch, start, duration, about)
}

// JSON returns the file.
func (p *Profile) JSON() []byte {
	return fmt.Appendf(nil, "%s%s\n]}\n", p.head(), p.events)
}

func (p *Profile) head() string {
	return fmt.Sprintf(`{"schemaVersion": 1, "distributedInfo": {"backend": "nccl", "rank": %d, "world_size": %d}, "traceEvents": [`+"\n"+
		`  {"ph": "M", "name": "process_name", "pid": 1, "tid": 0, "args": {"name": "python"}}`, p.Rank, p.World)
}

// DataParallel writes a rank's profile of some steps. Each has a forward pass of 2 ms and a
// backward pass of 1 ms for each bucket of gradients, in so many kernels each. The optimizer, of
// 1 ms, waits for the buckets' allreduces, which have 25 MB and took 1.2 ms each.
func DataParallel(w *bufio.Writer, rank, world, steps, buckets, kernels int) {
	p, all := &Profile{Rank: rank, World: world, Clock: 1e9}, make([]int, world)
	for i := range all {
		all[i] = i
	}
	var host float64
	w.WriteString(p.head())
	for step := range steps {
		began, gpu, network := host, host+10, 0.0
		work := func(name string, duration float64) {
			for range kernels {
				p.Event("cpu_op", "aten::mm", 1, host, 1.5, `"Input Dims": [[4096, 1024], [1024, 4096]], "Input type": ["c10::BFloat16", "c10::BFloat16"]`)
				p.Kernel(name, MainStream, host, gpu, duration/float64(kernels))
				host, gpu = host+2, gpu+duration/float64(kernels)
			}
		}
		work("forward_gemm", 2000)
		for range buckets {
			work("backward_gemm", 1000)
			network = max(network, gpu)
			p.Collective("allreduce", 25e6, all, host+2, network, 1200)
			host, network = host+5, network+1200
		}
		p.Call("cudaStreamWaitEvent", host, 1)
		host, gpu = host+1, network
		work("optimizer_step", 1000)
		p.Call("cudaStreamSynchronize", host, gpu-host)
		host = gpu
		p.Range(fmt.Sprint("ProfilerStep#", step+1), began, host-began, "")
		w.Write(p.events)
		p.events = p.events[:0]
	}
	w.WriteString("\n]}\n")
}

// Text returns what a writer such as DataParallel writes.
func Text(write func(*bufio.Writer)) string {
	var b strings.Builder
	w := bufio.NewWriter(&b)
	write(w)
	_ = w.Flush() // a Builder takes everything
	return b.String()
}
