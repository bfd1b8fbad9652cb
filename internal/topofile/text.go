// Package topofile reads the files in which other tools describe a cluster: Slurm's
// topologies and host lists, NCCL's topology XML, and the matrix of nvidia-smi.
package topofile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// An Opener hands the text of a file to read.
type Opener func(path string, read func(io.Reader) error) error

// A File is either a Node or some of Slurm's topologies.
type File struct {
	Node       *Node
	Topologies []*Topology
}

const (
	// maxText bounds a file with all that it includes.
	maxText = 64 << 20
	// maxDepth bounds the levels of switches, of includes and of PCI bridges.
	maxDepth = 16
)

var (
	// Copying from a terminal may drop the escape character and leave the rest.
	colour = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|\[[0-9;]+m`)
	prompt = regexp.MustCompile(`^\s*(\(\S+\) )?(\[\S+@[^\]]*\]|\S+@[^\s=]+( \S+)? ?|bash-\S+|~ ?)?[$#%](\s|$)`)

	confLine = regexp.MustCompile(`(?im)^\s*((SwitchName|BlockName|RingName)\s*=|Include\s)`)
	yamlLine = regexp.MustCompile(`(?m)^[\s\[{-]*"?topology"?\s*:`)
)

// A reader reads one file, with those that it includes.
type reader struct {
	open Opener
	// text, names and files count what has been read, to bound it.
	text, names, files int
}

// Read tells a file's format from its contents.
func Read(path string, open Opener) (f File, err error) {
	r := &reader{open: open}
	err = r.withText(path, func(text string) (err error) {
		switch {
		case strings.HasPrefix(strings.TrimSpace(text), "<"):
			f.Node, err = readXML(text)
		case yamlLine.MatchString(text):
			f.Topologies, err = r.readYAML(text)
		case confLine.MatchString(text):
			f.Topologies, err = r.readConf(path, text)
		case strings.Contains(text, "GPU0"):
			f.Node, err = readMatrix(text)
		case strings.TrimSpace(text) == "":
			err = errors.New("the file is empty, or has only comments")
		default:
			err = errors.New("the format is unknown; simrun reads topology.conf, topology.yaml, NCCL's topology XML, or the output of `scontrol show topology` or `nvidia-smi topo -m`")
		}
		return err
	})
	return f, err
}

// withText leaves out what a terminal or a chat adds, but keeps the numbers of the lines.
func (r *reader) withText(path string, use func(text string) error) error {
	return r.open(path, func(from io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(from, int64(maxText-r.text+1)))
		r.text += len(data)
		if r.text > maxText {
			return fmt.Errorf("this passes the limit of %d MiB for a topology", maxText>>20)
		}
		if err != nil {
			return err
		}
		lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(data)), "\n")
		for i, line := range lines {
			lines[i] = colour.ReplaceAllString(line, "")
			if prompt.MatchString(lines[i]) || strings.HasPrefix(line, "```") {
				lines[i] = ""
			}
		}
		return use(strings.Join(lines, "\n"))
	})
}
