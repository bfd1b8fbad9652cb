package catalog

import (
	"slices"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/table"
)

var fileKey = builtIn(config.NewPathKey("pattern.file",
	"A schedule in GOAL, LogGOPSim's text format; an MSCCL schedule in XML; or a [trace](traces.md), by its folder or any one file. "+
		"It gives the ranks. A list of files with different ranks stands for `sweep.ranks`, and so draws one curve.")).
	Only(`with kind = "goal" or "trace", or algorithm = "msccl"`)

// A sizedFile is a value of pattern.file that has been read.
type sizedFile[T any] struct {
	path     string
	ranks    int
	contents T
}

// readFiles returns those that a point may use: all if their ranks differ, and else its
// own on that axis. It returns none after a mistake.
func readFiles[T any](r *Reader, load func(path string) (contents T, ranks int, ok bool)) (files []sizedFile[T]) {
	paths, counts := fileKey.Given(r), map[int]bool{}
	for _, path := range paths {
		if contents, ranks, ok := load(path); ok {
			files, counts[ranks] = append(files, sizedFile[T]{path, ranks, contents}), true
		}
	}
	if len(files) < len(paths) {
		return nil
	}
	if len(counts) == len(files) && r.jobName == "" {
		fileKey.Whole(r)
		return files
	}
	return files[slices.Index(paths, fileKey.Get(r)):][:1]
}

// sizeFrom gives the point the ranks of one of some files.
func sizeFrom[T any](r *Reader, p *experiment.Point, files []sizedFile[T]) T {
	f := files[0]
	if len(files) > 1 {
		f = files[r.BranchSize(fileKey.KeyInfo, len(files))]
		p.File = f.path
	}
	setSize(r, p, fileKey.KeyInfo, f.ranks)
	return f.contents
}

// nameFile gives the file a column where it is no axis.
func nameFile(p *experiment.Point) {
	derive := p.Workload.Derive
	p.Workload.Derive = func(seconds float64) (fields []table.Field) {
		if derive != nil {
			fields = derive(seconds)
		}
		return append(fields, table.Field{Name: fileKey.Name, Cell: table.Label(p.File)})
	}
}
