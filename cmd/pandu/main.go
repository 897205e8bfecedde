// Command pandu makes every infrastructure change safe and provable.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/pandu-ops/pandu/cmd/pandu/startup"
	"github.com/pandu-ops/pandu/internal/cli"
)

func main() {
	startup.Done()
	// The handler stays in place after the first signal, so that a second
	// Ctrl-C cannot cut short the engine's grace period and strand its lock.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	code := cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
