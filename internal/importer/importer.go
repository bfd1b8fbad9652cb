// Package importer writes a cluster file from the files in which other tools describe a cluster.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"simrun/internal/catalog"
	"simrun/internal/config"
	"simrun/internal/input"
	"simrun/internal/table"
	"simrun/internal/topofile"
	"simrun/topology"
)

// A Request says what to import.
type Request struct {
	Paths []string
	// Base is a preset or a cluster file. By default it is the preset that is nearest to the GPUs.
	Base string
	// Topologies picks among those of a topology.yaml.
	Topologies []string
	// Out is where the file will be saved.
	Out string
}

// A Result is a cluster file, which is known to load.
type Result struct {
	Text string
	// Notes, which the text has too, say what is assumed or described only nearly.
	Notes []string
	// Inputs are the files that were read.
	Inputs []string
}

// A draft is a cluster file in the making.
type draft struct {
	Request
	base  topology.Cluster
	nodes []source[*topofile.Node]
	// fabric and blocks are flat if no file has them.
	fabric, blocks source[*topofile.Topology]
	figures        []figure
	notes          []string
}

type source[T any] struct {
	path string
	says T
}

func (s source[T]) name() string { return filepath.Base(s.path) }

// A figure is a key with its value as TOML, and where that came from. One that
// is inherited stands in a comment.
type figure struct {
	key, value, origin string
	inherited          bool
}

// Import reads the files, and returns the cluster that they describe.
func Import(c *catalog.Catalog, r Request) (Result, error) {
	d, read := &draft{Request: r}, config.Checksums{}
	d.fabric.says, d.blocks.says = &topofile.Topology{}, &topofile.Topology{}
	if err := d.read(read); err != nil {
		return Result{}, input.Bad(err)
	}
	d.Base = cmp.Or(d.Base, d.nearestPreset())
	base, err := c.Open(d.Base, nil)
	if err == nil {
		d.base, err = c.Cluster(base)
	}
	if err != nil {
		return Result{}, fmt.Errorf("--cluster: %w", err)
	}
	d.describeNode()
	if err := d.describeFabric(); err != nil {
		return Result{}, input.Bad(err)
	}
	result := Result{Text: d.text(), Notes: d.notes, Inputs: base.Inputs()}
	for path := range read {
		result.Inputs = append(result.Inputs, path)
	}
	_, err = c.Cluster(c.OpenText(d.Out, result.Text, nil))
	return result, err
}

func (d *draft) note(format string, args ...any) {
	d.notes = append(d.notes, printable(fmt.Sprintf(format, args...)))
}

func printable(text string) string { return table.Printable(strings.ToValidUTF8(text, "?")) }

func (d *draft) read(sums config.Checksums) error {
	named := false
	for _, path := range d.Paths {
		f, err := topofile.Read(path, sums.ReadFile)
		if err != nil {
			return err
		}
		if f.Node != nil {
			d.nodes = append(d.nodes, source[*topofile.Node]{path, f.Node})
			continue
		}
		names := []string{""}
		if f.Topologies[0].Name != "" && d.Topologies != nil {
			names, named = d.Topologies, true
		}
		for _, name := range names {
			if err := d.addTopology(path, f, name); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
	}
	if d.Topologies != nil && !named {
		return errors.New("--topology chooses a topology from a topology.yaml, and no such file was given; leave it out")
	}
	return nil
}

func (d *draft) addTopology(path string, f topofile.File, name string) error {
	t, err := f.Pick(name)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return errors.New("the cluster file will refer to this, so it cannot be a pipe; save it as a file first")
	}
	if name == "" && len(f.Topologies) > 1 {
		d.note("%s has several topologies, and %q is its default; --topology picks from %s", filepath.Base(path), t.Name, input.Either(f.Names()))
	}
	if t.IsFlat() {
		d.note("the topology %q is flat and says nothing of the nodes or their wiring, so the fabric is the base's", t.Name)
	}
	take := func(into *source[*topofile.Topology], what string) error {
		if into.path != "" {
			return fmt.Errorf("this and %s both have %s; give only one of them", into.path, what)
		}
		*into = source[*topofile.Topology]{path, t}
		return nil
	}
	if t.HasFabric() {
		err = take(&d.fabric, "the fabric")
	}
	if len(t.Blocks) > 0 && err == nil {
		err = take(&d.blocks, "blocks")
	}
	return err
}

func (d *draft) set(key, value, origin string) {
	d.figures = append(d.figures, figure{key: key, value: value, origin: origin})
}

func (d *draft) inherit(key, value string) {
	d.figures = append(d.figures, figure{key, value, "from the base", true})
}

// pathTo returns the way from the cluster file to another, as TOML. An absolute path stays so.
func (d *draft) pathTo(path string) string {
	return config.Quote(config.Relative(filepath.Dir(d.Out), path))
}

func (d *draft) text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Written by simrun import. What is not set here, such as latencies and the GPU's own\n# figures, comes from the base, %s.\n", printable(d.Base))
	if len(d.notes) > 0 {
		b.WriteString("#\n")
	}
	for _, note := range d.notes {
		b.WriteString(wrap("# -", note+"."))
	}
	if slices.Contains(config.Presets(), d.Base) {
		d.figures = slices.Insert(d.figures, 0, figure{key: "cluster.preset", value: config.Quote(d.Base), origin: "the base"})
	} else {
		fmt.Fprintf(&b, "\nextends = %s\n", d.pathTo(d.Base))
	}
	for _, section := range []string{"cluster", "cluster.intra", "cluster.nic", "cluster.fabric"} {
		fmt.Fprintf(&b, "\n[%s]\n", section)
		for _, f := range d.figures {
			key, ok := strings.CutPrefix(f.key, section+".")
			if !ok || strings.Contains(key, ".") {
				continue
			}
			if f.inherited {
				key = "# " + key
			}
			fmt.Fprintf(&b, "%-31s # %s\n", key+" = "+f.value, printable(f.origin))
		}
	}
	return b.String()
}

// wrap breaks a comment into lines.
func wrap(line, text string) (lines string) {
	const width = 100
	for word := range strings.FieldsSeq(text) {
		if len(line)+len(word) >= width {
			lines, line = lines+line+"\n", "#  "
		}
		line += " " + word
	}
	return lines + line + "\n"
}
