package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/patterns/training"
	"simrun/patterns/training/model"
	"simrun/sim"
)

// A Step is a row of a table of training runs. Its numbers are zero where it has none.
type Step struct {
	// Label names it in a message.
	Label string
	// Settings has the cells of the columns that StepColumns names, unless they are blank.
	Settings map[string]string
	// Model, if the Settings have no shape, names a preset.
	Model string

	GPU                            string
	GPUs, Nodes, GPUsPerNode, NICs int
	// Memory is in GiB, and the rates in Gb/s.
	Memory, NICRate, NodeRate float64
}

// StepColumns returns the keys of [model] and [training], by the columns that stand for them.
func StepColumns() map[string]*config.KeyInfo {
	columns := map[string]*config.KeyInfo{}
	for _, k := range builtinKeys {
		if table, column, _ := strings.Cut(k.Name, "."); (table == "model" || table == "training") && k != modelConfigKey.KeyInfo && k != routingFileKey.KeyInfo {
			columns[column] = k
		}
	}
	return columns
}

// A dataSheet gives a GPU's nominal figures, as changes to those of a preset.
type dataSheet struct {
	gpu, preset string
	changes     []config.Setting
}

var dataSheets = []dataSheet{
	{"V100", "dgx-a100", []config.Setting{
		smsKey.To("80"), tensorKey.To("125 Tflop/s"), memoryKey.To("32 GiB"), memoryBandwidthKey.To("900 GB/s"), intraBandwidthKey.To("150 GB/s"), ncclGenerationKey.To("volta"),
	}},
	{"A100", "dgx-a100", nil},
	{"H100", "dgx-h100", nil},
	{"H200", "dgx-h100", []config.Setting{memoryKey.To("140 GiB"), memoryBandwidthKey.To("4.8 TB/s")}},
	{"B200", "dgx-b200", nil},
	{"B300", "dgx-b200", []config.Setting{memoryKey.To("268 GiB"), narrowKeys[training.FP4].To("13500 Tflop/s"), nicBandwidthKey.To("800 Gb/s")}},
	{"GB200", "gb200-nvl72", nil},
	{"GB300", "gb200-nvl72", []config.Setting{memoryKey.To("277 GiB"), narrowKeys[training.FP4].To("15000 Tflop/s"), nicBandwidthKey.To("800 Gb/s")}},
}

// sheetOf finds the GPU in a name such as "NVIDIA H100-SXM5".
func sheetOf(name string) *dataSheet {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return strings.ContainsRune(" -_", r) })
	if i := slices.IndexFunc(dataSheets, func(s dataSheet) bool { return slices.Contains(words, s.gpu) }); i >= 0 {
		return &dataSheets[i]
	}
	return nil
}

// OnSteps returns a function that gives the scenario of a step on a cluster: a preset, or else a file.
func (c *Catalog) OnSteps(cluster string, isPreset bool, overrides []string) (func(Step) (*experiment.Scenario, error), error) {
	d := c.OpenCluster(cluster, isPreset, overrides)
	machine, err := c.Cluster(d)
	if err != nil {
		return nil, err
	}
	r := d.FirstCase()
	cluster, base := onCluster(cluster, isPreset)
	r.UsePreset(presetKey.Get(r))
	ownGPU, columns := gpuModelKey.Get(r), StepColumns()
	return func(s Step) (*experiment.Scenario, error) {
		settings, note := s.hardware(ownGPU, machine.NIC.PerNode)
		settings = slices.Concat(base, settings, []config.Setting{kindKey.To("training"), ranksKey.To(fmt.Sprint(s.GPUs)), setsKey.To("1")})
		if s.Settings["hidden"] == "" && s.Settings["preset"] == "" {
			settings = append(settings, modelPresetKey.To(s.Model))
		}
		routed := s.hasExperts() // in a mixed table, dense rows may fill the experts' columns too
		for _, column := range slices.Sorted(maps.Keys(s.Settings)) {
			if key := columns[column]; routed || !key.AppliesOnly(whenExperts) {
				settings = append(settings, key.To(s.Settings[column]))
			}
		}
		scenario, err := c.read(c.Compose(s.Label, cluster, config.Latest(settings), overrides))
		if err == nil && note != "" {
			scenario.Notes = append(scenario.Notes, note)
		}
		return scenario, err
	}, nil
}

// hasExperts goes by the column experts, or else by the row's preset.
func (s Step) hasExperts() bool {
	if experts := s.Settings["experts"]; experts != "" {
		return experts != "0"
	}
	name := s.Settings["preset"]
	if name == "" && s.Settings["hidden"] == "" {
		name = s.Model
	}
	return slices.ContainsFunc(model.Presets, func(p *model.Preset) bool { return p.Experts > 0 && input.Fold(p.Name) == input.Fold(name) })
}

// memoryInName matches that of a name such as "NVIDIA A100-SXM4-40GB".
var memoryInName = regexp.MustCompile(`(?i)(\d+) ?Gi?B\b`)

// hardware returns what the step's columns change of a cluster with some GPU and so many NICs in a node.
func (s Step) hardware(ownGPU string, nics int) (settings []config.Setting, note string) {
	set := func(given bool, k *config.KeyInfo, format string, value float64) {
		if given {
			settings = append(settings, k.To(fmt.Sprintf(format, value)))
		}
	}
	sheet := sheetOf(s.GPU)
	switch {
	case s.GPU == "" || ownGPU == "" || sheet != nil && sheet == sheetOf(ownGPU) || input.Fold(s.GPU) == input.Fold(ownGPU):
	case sheet == nil:
		note = fmt.Sprintf("simrun has no figures for the GPU %.40q, so its rows run on the cluster's %s; give them a cluster file of their own", s.GPU, ownGPU)
	default:
		settings = append([]config.Setting{presetKey.To(sheet.preset)}, sheet.changes...)
		note = fmt.Sprintf("the cluster has the %s, so the rows of the %s run with that GPU's nominal figures, on the preset %s", ownGPU, sheet.gpu, sheet.preset)
	}
	if named := memoryInName.FindStringSubmatch(s.GPU); named != nil && s.Memory == 0 && input.Fold(s.GPU) != input.Fold(ownGPU) {
		s.Memory, _ = strconv.ParseFloat(named[1], 64) // they are digits
	}
	set(sheet != nil && sheet.gpu == "A100" && s.Memory == 40, memoryBandwidthKey.KeyInfo, "%v GB/s", 1555) // that model has slower memory
	set(s.Memory > 0, memoryKey.KeyInfo, "%v GiB", s.Memory)
	perNode := s.GPUsPerNode
	if s.Nodes > 0 && (perNode == 0 || s.GPUs <= (s.Nodes-1)*perNode) { // it used only part of each node
		perNode = sim.CeilDiv(s.GPUs, s.Nodes)
	}
	set(perNode > 0, gpusPerNodeKey.KeyInfo, "%v", float64(perNode))
	if s.NICs == 0 && s.NICRate > 0 && s.NodeRate > 0 {
		s.NICs = max(1, int(math.Round(s.NodeRate/s.NICRate)))
	}
	set(s.NICs > 0, nicsKey.KeyInfo, "%v", float64(s.NICs))
	rate := cmp.Or(s.NICRate, s.NodeRate/float64(cmp.Or(s.NICs, nics)))
	set(rate > 0, nicBandwidthKey.KeyInfo, "%.0f b/s", 1e9*rate)
	return settings, note
}
