package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
)

//go:embed init.yaml
var firstConfig []byte

func initCommand(s *settings) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a config to start from",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			file, err := os.OpenFile(s.Config, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s exists already, and was left as it is", s.Config)
			} else if err != nil {
				return err
			}
			_, err = file.Write(firstConfig)
			if err := errors.Join(err, file.Close()); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Run it with `undercover serve`.\n", s.Config)
			return err
		},
	}
}
