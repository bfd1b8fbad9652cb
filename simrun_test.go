package simrun_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"simrun"
	"simrun/lb"
	"simrun/patterns"
	"simrun/patterns/collective"
	"simrun/sim"
	"simrun/topology"
)

func Example() {
	results, _, err := simrun.Run(context.Background(), simrun.Builtin(), "pipeline", "sweep.ranks=[4, 8]")
	if err != nil {
		log.Fatal(err)
	}
	for row := range results.Summary.Rows {
		fmt.Println(results.Summary.Cell(row, "ranks"), results.Summary.Cell(row, "mean_s"), results.Summary.Cell(row, "step.wait_s"))
	}
	// Output:
	// 4 110.0 ms 20.00 ms
	// 8 150.0 ms 40.00 ms
}

// A chain joins each node's switch to the next one's.
type chain struct {
	link   topology.Link
	cables topology.Cables
}

func (c chain) Lay(s topology.Site) (topology.Wiring, error) {
	c.cables = s.AddCables(s.Nodes-1, c.link, func(i int32) (from, to topology.Vertex) { return c.SwitchOf(i), c.SwitchOf(i + 1) })
	return c, nil
}

func (chain) SwitchOf(port int32) topology.Vertex { return topology.Vertex{Kind: "hub", Number: port} }

func (c chain) Route(route []topology.LinkID, a, b int32, _ topology.Flow) []topology.LinkID {
	for ; a < b; a++ {
		route = append(route, c.cables.Forward(a))
	}
	for ; a > b; a-- {
		route = append(route, c.cables.Backward(a-1))
	}
	return route
}

// A lob is one message from the first rank to the last.
type lob struct{ size sim.Bytes }

func (l lob) React(c *patterns.Context, w patterns.Wake) {
	switch last := c.Size() - 1; {
	case w.Reason != patterns.Begin:
	case c.Member() == 0:
		c.Send(last, 0, l.size)
	case c.Member() == last:
		c.Recv(0, 0)
	}
}

func TestARegisteredPatternRunsOnARegisteredFabric(t *testing.T) {
	delay, size := simrun.TimeKey("cluster.fabric.delay", `"1us"`, "Of a cable."), simrun.SizeKey("pattern.weight", `"50MB"`, "Of the message.")
	r := simrun.Builtin()
	r.Fabrics = append(r.Fabrics, simrun.Fabric{Name: "chain", Keys: []*simrun.KeyInfo{delay.KeyInfo}, Read: func(r *simrun.Reader, p *simrun.Point) topology.Fabric {
		return chain{link: topology.Link{Bandwidth: p.Cluster.NIC.Bandwidth, Latency: delay.Get(r)}}
	}})
	r.Patterns = append(r.Patterns, simrun.Pattern{Name: "lob", Keys: []*simrun.KeyInfo{size.KeyInfo}, Operation: func(r *simrun.Reader, _ *simrun.Point, _ patterns.Shape) simrun.Workload {
		return simrun.Workload{Start: simrun.Stateless(lob{size.Get(r)})}
	}})
	for _, pattern := range [][]string{{"pattern.kind=lob"}, {"pattern.kind=sequence", "pattern.step=[{kind=lob, weight=50MB}]"}} {
		results, _, err := simrun.Run(t.Context(), r, "ideal", append(pattern, "sweep.nnodes=5", "cluster.fabric.kind=chain", "cluster.fabric.delay=[1us, 3us]")...)
		if err != nil {
			t.Fatal(err)
		}
		for row, want := range []float64{1004e-6, 1012e-6} { // 50 MB at 50 GB/s, and four cables
			if got := results.Summary.Cell(row, "mean_s").Number; got != want {
				t.Errorf("%v: row %d took %v, want %v", pattern, row, got, want)
			}
		}
	}
}

// lazy doubles, but leaves out the ranks that have no peer.
type lazy struct{ buffer patterns.Span }

func (l lazy) React(c *patterns.Context, _ patterns.Wake) {
	for s := c.State(); !c.Waiting() && 1<<s.Step < c.Size(); s.Step++ {
		if peer := c.Member() ^ 1<<s.Step; peer < c.Size() {
			c.Send(peer, 0, l.buffer.Size).Carry(l.buffer, patterns.Combine)
			c.Recv(peer, 0)
		}
	}
}

func TestWhatIsWrongInARegistryIsRefused(t *testing.T) {
	with := func(name string) simrun.Registry {
		r := simrun.Builtin()
		r.Algorithms = append(r.Algorithms, collective.Define(collective.Allreduce, name, func(size sim.Bytes, _ patterns.Layout) patterns.Machine {
			return lazy{patterns.Span{Size: size}}
		}))
		r.Balancers = append(r.Balancers, lb.Define("lossy", false, func(context.Context, *lb.Problem, lb.Options) ([]int32, error) { return nil, nil }))
		return r
	}
	for _, c := range []struct {
		registry        simrun.Registry
		overrides, want string
	}{
		{with("lazy"), "pattern.algorithm=lazy sweep.nnodes=[2,3,4]", "lazy fails its check on 3 ranks: wrong allreduce"},
		{with("lazy"), "pattern.algorithm=lazy sweep.nnodes=511", "lazy fails its check on 255 ranks"},
		{with("lazy"), "pattern.kind=phases balancer.strategy=lossy balancer.period=1 sweep.nnodes=2", "lossy placed 0 of"},
		{with("Ring"), "", `"Ring" is taken by another allreduce algorithm`},
		{simrun.Registry{}, "", "add to what Builtin returns"},
	} {
		if _, _, err := simrun.Run(t.Context(), c.registry, "ideal", strings.Fields(c.overrides)...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.overrides, err, c.want)
		}
	}
}

// The example is built as a user would: in a module of its own.
func TestTheExampleProgramDoesAllThatSimrunDoes(t *testing.T) {
	here, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	run := func(program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		var stderr strings.Builder
		cmd.Dir, cmd.Stderr = dir, &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, &stderr)
		}
		return string(out)
	}
	read := func(name string) string {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	source := read("docs/extending/main.go")
	if lines := strings.Count(source, "\n"); lines >= 120 {
		t.Errorf("the example has %d lines", lines)
	}
	for name, text := range map[string]string{
		"main.go": source, "go.sum": read("go.sum"), "loads.csv": "object,gpu_load,pe\na,4,0\nb,3,0\nc,2,0\nd,1,0\n",
		"go.mod": strings.Replace(read("go.mod"), "module simrun", "module mine", 1) + fmt.Sprintf("require simrun v0.0.0\nreplace simrun => %q\n", here),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	mine := filepath.Join(dir, "mine.exe")
	run("go", "build", "-o", mine)

	for _, setup := range []string{"dgx-h100", "ideal --set network.model=loggops", "gb200-nvl72 --set noise.message_jitter=1us"} {
		rows := func(algorithm string) string {
			return run(mine, strings.Fields(setup+" --set sweep.nnodes=[2,4,8] --set pattern.size=[8,1MiB] --format csv --set pattern.algorithm="+algorithm)...)
		}
		if own, builtin := rows("example-doubling"), rows("recursive-doubling"); own != builtin {
			t.Errorf("on %s, the example gives\n%sand its twin\n%s", setup, own, builtin)
		}
	}
	for command, want := range map[string]string{
		"explain dgx-h100 --set pattern.algorithm=example-doubling --set sweep.nnodes=2":                                "allreduce (example-doubling)",
		"plot results/dgx-h100 --set plot.y=busbw":                                                                      "figure.pdf",
		"ideal --no-files --set pattern.kind=phases --set balancer.strategy=[none,example-greedy] --set sweep.nnodes=4": "example-greedy",
		"balance loads.csv --gpus 2 --strategy example-greedy --format json":                                            `"max_gpu_load":5,`,
	} {
		if got := run(mine, strings.Fields(command)...); !strings.Contains(got, want) {
			t.Errorf("%s printed\n%s", command, got)
		}
	}
}
