package folder

import (
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"simrun/internal/experiment"
	"simrun/internal/report/figure"
	"simrun/internal/sweep"
)

// A Plan is what a run's folder needs to know of the scenario.
type Plan struct {
	sweep.Outline
	// Key is the same for two runs just if they may share results.
	Key         string `json:"key"`
	Fingerprint string `json:"fingerprint"`
	Points      int    `json:"points"`
	// Scenario is the text of scenario.toml.
	Scenario string      `json:"scenario"`
	Plot     figure.Spec `json:"plot"`
	// Inputs are the files that the scenario read, and Details the further tables of the run.
	Inputs  []string `json:"inputs"`
	Details []string `json:"details"`
}

// NewPlan describes a run of s, by this build, that is kept in dir.
func NewPlan(s *experiment.Scenario, dir string) (*Plan, error) {
	program, err := build()
	if err != nil {
		return nil, fmt.Errorf("cannot tell which build of simrun this is: %w", err)
	}
	p := &Plan{Outline: sweep.OutlineOf(s), Fingerprint: s.Fingerprint(), Points: len(s.Points), Scenario: s.Resolved(dir), Plot: s.Plot}
	p.Inputs, p.Details = s.Inputs(), s.Details()
	sum := sha256.Sum256([]byte(program + " " + p.Fingerprint))
	p.Key = fmt.Sprintf("%x", sum[:8])
	return p, nil
}

// build tells one executable from another. A version would not, between commits,
// and a CRC takes a tenth of the time of a cryptographic sum.
var build = sync.OnceValues(func() (string, error) {
	f, err := openExecutable()
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	size, err := io.Copy(sum, f)
	return fmt.Sprint(size, sum.Sum32()), err
})

func openExecutable() (*os.File, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}
