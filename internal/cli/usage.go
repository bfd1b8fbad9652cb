package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"simrun/internal/catalog"
	"simrun/internal/config"
	"simrun/internal/input"
)

// oneScenario checks the arguments of a command that takes a scenario, and says
// what further ones were probably meant to be.
func oneScenario(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name a scenario: a TOML file, or one that `simrun examples` lists, as in `" + cmd.CommandPath() + " allreduce`")
	}
	if meant := meantCommand(cmd, args[0], len(args) == 1); meant != "" {
		return fmt.Errorf("%.60q is not a command, a file or a built-in scenario; did you mean `%s`?", args[0], meant) //nolint:staticcheck // a question
	}
	if len(args) == 1 {
		return nil
	}
	overrides, _ := cmd.Flags().GetStringArray("set") // nil where there is no such flag
	switch {
	case slices.ContainsFunc(overrides, isCutShort):
		return errors.New("the shell has split a --set; write it as one word in quotes, such as --set 'pattern.algorithm=[ring, tree]'")
	case strings.Contains(args[1], "="):
		return fmt.Errorf("%.60q needs a --set of its own before it; a range in { } also needs quotes, or the shell splits it", args[1])
	}
	return fmt.Errorf("name one scenario, not %d (%.200s); put quotes around a name or a value with spaces", len(args), strings.Join(args, ", "))
}

func isCutShort(override string) bool {
	return !strings.Contains(override, "=") || strings.Count(override, "[")+strings.Count(override, "{") > strings.Count(override, "]")+strings.Count(override, "}")
}

// otherWords are what other programs call simrun's commands.
var otherWords = map[string]string{"run": "simrun SCENARIO", "list": "simrun examples", "version": "simrun --version"}

// meantCommand returns the command that a word in place of the scenario stands for, if any.
func meantCommand(cmd *cobra.Command, word string, alone bool) string {
	if _, err := os.Stat(word); err == nil || cmd.HasParent() {
		return ""
	}
	if meant := otherWords[word]; meant != "" {
		return meant
	}
	var commands []string
	for _, c := range cmd.Commands() {
		commands = append(commands, c.Name())
	}
	if _, err := os.Stat(word + ".toml"); alone && (err == nil || strings.ContainsAny(word, `./\`)) {
		return ""
	}
	if nearest, _ := input.Nearest(word, slices.Concat(config.Examples(), config.Presets(), commands)); slices.Contains(commands, nearest) {
		return "simrun " + nearest
	}
	return ""
}

// adviseOnFlag adds to the message about an unknown flag what was probably meant.
func adviseOnFlag(cmd *cobra.Command, c *catalog.Catalog, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name := unknown.GetSpecifiedName()
	if shorthands := unknown.GetSpecifiedShortnames(); shorthands != "" {
		name, _, _ = strings.Cut(shorthands, "=")
	}
	var flags, longer []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		flags = append(flags, f.Name)
		if strings.HasPrefix(f.Name, name) {
			longer = append(longer, f.Name)
		}
	})
	keys := slices.DeleteFunc(c.KeysEnding(strings.ReplaceAll(name, "-", "_")), func(key string) bool { return strings.Contains(key, "*") })
	nearest, near := input.Nearest(name, flags)
	switch {
	case len(longer) > 0:
		return fmt.Errorf("%w; write --%s", err, strings.Join(longer, " or --"))
	case len(keys) > 0 && slices.Contains(flags, "set"):
		return fmt.Errorf("%w; write --set %s=VALUE", err, strings.Join(keys, "=VALUE or --set "))
	case near:
		return fmt.Errorf("%w; perhaps --%s", err, nearest)
	}
	return err
}
