package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/config/cases"
)

func testCommand(s *settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [PATH]",
		Short: "Run the cases in the *.test.yaml files beside the config, without Temporal or secrets",
		Args:  takes(0, 1),
	}
	out := newOutput(cmd)
	only := cmd.Flags().String("run", "", "run only the cases whose name holds this text")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		results, err := runCases(cmd.Context(), s.configPath(args), *only)
		if err := show(out, caseReport{results}, err, out.caseResults); err != nil {
			return err
		}
		if failed := slices.DeleteFunc(slices.Clone(results), passed); len(failed) > 0 {
			return fmt.Errorf("%d of %s failed", len(failed), plural(len(results), "case"))
		}
		return nil
	}
	return cmd
}

// caseReport is what --json prints.
type caseReport struct {
	Cases []cases.Result `json:"cases"`
}

func passed(result cases.Result) bool { return len(result.Problems) == 0 }

func runCases(ctx context.Context, path, only string) (results []cases.Result, err error) {
	cfg, all, err := config.LoadTests(path)
	if err != nil {
		return nil, err
	}
	for _, c := range all {
		if strings.Contains(c.Name, only) {
			result, err := cases.Run(ctx, cfg, c)
			if err != nil {
				return nil, err
			}
			results = append(results, result)
		}
	}
	if len(results) == 0 {
		return nil, errors.New("no case's name holds " + only)
	}
	return results, nil
}

func (o *output) caseResults(report caseReport) {
	for _, result := range report.Cases {
		verdict := "FAIL"
		if passed(result) {
			verdict = "ok"
		}
		o.printf("%-4s  %s\n", verdict, printable(result.Name))
		for _, problem := range result.Problems {
			o.printf("      %s\n", printable(problem.String()))
		}
	}
}
