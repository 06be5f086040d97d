package activities

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

// MockCall gives a step what it would get if its connector answered as the mock says. The drivers'
// own rules tell success from a failure that is retried, and from one that isn't.
func MockCall(cfg *config.Config, call job.Call, mock *config.Mock) (any, error) {
	connector := cfg.Connectors[call.Connector]
	if _, _, err := writeBody(call); err != nil {
		return nil, err
	}
	switch body := mock.Body.Value(); {
	case mock.Timeout:
		return nil, transient(job.TimedOut, fmt.Errorf("%s didn't answer", call.Connector))
	case connector.Kind == "sql":
		rows, _ := mock.Rows.Value().([]any)
		return value.NewObject("rows", append([]any{}, rows...), "affected", mock.Affected), nil
	case connector.Kind == "amqp":
		return value.NewObject("message_id", call.Key), nil
	case connector.Kind != "command":
		return (&httpDriver{config: connector, secrets: cfg.Secrets}).mock(call, mock)
	case mock.Status != 0 && !slices.Contains(call.Accept, mock.Status):
		return nil, (&commandDriver{config: connector}).failure(mock.Status, body, "")
	default:
		return value.NewObject("status", mock.Status, "body", body, "stderr", ""), nil
	}
}

func (d *httpDriver) mock(call job.Call, mock *config.Mock) (any, error) {
	data, contentType := wire.Write(value.Store(mock.Body.Value()))
	r := &response{
		Response:  &http.Response{StatusCode: cmp.Or(mock.Status, http.StatusOK), Header: http.Header{}},
		connector: call.Connector, secrets: d.secrets, data: data,
	}
	if contentType != "" {
		r.Header.Set("Content-Type", contentType)
	}
	for name, text := range mock.Headers {
		r.Header.Set(name, text)
	}
	if r.StatusCode/100 != 2 && !slices.Contains(call.Accept, r.StatusCode) {
		return nil, d.refusal(r, call)
	}
	return r.result(r.body())
}
