package main

import (
	"fmt"
	"os"
	"strings"
)

// trainingSuite times steps, searches and calibrations through the command.
func trainingSuite(b *bench) error {
	const (
		large = "training --no-files --set model.preset=llama3-405b --set sweep.nnodes=2048 --set sweep.num_sets=1"
		named = large + " --set training={tp=8,pp=16,cp=1}"
	)
	var table strings.Builder
	table.WriteString("model,gpus,seq,global_batch,tp,pp,cp,micro_batch,virtual_stages,zero_stage,recompute,step_s\n")
	for i := range 100 {
		gpus := 64 << (i % 4)
		fmt.Fprintf(&table, "llama3-70b,%d,4096,1024,%d,%d,1,%d,1,%d,full,%g\n", gpus, 2<<(i/4%3), 1<<(i/12%4), 1+i/48%2, i%3%2, (6000+20*float64(i))/float64(gpus))
	}
	if err := os.WriteFile(b.path("steps.csv"), []byte(table.String()), 0o666); err != nil {
		return err
	}
	b.header("training", "CPU s", "MiB")
	for _, row := range [][2]string{
		{"Llama 3.1 405B on 16,384 GPUs, TP 8 and PP 16", named},
		{"the same with a slow GPU", named + " --set noise.slow_gpus=5000"},
		{"the same with a slow NIC", named + " --set noise.slow_nics=5000"},
		{"the same with 2% compute jitter", named + " --set noise.compute_jitter=2%"},
		{"the same on a 4:1 fabric", named + " --set cluster.fabric.oversubscription=4"},
		{"the same with every choice left to the search", large},
		{"DeepSeek-V3 on 2,048 GPUs with skewed routing, searched", "training --no-files --set model.preset=deepseek-v3 --set sweep.nnodes=256 --set training={seq=4096,routing_skew=0.3}"},
		{"plan for Llama 3 70B on 1,024 GPUs", "plan training --set sweep.nnodes=128"},
		{"plan for the same on 1,200 GPUs, 2:1 with ECMP", "plan training --set sweep.nnodes=150 --set training.global_batch=1200 --set cluster.fabric={oversubscription=2,routing=ecmp}"},
		{"calibrate on 100 runs of up to 512 GPUs", "calibrate steps.csv --cluster dgx-h100"},
		{"validate the same", "validate steps.csv --cluster dgx-h100 --no-files"},
	} {
		if !b.wants(row[0]) {
			continue
		}
		c, err := b.process(0, b.binary, strings.Fields(row[1])...)
		if err != nil {
			return err
		}
		b.row(row[0], figure(c.cpu), figure(c.mib))
	}
	return nil
}
