package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/undercover/undercover/internal/config"
)

func checkCommand(s *settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [PATH]",
		Short: "Report every problem in the config",
		Args:  takes(0, 1),
	}
	out := newOutput(cmd)
	trusting := cmd.Flags().Bool("no-secrets", false, "take on trust the values that need an environment variable or a missing file, as in CI")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		path := s.configPath(args)
		load := config.Load
		if *trusting {
			load = config.LoadWithoutSecrets
		}
		cfg, err := load(path)
		problems, faulty := errors.AsType[config.Problems](err)
		switch {
		case out.json && (faulty || err == nil):
			out.printJSON(map[string]config.Problems{"problems": problems})
		case err == nil:
			out.printf("%s is fine: %s, %s, %s.\n", path,
				plural(len(cfg.Agents), "agent"), plural(len(cfg.Services), "service"), plural(len(cfg.Connectors), "connector"))
		}
		return err
	}
	return cmd
}
