package main

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"

	"simrun/patterns/trace/tracetest"
)

// astraCluster is ASTRA-sim's nodes of 8 on a switch, with a second switch between nodes.
const astraCluster = `[cluster]
preset = "ideal"
gpus_per_node = 8
intra = { bandwidth = "400GiB/s", latency = "500ns" }
nic = { per_node = 8, bandwidth = "50GiB/s", latency = "1us" }
`

// An inputs writes some files, by name.
type inputs map[string]func(*bufio.Writer)

func transformer(copies int) inputs {
	files := inputs{}
	for name, contents := range tracetest.Transformer(copies, 8, 32) {
		files[name] = func(w *bufio.Writer) { w.Write(contents) }
	}
	return files
}

func packed(write func(*bufio.Writer)) func(*bufio.Writer) {
	return func(w *bufio.Writer) {
		z := gzip.NewWriter(w)
		text := bufio.NewWriter(z)
		write(text)
		_, _ = text.Flush(), z.Close() // w keeps the error
	}
}

// traces times the reading and the replay of Chakra traces, profiles and MSCCL schedules.
func traces(b *bench) error {
	const trace, ring = "[pattern]\nkind = \"trace\"\nfile = %q\n", `algorithm = "ring"`
	profile := func(w *bufio.Writer) { tracetest.DataParallel(w, 0, 2, 100, 8, 200) }
	large := transformer(64)
	b.header("input", "MB", "CPU s", "MiB", "simulated s")
	for _, row := range []struct {
		name, folder string
		files        inputs
		scenario     string
	}{
		{"Chakra, 64 ranks, ring", "chakra-64", transformer(8), astraCluster + trace + ring},
		{"Chakra, 512 ranks, ring", "chakra-512", large, astraCluster + trace + ring},
		{"Chakra, 512 ranks, NCCL on dgx-h100", "chakra-512", large, trace},
		{"a profile of 220,000 kernels", "profile", inputs{"rank0.json": profile}, trace},
		{"the profile, gzipped", "profile-gz", inputs{"rank0.json.gz": packed(profile)}, trace},
		{
			"an MSCCL ring of 128 ranks and 8 channels, at 1 GiB", "ring", inputs{"ring.xml": func(w *bufio.Writer) { tracetest.Ring(w, 128, 8, "Simple") }},
			"sweep.timing = \"single\"\n[pattern]\nalgorithm = \"msccl\"\nsize = \"1GiB\"\nfile = \"%s/ring.xml\"",
		},
	} {
		if !b.wants(row.name) {
			continue
		}
		size, err := b.generateAll(row.folder, row.files)
		if err != nil {
			return err
		}
		s, err := b.simulate(fmt.Sprintf(row.scenario, row.folder))
		if err != nil {
			return err
		}
		b.row(row.name, figure(size/1e6), figure(s.cpu), figure(s.mib), fmt.Sprintf("%.6g", s.row["mean_s"]))
	}
	return nil
}

// generateAll writes files into a folder, and returns their size.
func (b *bench) generateAll(folder string, files inputs) (size float64, err error) {
	if err := os.MkdirAll(b.path(folder), 0o777); err != nil {
		return 0, err
	}
	for name, write := range files {
		path := filepath.Join(folder, name)
		if err := b.generate(path, write); err != nil {
			return 0, err
		}
		info, err := os.Stat(b.path(path))
		if err != nil {
			return 0, err
		}
		size += float64(info.Size())
	}
	return size, nil
}
