package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/kelseyhightower/envconfig"
	"github.com/spf13/cobra"

	"github.com/undercover/undercover/internal/core/job"
)

// settings are the UNDERCOVER_ environment variables.
type settings struct {
	Config       string       `default:"undercover.yaml"`
	Data         string       `default:".undercover"`
	Listen       string       `default:"127.0.0.1:8081"`
	AdminListen  string       `default:"127.0.0.1:8082" split_words:"true"`
	EngineListen string       `default:"127.0.0.1:7233" split_words:"true"`
	UIListen     string       `default:"127.0.0.1:8233" split_words:"true"`
	UIUrl        string       `split_words:"true"`
	TaskQueue    string       `default:"undercover" split_words:"true"`
	Retention    job.Duration `default:"7d"`
	LogLevel     slog.Level   `default:"info" split_words:"true"`
	Token        string
}

func (s *settings) read(cmd *cobra.Command, _ []string) error {
	// Compose and shells pass an unset variable on as empty, and an empty address means every interface.
	for _, variable := range os.Environ() {
		if name, text, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "UNDERCOVER_") && text == "" {
			_ = os.Unsetenv(name) // it fails only on a malformed name
		}
	}
	err := envconfig.Process("undercover", s)
	if bad, ok := errors.AsType[*envconfig.ParseError](err); ok {
		return fmt.Errorf("%s: %w", bad.KeyName, bad.Err)
	}
	if flag := cmd.Flag("config"); flag.Changed {
		s.Config = flag.Value.String()
	}
	return err
}

// configPath is a command's one optional argument, or else the usual config.
func (s *settings) configPath(args []string) string {
	if len(args) > 0 {
		return args[0]
	}
	return s.Config
}
