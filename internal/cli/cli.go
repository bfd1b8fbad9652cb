// Package cli is the simrun command: its flags, subcommands and exit statuses.
// Each subcommand is in a file of its own.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"simrun/internal/catalog"
	"simrun/internal/input"
)

// Exit statuses.
const (
	failed      = 1
	badInput    = 2
	interrupted = 130
)

// Main runs simrun and returns its exit status. Ending ctx interrupts it.
func Main(ctx context.Context, c *catalog.Catalog, args []string, stdout, stderr io.Writer) int {
	root := runCommand(c)
	root.Version = version()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.AddCommand(balanceCommand(c), calibrateCommand(c), checkCommand(c), examplesCommand(), explainCommand(c), importCommand(c), keysCommand(c),
		mergeCommand(), planCommand(c), plotCommand(c), submitCommand(c), taskCommand(c), validateCommand(c))
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return adviseOnFlag(cmd, c, err) })
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletion(root)
	// Whatever fails before a command starts is a mistake in its usage.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args

	returned := make(chan struct{})
	defer close(returned)
	defer context.AfterFunc(ctx, func() { explainWait(stderr, returned) })()
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "simrun: interrupted")
		return interrupted
	case !started:
		fmt.Fprintf(stderr, "simrun: %v\nSee `%s --help`.\n", err, cmd.CommandPath())
		return badInput
	}
	fmt.Fprintln(stderr, "simrun:", strings.TrimSpace(err.Error()))
	if input.IsBad(err) {
		return badInput
	}
	return failed
}

// explainWait speaks if an interrupt finds work that cannot stop at once, such as
// planning a large matrix.
func explainWait(stderr io.Writer, returned <-chan struct{}) {
	select {
	case <-returned:
	case <-time.After(time.Second):
		fmt.Fprintln(stderr, "simrun: stopping; interrupt again to end at once")
	}
}

// addCompletion adds cobra's command, with an example.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		cmd.Short, cmd.Example = "Print a shell's script that completes commands, scenarios and keys", "  source <(simrun completion bash)"
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() } // so that an unknown shell is refused
	}
}
