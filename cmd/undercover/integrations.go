package main

import (
	"github.com/spf13/cobra"
)

func integrationsCommand(*settings) *cobra.Command { return &cobra.Command{Use: "integrations"} } // TODO
