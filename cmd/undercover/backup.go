package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/undercover/undercover/internal/engine"
)

var errOutsideCluster = errors.New("the environment names an outside Temporal cluster, whose jobs are in its own database; " +
	"back that up, or unset TEMPORAL_ADDRESS, TEMPORAL_PROFILE and TEMPORAL_CONFIG_FILE to work on the embedded engine's folder")

func backupCommand(s *settings) *cobra.Command {
	return &cobra.Command{
		Use:     "backup FOLDER",
		Short:   "Copy the embedded engine's data, while it runs or not, into a new folder",
		Example: "  undercover backup backups/$(date +%F)",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if outsideCluster() {
				return errOutsideCluster
			}
			size, err := engine.Backup(cmd.Context(), s.Data, args[0])
			if err == nil {
				(&output{cmd: cmd}).printf("Backed up %s into %s: %.1f MiB.\n", s.Data, args[0], float64(size)/(1<<20))
			}
			return err
		},
	}
}

func restoreCommand(s *settings) *cobra.Command {
	return &cobra.Command{
		Use:   "restore FOLDER",
		Short: "Make the data folder, which must be new or empty, from a backup",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if outsideCluster() {
				return errOutsideCluster
			}
			size, err := engine.Restore(cmd.Context(), args[0], s.Data)
			if err == nil {
				(&output{cmd: cmd}).printf("Restored %s into %s: %.1f MiB. Run it with `undercover serve`.\n", args[0], s.Data, float64(size)/(1<<20))
			}
			return err
		},
	}
}
