package cli_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"simrun/internal/catalog"
	"simrun/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"simrun": func() {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		status := cli.Main(ctx, catalog.Default(), os.Args[1:], os.Stdout, os.Stderr)
		stop()
		os.Exit(status)
	}})
}

// TestScripts runs the command as a user does. Beside testscript's own commands,
// `exits STATUS simrun ...` checks an exit status.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				status := 0
				if exit, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); ok {
					status = exit.ExitCode()
				}
				if strconv.Itoa(status) != args[0] {
					ts.Fatalf("exit status %d, want %s", status, args[0])
				}
			},
		},
	})
}
