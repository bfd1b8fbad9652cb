package cli

import (
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"simrun/internal/catalog"
	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/input"
	"simrun/internal/report"
	"simrun/internal/report/explain"
)

// The flags that several commands share.

func setFlag(cmd *cobra.Command, c *catalog.Catalog) *[]string {
	overrides := cmd.Flags().StringArray("set", nil, "override a key, as `KEY=VALUE`; may be repeated, and simrun keys lists them")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("set", func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return completeOverride(c, typed)
	}))
	return overrides
}

func completeOverride(c *catalog.Catalog, typed string) ([]string, cobra.ShellCompDirective) {
	words, before, after, directive := c.Keys(), "", "=", cobra.ShellCompDirectiveNoSpace
	if key, _, ok := strings.Cut(typed, "="); ok {
		words, before, after, directive = c.Choices(key), key+"=", "", cobra.ShellCompDirectiveDefault
	}
	var offers []string
	for _, word := range words {
		word = before + word + after
		if strings.HasPrefix(word, typed) {
			offers = append(offers, word)
		}
	}
	if len(offers) > 0 {
		directive |= cobra.ShellCompDirectiveNoFileComp
	}
	return offers, directive
}

// A choice is a flag that takes one of a few names.
type choice struct {
	value *string
	names []string
}

func (c *choice) String() string { return *c.value }
func (c *choice) Type() string   { return "NAME" }

func (c *choice) Set(text string) error {
	i, err := input.Choose(text, c.names)
	*c.value = c.names[i]
	return err
}

// choiceFlag adds a flag whose default is the first name.
func choiceFlag(cmd *cobra.Command, value *string, flag, usage string, names ...string) {
	*value = names[0]
	cmd.Flags().Var(&choice{value, names}, flag, usage+": "+strings.Join(names, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)))
}

// viewFlags adds --format, with any formats that only this command has, and --select.
func viewFlags(cmd *cobra.Command, more ...string) *report.View {
	v := &report.View{}
	choiceFlag(cmd, &v.Format, "format", "how to print the results", slices.Concat(report.Formats, more)...)
	cmd.Flags().Func("select", "print only these columns, in this order, as `COLUMN`,...; or all", func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			if name = strings.TrimSpace(name); name == "" {
				return errors.New("write the names of columns with commas between them, such as nodes,time")
			}
			v.Select = append(v.Select, name)
		}
		return nil
	})
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		v.Width = report.Width(cmd.OutOrStdout())
		if v.Format == "sst" && v.Select != nil {
			return input.Bad(errors.New("--format sst has fixed columns; leave out --select, or choose another format"))
		}
		return nil
	}
	return v
}

// A count is a flag that takes a whole number above zero.
type count int

func (c *count) String() string { return strconv.Itoa(int(*c)) }
func (c *count) Type() string   { return "N" }

func (c *count) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("write a whole number above zero")
	}
	*c = count(n)
	return nil
}

func workersFlag(cmd *cobra.Command) *int {
	workers := runtime.GOMAXPROCS(0)
	cmd.Flags().Var((*count)(&workers), "workers", "how many points, or sets of one, to simulate at once")
	return &workers
}

// takesScenario makes a command take one scenario file or built-in name.
func takesScenario(cmd *cobra.Command) {
	cmd.Args = oneScenario
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		// A shell offers files only if it is given nothing else, so they are listed here.
		files, _ := filepath.Glob(typed + "*.toml") // a malformed pattern matches nothing
		return append(slices.DeleteFunc(config.Examples(), func(name string) bool { return !strings.HasPrefix(name, typed) }), files...),
			cobra.ShellCompDirectiveDefault
	}
}

// loadScenario reads a scenario and passes its cautions on.
func loadScenario(cmd *cobra.Command, c *catalog.Catalog, name string, overrides []string) (*experiment.Scenario, error) {
	s, err := c.Load(name, overrides)
	if err != nil {
		return nil, err
	}
	printNotes(cmd, s.Notes)
	return s, nil
}

func printNotes(cmd *cobra.Command, notes []string) {
	for _, note := range notes {
		cmd.PrintErrln("simrun: note:", note)
	}
}

// loadPoint is loadScenario for a command that takes the largest point.
func loadPoint(cmd *cobra.Command, c *catalog.Catalog, name string, overrides []string) (s *experiment.Scenario, place int, err error) {
	// The sweep's figure is not drawn, so it need not suit one point.
	s, err = loadScenario(cmd, c, name, append([]string{"plot.formats=[]"}, overrides...))
	if err != nil {
		return nil, 0, err
	}
	return s, explain.Largest(s.Points), nil
}

func sayWhichPoint(cmd *cobra.Command, s *experiment.Scenario, p *experiment.Point) {
	if len(s.Points) > 1 {
		cmd.PrintErrf("simrun: this is the largest of %d points; choose another by changing %s\n", len(s.Points), explain.Selection(s, p))
	}
}
