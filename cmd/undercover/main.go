// Command undercover runs and operates an integration hub on Temporal.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/undercover/undercover/internal/config"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second ends the process at once.
	context.AfterFunc(ctx, stop)
	err := rootCommand().ExecuteContext(ctx)
	if problems, ok := errors.AsType[config.Problems](err); ok {
		fmt.Fprintln(os.Stderr, problems)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "undercover:", err)
	}
	if err != nil {
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	s := &settings{}
	root := &cobra.Command{
		Use:               "undercover",
		Short:             "An integration hub on Temporal: events in, durable services, calls out",
		Version:           version(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: s.read,
	}
	root.PersistentFlags().StringP("config", "c", "", "the config: a YAML file or a folder of them (default $UNDERCOVER_CONFIG, or undercover.yaml)")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; try `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(initCommand(s), checkCommand(s), testCommand(s), schemaCommand())
	root.AddCommand(serveCommand(s), sendCommand(s), readyCommand(s), backupCommand(s), restoreCommand(s))
	root.AddCommand(jobsCommand(s), agentsCommand(s), queuesCommand(s), integrationsCommand(s))
	return root
}

// release is set by the release script. Any other build has its module's version.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

// takes checks the number of a command's arguments, and shows how it is used if that is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s; try `%s --help`", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
}

// withDefault makes a group of commands do what list does when it is given none.
func withDefault(group, list *cobra.Command) *cobra.Command {
	group.Args, group.RunE = cobra.NoArgs, list.RunE
	group.Flags().AddFlagSet(list.Flags())
	return group
}
