package cli_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const slurmConf = `
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=%[1]d
SlurmdPort=%[2]d
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=%[3]s
SlurmdUser=%[3]s
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
StateSaveLocation=%[4]s/state
SlurmdSpoolDir=%[4]s/spool
SlurmctldPidFile=%[4]s/slurmctld.pid
SlurmdPidFile=%[4]s/slurmd.pid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=localhost NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=only Nodes=localhost State=UP
`

// startSlurm runs a controller and a node on the loopback address until the test
// ends. It has no default partition, so a job runs only if its options get through.
func startSlurm(w *workspace) {
	programs := map[string]string{}
	for _, name := range []string{"slurmctld", "slurmd", "sbatch"} {
		path, err := exec.LookPath(name)
		if err != nil {
			path, err = exec.LookPath("/usr/sbin/" + name)
		}
		if programs[name] = path; err != nil {
			w.Skipf("Slurm is not installed (no %s); .ci/install-slurm installs it", name)
		}
	}
	me, err := user.Current()
	w.must(err)
	// The daemons' sockets need a shorter path than the test's own folder has.
	dir, err := os.MkdirTemp("", "slurm") //nolint:usetesting
	w.must(err)
	w.Cleanup(func() { os.RemoveAll(dir) })
	conf, ports := filepath.Join(dir, "slurm.conf"), freePorts(*w)
	w.must(os.WriteFile(conf, fmt.Appendf(nil, slurmConf, ports[0], ports[1], me.Username, dir), 0o600))
	w.env = []string{"SLURM_CONF=" + conf}

	log, err := os.Create(filepath.Join(dir, "log"))
	w.must(err)
	w.Cleanup(func() {
		if text, _ := os.ReadFile(log.Name()); w.Failed() {
			w.Logf("Slurm's log:\n%s", text)
		}
		log.Close()
	})
	for _, daemon := range []*exec.Cmd{w.command(programs["slurmctld"], "-D", "-c"), w.command(programs["slurmd"], "-D", "-N", "localhost")} {
		daemon.Stdout, daemon.Stderr = log, log
		daemon.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		w.must(daemon.Start())
		w.Cleanup(func() { _, _ = daemon.Process.Kill(), daemon.Wait() })
	}
	w.await("Slurm's node", func() bool {
		state, _ := w.command("sinfo", "--noheader", "--format=%t").Output()
		return string(state) == "idle\n"
	})
}

func freePorts(w workspace) (ports [2]int) {
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		w.must(err)
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports
}

func TestSubmitOnSlurm(t *testing.T) {
	t.Parallel()
	// Names that a shell, or Slurm's patterns for logs, would make something of.
	const file, out = "it's $(touch run).toml", "a `touch run` \"b\" %j\n#SBATCH --hold"
	const scenario = `
		sweep.nnodes = [1, 2, 3]
		pattern = { tree_type = ["deep", "binary"], size = [8, 1024] }
		noise.message_jitter = "100ns"
		plot.formats = ["svg"]`
	w := newWorkspace(t, file, scenario)
	startSlurm(&w)
	want, _ := w.run(0, "simrun", file, "--out", "whole", "--format", "csv")
	submit := func(status int, args ...string) (stdout, stderr string) {
		t.Helper()
		return w.run(status, "simrun", append([]string{"submit", file, "--shards", "4", "--out", out}, args...)...)
	}
	expect := func(text, part string) {
		t.Helper()
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}

	_, messages := submit(1, "--", "--partition=none")
	expect(messages, "invalid partition")

	// The jobs are held, so that one task can be lost and the file can change.
	script, _ := submit(0, "--print", "--", "--partition", "only", "--hold")
	sent, _ := w.run(0, "sh", "-c", script)
	jobs := strings.Fields(sent)
	_, messages = submit(1)
	expect(messages, "still has jobs in the queue")
	w.must(os.WriteFile(filepath.Join(w.dir, file), []byte("no TOML"), 0o666))
	w.run(0, "scancel", jobs[0]+"_3")
	w.run(0, "scontrol", "release", jobs[0]+"_[1,2,4]", jobs[1])
	w.await("the jobs", func() bool {
		queue, _ := w.run(0, "squeue", "--noheader")
		return queue == ""
	})
	expect(w.files(filepath.Join(out, "simrun-unfinished"))["merge.log"], "merged:\nshard 3/4 is missing\nRun")

	w.must(os.WriteFile(filepath.Join(w.dir, file), []byte(scenario), 0o666))
	got, messages := submit(0, "--wait", "--format", "csv", "--", "--partition=only")
	expect(messages, "sent 1 of 4 shards")
	if diff := cmp.Diff(want, got) + cmp.Diff(w.files("whole"), w.files(out)); diff != "" {
		t.Error(diff)
	}
	if files := w.files("."); len(files) != 3 {
		t.Errorf("beside the scenario and the two runs there is more: %q", files)
	}
}
