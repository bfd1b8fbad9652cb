// Simrun simulates collectives and load balancing on GPU clusters.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"simrun/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(cli.Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
