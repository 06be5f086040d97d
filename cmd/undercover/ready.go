package main

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"
)

// readyCommand is the health check of an image that has no other program.
func readyCommand(s *settings) *cobra.Command {
	return &cobra.Command{
		Use:   "ready",
		Short: "Succeed only if the running hub can store an event now",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			got, err := s.do(cmd.Context(), request{listen: s.AdminListen, method: http.MethodGet, path: "/readyz"})
			if err == nil && got.status != http.StatusOK {
				err = fmt.Errorf("%s answered %s", tlsSettings().url(s.AdminListen), got)
			}
			return err
		},
	}
}
