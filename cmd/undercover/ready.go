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
			response, _, err := s.do(cmd.Context(), request{listen: s.AdminListen, method: http.MethodGet, path: "/readyz"}) //nolint:bodyclose // do closes it.
			if err == nil && response.StatusCode != http.StatusOK {
				err = fmt.Errorf("%s answered %s", tlsSettings().url(s.AdminListen), response.Status)
			}
			return err
		},
	}
}
