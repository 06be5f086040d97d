package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/web/inbound"
)

// typeByExtension gives the content type of a file whose first bytes wouldn't.
var typeByExtension = map[string]string{
	".json": wire.JSONType, ".xml": wire.XMLType, ".ndjson": wire.NDJSONType, ".jsonl": wire.NDJSONType,
}

// eventFlags are the flags of the commands that send an event.
type eventFlags struct {
	key, wait, contentType string
}

func (f *eventFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.key, "key", "", "the key against duplicates")
	cmd.Flags().StringVar(&f.wait, "wait", "", "wait for the result; --wait=2m sets how long")
	cmd.Flag("wait").NoOptDefVal = "30s"
	cmd.Flags().StringVar(&f.contentType, "type", "", "the body's content type (default: by the file's extension, or the body itself)")
}

func sendCommand(s *settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send MESSAGE [BODY | @FILE | -]",
		Short: "Send an event to a running hub",
		Example: `  undercover send hello '{"name":"Ada"}' --wait
  undercover send order.created @orders.ndjson`,
		Args: takes(1, 2),
	}
	out, flags := newOutput(cmd), &eventFlags{}
	flags.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.send(cmd, s, out, request{listen: s.Listen, path: "/events/" + url.PathEscape(args[0])}, args[1:])
	}
	return cmd
}

// send posts an event and prints what became of it. It fails if a job that it waited for broke.
func (f *eventFlags) send(cmd *cobra.Command, s *settings, out *output, r request, body []string) (err error) {
	r.method, r.header = http.MethodPost, http.Header{}
	if len(body) > 0 {
		r.body, err = readData(cmd.InOrStdin(), body[0])
		if err != nil {
			return err
		}
		if strings.HasPrefix(body[0], "@") {
			f.contentType = cmp.Or(f.contentType, typeByExtension[strings.ToLower(filepath.Ext(body[0]))])
		}
	}
	for name, text := range map[string]string{"Content-Type": f.contentType, "Idempotency-Key": f.key} {
		if text != "" {
			r.header.Set(name, text)
		}
	}
	if f.wait != "" {
		r.path += "?wait=" + url.QueryEscape(f.wait)
	}
	got, err := s.do(cmd.Context(), r)
	if err != nil {
		return err
	}
	var accepted inbound.Accepted
	if job.Unmarshal(got.body, &accepted) != nil || accepted.Jobs == nil {
		// It is the agent's own reply or ack.
		out.printf("%s\n", strings.TrimSuffix(string(got.body), "\n"))
		if got.status >= 400 {
			return fmt.Errorf("the answer was %s", got)
		}
		return nil
	}
	_ = show(out, accepted, nil, out.receipts)
	for _, receipt := range accepted.Jobs {
		if receipt.Status == job.Broken {
			return errors.New("the job is broken; see `undercover jobs show " + receipt.ID + "`")
		}
	}
	return nil
}

func (o *output) receipts(accepted inbound.Accepted) {
	if len(accepted.Jobs) == 0 {
		o.printf("No job: no agent's `if` was true for the event.\n")
		return
	}
	rows := [][]string{{"JOB", "AGENT", "STATUS", "RESULT"}}
	for _, r := range accepted.Jobs {
		status, result := string(r.Status), string(r.Output)
		if r.Duplicate {
			status += " (duplicate)"
		}
		if r.Error != nil {
			result = r.Error.Message
		}
		rows = append(rows, []string{r.ID, r.Agent, status, result})
	}
	o.table(rows...)
}
