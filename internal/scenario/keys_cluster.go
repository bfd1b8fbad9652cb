package scenario

import (
	"simrun/patterns"
	"simrun/topology"
)

// The defaults are those of the preset ideal; any other preset sets its own.
var (
	presetKey      = newKey("cluster.preset", presetNames(), `"dgx-h100"`, "The built-in cluster whose keys the scenario overrides.")
	machineKey     = newKey("cluster.nnodes", integers(1, patterns.MaxRanks), "(what each point needs)", "The machine's size.")
	gpusPerNodeKey = newKey("cluster.gpus_per_node", integers(1, 4096), "1", "There is one rank for each GPU, numbered node by node.")
	pesPerGPUKey   = newKey("cluster.pes_per_gpu", integers(1, 1024), "1", "CPU cores that feed each GPU.")

	smsKey             = newKey("cluster.gpu.sms", integers(1, 100_000), "100", "Streaming multiprocessors.")
	flopsKey           = newKey("cluster.gpu.flops", flopRates, `"10 Tflop/s"`, "Peak rate in double precision.")
	memoryKey          = newKey("cluster.gpu.memory", sizes, `"1 TB"`, "Memory.")
	memoryBandwidthKey = newKey("cluster.gpu.memory_bandwidth", bandwidths, `"1 TB/s"`, "Memory bandwidth.")
	launchOverheadKey  = newKey("cluster.gpu.launch_overhead", times, `"0s"`, "The cost of each kernel launch.")
	copyKey            = newKey("cluster.gpu.copy_per_byte", perByteTimes, `"0ps"`, "What a collective pays to copy a byte locally.")
	combineKey         = newKey("cluster.gpu.combine_per_byte", perByteTimes, `"0ps"`, "What a collective pays to reduce a byte.")

	intraKindKey = newKey("cluster.intra.kind", enum(topology.IntraSwitch, topology.FullMesh, topology.PCIe, topology.IntraMesh), `"switch"`,
		"How the GPUs of a node are joined.")
	intraNodesKey = newKey("cluster.intra.nodes", integers(1, patterns.MaxRanks), "1", "Nodes in one NVLink domain, whose GPUs need no NIC to reach each other.").
			only(`with cluster.intra.kind = "switch"`)
	intraPerSwitchKey = newKey("cluster.intra.gpus_per_switch", integers(1, 4096), "2", "GPUs on each PCIe switch or router.").
				only(`with cluster.intra.kind = "pcie" or "mesh"`)
	intraDimsKey = newKey("cluster.intra.dims", gridDims, "[0, 0]", "Routers along each dimension; 0 is as many as the node needs.").
			only(`with cluster.intra.kind = "mesh"`)
	intraBandwidthKey = newKey("cluster.intra.bandwidth", bandwidths, `"50 GB/s"`, "For each GPU and direction.")
	intraLatencyKey   = newKey("cluster.intra.latency", times, `"0s"`, "Of each link inside a node.")
	intraOverheadKey  = newKey("cluster.intra.overhead", times, `"0s"`, "The software cost of a message inside a node.")

	nicsKey         = newKey("cluster.nic.per_node", integers(1, 4096), "1", "NICs in a node. Each serves its nearest GPUs.")
	nicBandwidthKey = newKey("cluster.nic.bandwidth", bandwidths, `"50 GB/s"`, "For each NIC and direction.")
	nicLatencyKey   = newKey("cluster.nic.latency", times, `"0s"`, "Of the link to the first switch.")
	nicOverheadKey  = newKey("cluster.nic.overhead", times, `"0s"`, "The software cost of a message between nodes.")
)

func readCluster(r *reader, p *Point) {
	p.Machine = presetKey.get(r)
	r.preset = r.loader.preset(p.Machine)
	p.Cluster = topology.Cluster{
		Nodes:       machineKey.get(r),
		GPUsPerNode: gpusPerNodeKey.get(r),
		PEsPerGPU:   pesPerGPUKey.get(r),
		GPU: topology.GPU{
			SMs: smsKey.get(r), Flops: flopsKey.get(r), Memory: memoryKey.get(r), MemoryBandwidth: memoryBandwidthKey.get(r),
			LaunchOverhead: launchOverheadKey.get(r), Copy: copyKey.get(r), Combine: combineKey.get(r),
		},
		Intra: readIntra(r),
		NIC: topology.NIC{
			Link:    topology.Link{Bandwidth: nicBandwidthKey.get(r), Latency: nicLatencyKey.get(r)},
			PerNode: nicsKey.get(r), Overhead: nicOverheadKey.get(r),
		},
	}
	p.Cluster.Fabric = fabrics.read(r, p)
	if p.Cluster.Fabric != nil {
		p.Cluster.FabricLink = readFabricLink(r, p.Cluster.NIC.Link)
	}
}

func readIntra(r *reader) topology.Intra {
	intra := topology.Intra{
		Kind:     intraKindKey.get(r),
		Link:     topology.Link{Bandwidth: intraBandwidthKey.get(r), Latency: intraLatencyKey.get(r)},
		Overhead: intraOverheadKey.get(r),
	}
	switch intra.Kind {
	case topology.IntraSwitch:
		intra.Nodes = intraNodesKey.get(r)
	case topology.PCIe:
		intra.GPUsPerSwitch = intraPerSwitchKey.get(r)
	case topology.IntraMesh:
		intra.GPUsPerSwitch, intra.Dims = intraPerSwitchKey.get(r), intraDimsKey.get(r)
	case topology.FullMesh:
	}
	return intra
}
