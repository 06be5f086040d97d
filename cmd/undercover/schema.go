package main

import (
	"github.com/spf13/cobra"

	"github.com/undercover/undercover/internal/config/schema"
)

func schemaCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "schema", Short: "Print the config's JSON Schema, for editors", Args: takes(0, 0)}
	tests := cmd.Flags().Bool("test", false, "print the schema of test files")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		document := schema.Config
		if *tests {
			document = schema.Cases
		}
		_, err := cmd.OutOrStdout().Write(document())
		return err
	}
	return cmd
}
