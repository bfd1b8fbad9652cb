package catalog

import (
	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/patterns"
	"simrun/topology"
)

// The defaults are those of the preset ideal; any other preset sets its own.
var (
	presetKey      = newKey("cluster.preset", config.PresetNames(), `"dgx-h100"`, "The built-in cluster whose keys the scenario overrides.")
	machineKey     = newKey("cluster.nnodes", config.Integers(1, patterns.MaxRanks), "(what each point needs)", "The machine's size.")
	gpusPerNodeKey = newKey("cluster.gpus_per_node", config.Integers(1, 4096), "1", "There is one rank for each GPU, numbered node by node.")
	pesPerGPUKey   = newKey("cluster.pes_per_gpu", config.Integers(1, 1024), "1", "CPU cores that feed each GPU. With `objects.file` a preset's value is ignored, since the recording may be of another machine.").PresetYieldsTo("objects.file")

	smsKey             = newKey("cluster.gpu.sms", config.Integers(1, 100_000), "100", "Streaming multiprocessors.")
	flopsKey           = newKey("cluster.gpu.flops", config.FlopRates, `"10 Tflop/s"`, "Peak rate in double precision.")
	memoryKey          = newKey("cluster.gpu.memory", config.Sizes, `"1 TB"`, "Memory.")
	memoryBandwidthKey = newKey("cluster.gpu.memory_bandwidth", config.Bandwidths, `"1 TB/s"`, "Memory bandwidth.")
	launchOverheadKey  = newKey("cluster.gpu.launch_overhead", config.Times, `"0s"`, "The cost of each kernel launch.")
	copyKey            = newKey("cluster.gpu.copy_per_byte", config.PerByteTimes, `"0ps"`, "What a collective pays to copy a byte locally.")
	combineKey         = newKey("cluster.gpu.combine_per_byte", config.PerByteTimes, `"0ps"`, "What a collective pays to reduce a byte.")

	intraKindKey = newKey("cluster.intra.kind", config.Enum(topology.IntraSwitch, topology.FullMesh, topology.PCIe, topology.IntraMesh), `"switch"`,
		"How the GPUs of a node are joined.")
	intraNodesKey = newKey("cluster.intra.nodes", config.Integers(1, patterns.MaxRanks), "1", "Nodes in one NVLink domain, whose GPUs need no NIC to reach each other.").
			Only(`with cluster.intra.kind = "switch"`).Displaces("cluster.intra.file")
	intraPerSwitchKey = newKey("cluster.intra.gpus_per_switch", config.Integers(1, 4096), "2", "GPUs on each PCIe switch or router.").
				Only(`with cluster.intra.kind = "pcie" or "mesh"`)
	hostBandwidthKey = newKey("cluster.intra.host_bandwidth", config.Rates, `"0 B/s"`,
		"All that can pass through one CPU from switch to switch; 0 is no limit. `simrun calibrate` fits it.").Only(`with cluster.intra.kind = "pcie"`)
	gpusPerCPUKey = newKey("cluster.intra.gpus_per_cpu", config.Integers(1, 4096), "4", "GPUs whose traffic passes through the same CPU.").
			Only(`with cluster.intra.kind = "pcie"`)
	intraDimsKey = newKey("cluster.intra.dims", gridDims, "[0, 0]", "Routers along each dimension; 0 is as many as the node needs.").
			Only(`with cluster.intra.kind = "mesh"`)
	intraBandwidthKey = newKey("cluster.intra.bandwidth", config.Bandwidths, `"50 GB/s"`, "For each GPU and direction.")
	intraLatencyKey   = newKey("cluster.intra.latency", config.Times, `"0s"`, "Of each link inside a node.")
	intraOverheadKey  = newKey("cluster.intra.overhead", config.Times, `"0s"`, "The software cost of a message inside a node.")

	nicsKey         = newKey("cluster.nic.per_node", config.Integers(1, 4096), "1", "NICs in a node. Each serves its nearest GPUs.")
	nicBandwidthKey = newKey("cluster.nic.bandwidth", config.Bandwidths, `"50 GB/s"`, "For each NIC and direction.")
	nicLatencyKey   = newKey("cluster.nic.latency", config.Times, `"0s"`, "Of the link to the first switch.")
	nicOverheadKey  = newKey("cluster.nic.overhead", config.Times, `"0s"`, "The software cost of a message between nodes.")
)

func readCluster(r *Reader, p *experiment.Point) {
	p.Machine = presetKey.Get(r)
	r.UsePreset(p.Machine)
	p.Cluster = topology.Cluster{
		Nodes:       machineKey.Get(r),
		GPUsPerNode: gpusPerNodeKey.Get(r),
		PEsPerGPU:   pesPerGPUKey.Get(r),
		GPU: topology.GPU{
			SMs: smsKey.Get(r), Flops: flopsKey.Get(r), Memory: memoryKey.Get(r), MemoryBandwidth: memoryBandwidthKey.Get(r),
			LaunchOverhead: launchOverheadKey.Get(r), Copy: copyKey.Get(r), Combine: combineKey.Get(r),
		},
		Intra: readIntra(r),
		NIC: topology.NIC{
			Link:    topology.Link{Bandwidth: nicBandwidthKey.Get(r), Latency: nicLatencyKey.Get(r)},
			PerNode: nicsKey.Get(r), Overhead: nicOverheadKey.Get(r),
		},
	}
	p.Cluster.Fabric = r.catalog.fabrics[fabricKey.Get(r)].Read(r, p)
	if p.Cluster.Hosts == nil && blocksFileKey.IsSet(r) {
		readMachine(r, &p.Cluster, blocksFileKey, &noFabric)
	}
	if p.Cluster.Fabric != nil {
		p.Cluster.FabricLink = readFabricLink(r, p.Cluster.NIC.Link)
	}
}

func readIntra(r *Reader) topology.Intra {
	intra := topology.Intra{
		Kind:     intraKindKey.Get(r),
		Link:     topology.Link{Bandwidth: intraBandwidthKey.Get(r), Latency: intraLatencyKey.Get(r)},
		Overhead: intraOverheadKey.Get(r),
	}
	switch intra.Kind {
	case topology.IntraSwitch:
		if !blocksFileKey.IsSet(r) {
			intra.Nodes = intraNodesKey.Get(r)
		}
	case topology.PCIe:
		intra.GPUsPerSwitch, intra.HostBandwidth, intra.GPUsPerCPU = intraPerSwitchKey.Get(r), hostBandwidthKey.Get(r), gpusPerCPUKey.Get(r)
	case topology.IntraMesh:
		intra.GPUsPerSwitch, intra.Dims = intraPerSwitchKey.Get(r), intraDimsKey.Get(r)
	case topology.FullMesh:
	}
	return intra
}
