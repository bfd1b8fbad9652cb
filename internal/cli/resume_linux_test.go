package cli_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
)

// longSweep has 60 points and takes long enough to be stopped among them.
const longSweep = `
sweep = { start_nnodes = 2, end_nnodes = 31, num_sets = 5, num_ops = 10 }
pattern.tree_type = ["deep", "binary"]
network.model = "loggops"
noise.message_jitter = "100ns"
plot.formats = ["svg"]
`

// A workspace is a folder with a scenario, in which simrun runs as a process.
type workspace struct {
	*testing.T
	dir string
	env []string
}

func newWorkspace(t *testing.T, file, scenario string) workspace {
	w := workspace{T: t, dir: t.TempDir()}
	w.must(os.WriteFile(filepath.Join(w.dir, file), []byte(scenario), 0o666))
	return w
}

func (w workspace) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w workspace) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = w.dir, append(os.Environ(), w.env...)
	return cmd
}

// run fails the test unless the command ends with that status.
func (w workspace) run(status int, name string, args ...string) (stdout, stderr string) {
	w.Helper()
	var out, messages strings.Builder
	cmd := w.command(name, args...)
	cmd.Stdout, cmd.Stderr = &out, &messages
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		w.Fatalf("%s %q: %v, want status %d\n%s", name, args, err, status, &messages)
	}
	return out.String(), messages.String()
}

func (w workspace) files(dir string) map[string]string {
	entries, err := os.ReadDir(filepath.Join(w.dir, dir))
	w.must(err)
	files := map[string]string{}
	for _, e := range entries {
		data, _ := os.ReadFile(filepath.Join(w.dir, dir, e.Name())) // a folder shows as empty
		files[e.Name()] = string(data)
	}
	return files
}

func (w workspace) await(what string, happened func() bool) {
	w.Helper()
	for start := time.Now(); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			w.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestAStoppedSweepEndsInTheSameBytes(t *testing.T) {
	w := newWorkspace(t, "long.toml", longSweep)
	want, _ := w.run(0, "simrun", "long.toml", "--out", "whole")
	signal := func(s syscall.Signal, status int) func(out string) {
		return func(out string) {
			cmd := w.command("simrun", "long.toml", "--out", out, "--workers", "1")
			w.must(cmd.Start())
			w.await("a point", func() bool {
				journals, _ := filepath.Glob(filepath.Join(w.dir, out, "*", "*.points"))
				text, _ := os.ReadFile(strings.Join(journals, ""))
				return bytes.Count(text, []byte("\n")) > 2
			})
			w.must(cmd.Process.Signal(s))
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() != status {
				t.Errorf("after %v: %v, want status %d", s, err, status)
			}
		}
	}
	for out, stop := range map[string]func(string){
		"interrupt": signal(syscall.SIGINT, 130),
		"kill":      signal(syscall.SIGKILL, -1),
		// A limit on the size of files cuts a write short as a full disk does.
		"full": func(out string) { w.run(1, "sh", "-c", "ulimit -f 20; exec simrun long.toml --out "+out) },
	} {
		stop(out)
		got, messages := w.run(0, "simrun", "long.toml", "--out", out)
		if diff := cmp.Diff(w.files("whole"), w.files(out)); got != want || diff != "" || !strings.Contains(messages, "resuming") {
			t.Errorf("after %s: %s%s%s", out, messages, cmp.Diff(want, got), diff)
		}
	}
}

func TestTheBarShowsOnATerminalOnly(t *testing.T) {
	w := newWorkspace(t, "long.toml", strings.Replace(longSweep, "num_sets = 5", "num_sets = 1", 1))
	want, messages := w.run(0, "simrun", "long.toml", "--no-files")
	if messages != "" {
		t.Errorf("a pipe got %q", messages)
	}
	screen, terminal := openTerminal(w)
	var got strings.Builder
	cmd := w.command("simrun", "long.toml", "--no-files")
	cmd.Stdout, cmd.Stderr = &got, terminal
	w.must(cmd.Start())
	w.must(terminal.Close())
	shown, _ := io.ReadAll(screen) // it ends in an error, when the process does
	if w.must(cmd.Wait()); got.String() != want || !bytes.Contains(shown, []byte("/60 points [")) {
		t.Errorf("the terminal got %q, and the results differ by %s", shown, cmp.Diff(want, got.String()))
	}
}

func openTerminal(w workspace) (screen, terminal *os.File) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		w.Skip("there are no terminals here:", err)
	}
	w.Cleanup(func() { screen.Close() })
	w.must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	w.must(unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	w.must(err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	w.must(err)
	return screen, terminal
}
