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
	value string
	names []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "NAME" }

func (c *choice) Set(text string) error {
	i, err := input.Choose(text, c.names)
	c.value = c.names[i]
	return err
}

// choiceFlag adds a flag whose default is the first name.
func choiceFlag(cmd *cobra.Command, flag, usage string, names ...string) *string {
	c := &choice{names[0], names}
	cmd.Flags().Var(c, flag, usage+": "+strings.Join(names, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)))
	return &c.value
}

func formatFlag(cmd *cobra.Command, formats ...string) *string {
	return choiceFlag(cmd, "format", "how to print the results", formats...)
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
