package catalog

import (
	"fmt"
	"slices"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/patterns"
	"simrun/topology"
)

// maxJobs bounds the work of reading, since each job's row reads all jobs.
const maxJobs = 256

var (
	jobNodesKey = newKey("job.*.nnodes", counts, "(those of its `placement.nodes`, or else the sweep's)",
		"The job's node count. A job also takes `placement`, `pattern` and the pattern's other tables; see [jobs](jobs.md).").Only(whenSwept)
	jobStartKey = newKey("job.*.start", config.Times, `"0s"`, "When the job begins. Its time counts from there.")
	jobRowsKey  = newKey("sweep.jobs", config.ListsOf(config.Texts), "(all)", "The jobs that get a row, by name. The others still run.").Only("with [[job]] tables")
)

// claim gives nodes to the present job, if there is one.
func (r *Reader) claim(machine *topology.Topology, nodes []int) {
	if r.claims == nil {
		return
	}
	for _, node := range nodes {
		if other := r.claims[node]; other != "" {
			placedNodesKey.Refuse(r, fmt.Sprintf("the jobs %q and %q both claim the GPUs of %s; give each its own nodes", other, r.jobName, machine.NodeName(node)))
			return
		}
		r.claims[node] = r.jobName
	}
}

// eachJob reads each job into a copy of the point that has what they share.
func eachJob(r *Reader, shared *experiment.Point, read func(*experiment.Point)) (jobs []*experiment.Point) {
	for name := range r.Jobs() {
		job := *shared
		r.jobName, r.shapes, jobs = name, nil, append(jobs, &job)
		read(&job)
	}
	r.jobName = ""
	return jobs
}

// readJobs returns the row of one job.
func readJobs(r *Reader, shared *experiment.Point) *experiment.Point {
	if !shared.Network.SharesLinks {
		modelKey.Refuse(r, `several jobs need a model in which messages share links; write "flow"`)
	}
	if len(r.JobNames()) > maxJobs {
		r.Refuse(config.JobAxis, fmt.Sprintf("%d jobs pass the limit of %d; write fewer", len(r.JobNames()), maxJobs))
		readWorkload(r, shared)
		return shared
	}
	if shared.Cluster.Nodes == 0 {
		shared.Cluster.Nodes = nodesOfJobs(r, shared)
	}
	r.claims = map[int]string{}
	if machine, err := layOut(r, shared.Cluster, 1); err == nil { // the named nodes go first
		eachJob(r, shared, func(job *experiment.Point) { r.claim(machine, readNodeList(r, job.Cluster)) })
	}
	s, all := &experiment.Sharing{}, *shared
	var gpus topology.Placement
	jobs := eachJob(r, shared, func(job *experiment.Point) {
		readWorkload(r, job)
		s.Jobs = append(s.Jobs, experiment.Job{Start: jobStartKey.Get(r), Workload: job.Workload})
		gpus, all.Topology = append(gpus, job.Topology.Placement()...), job.Topology
		all.Drawn, all.Workload.Kernels = all.Drawn || job.Drawn, all.Workload.Kernels || job.Workload.Kernels
	})
	if len(gpus) > patterns.MaxRanks {
		r.Refuse(config.JobAxis, fmt.Sprintf("the jobs have %d ranks in all, past the limit of %d; use fewer nodes", len(gpus), patterns.MaxRanks))
	}
	if !r.Failed() {
		all.Topology = all.Topology.On(gpus)
	}
	all.Ranks = len(gpus)
	readNoise(r, &all, jobs...)
	readTiming(r, &all)
	for i, job := range jobs {
		s.Jobs[i].Topology = job.Topology
	}
	s.Topology = all.Topology
	readRow(r, s)
	p := *jobs[s.Own]
	p.Sharing, p.Noise, p.Sets, p.Drawn = s, all.Noise, all.Sets, all.Drawn
	p.Workload.Columns = append([]string{experiment.AloneColumn, experiment.SlowdownColumn}, p.Workload.Columns...)
	return &p
}

// nodesOfJobs returns the size of the smallest machine that holds all jobs.
func nodesOfJobs(r *Reader, shared *experiment.Point) int {
	total, highest := 0, 0
	eachJob(r, shared, func(job *experiment.Point) {
		readWorkload(r, job)
		total, highest = total+job.Nodes, slices.Max(append(readNodeList(r, job.Cluster), highest))
	})
	return max(total, highest+1)
}

// readRow picks the job that the point is about.
func readRow(r *Reader, s *experiment.Sharing) {
	names := r.JobNames()
	rows := names
	if chosen := jobRowsKey.Get(r); len(chosen) > 0 {
		rows = nil
		for _, name := range chosen {
			i, err := input.Choose(name, names)
			if err != nil {
				jobRowsKey.Refuse(r, err.Error())
			}
			if !slices.Contains(rows, names[i]) {
				rows = append(rows, names[i])
			}
		}
	}
	row, others := r.BranchJob(rows)
	s.Own, s.Rows = slices.Index(names, rows[row]), len(rows)
	s.Runs, _ = config.Remember(r, jobRowsKey.KeyInfo, others, func() (*experiment.Runs, error) { return &experiment.Runs{}, nil })
}
