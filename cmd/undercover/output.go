package main

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/undercover/undercover/internal/core/job"
)

// output prints tables for people, or with --json the API's own answer for scripts.
type output struct {
	cmd  *cobra.Command
	json bool
}

func newOutput(cmd *cobra.Command) *output {
	out := &output{cmd: cmd}
	cmd.PersistentFlags().BoolVar(&out.json, "json", false, "print JSON, for scripts")
	return out
}

// Printing fails only when the reader has gone, and then there is nobody to tell.
func (o *output) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(o.cmd.OutOrStdout(), format, args...)
}

func (o *output) printJSON(v any) { o.printf("%s\n", job.Marshal(v)) }

// show prints a result as JSON or through human, unless there is an error to return instead.
func show[T any](o *output, result T, err error, human func(T)) error {
	switch {
	case err != nil:
	case o.json:
		o.printJSON(result)
	default:
		human(result)
	}
	return err
}

// table prints rows in columns. Cells may hold users' text, which mustn't steer the terminal.
func (o *output) table(rows ...[]string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printable(cell)
		}
		_, _ = fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush()
	for line := range strings.Lines(text.String()) {
		o.printf("%s\n", strings.TrimRight(line, " \n"))
	}
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func clip(text string, length int) string {
	if runes := []rune(text); len(runes) > length {
		return string(runes[:length-1]) + "…"
	}
	return text
}

func localTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
