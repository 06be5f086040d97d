package http

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

// Response is an answer that has been read.
type Response struct {
	*http.Response
	connector string
	// secrets includes the token that the request carried.
	secrets *config.Secrets
	// Data has credentials hidden, and is cut short if it was TooLarge.
	Data     []byte
	TooLarge bool
}

// Value reads a response by its content type, or as text if it isn't what that says.
func (r *Response) Value() any {
	if body, err := wire.Read(r.Header.Get("Content-Type"), r.Data); err == nil {
		return body.Value
	}
	return value.FromBytes(r.Data)
}

// Result is what a step gets of a call that was taken.
func (r *Response) Result(body any) (any, error) {
	if r.TooLarge {
		return nil, &job.Failure{Status: r.StatusCode, Message: fmt.Sprintf(
			"%s took the call, but its answer has more than %d MiB", r.connector, connector.MaxResponseBytes>>20)}
	}
	headers := wire.Headers(r.Header)
	for name, text := range headers {
		headers[name] = r.secrets.HideCredentials(text)
	}
	return value.NewObject("status", r.StatusCode, "headers", interp.TextObject(headers), "body", body), nil
}

// statusAlone is the result of a call whose answer nothing reads.
func statusAlone(status int) *value.Object { return value.NewObject("status", status) }

// Fail makes the error for a response, in words that follow the connector's name.
func (r *Response) Fail(words string, body any, retried bool) error {
	failure := job.Failure{Message: r.connector + " " + words, Cause: job.Refused, Status: r.StatusCode, Body: value.Store(body)}
	if !retried {
		return connector.WithoutSecrets(&failure, r.secrets)
	}
	return connector.WithoutSecrets(&interp.Transient{Failure: failure, After: retryAfter(r.Header.Get("Retry-After"))}, r.secrets)
}

// Refusal is the error for a status that isn't a success.
func (d *Driver) Refusal(r *Response, call job.Call) error {
	words := strings.TrimSpace(fmt.Sprintf("answered %d %s", r.StatusCode, http.StatusText(r.StatusCode)))
	if r.StatusCode/100 == 3 && r.Header.Get("Location") != "" {
		words += "; a redirect to another host or method isn't followed, so correct the connector's URL"
	}
	// A receiver answers 409 to a key whose first request it is still working on.
	inProgress := r.StatusCode == http.StatusConflict && (call.Unanswered || r.Header.Get("Retry-After") != "")
	return r.Fail(words, r.Value(), inProgress || d.Retries(r.StatusCode))
}

// Retries reports whether the connector tries again after a status.
func (d *Driver) Retries(status int) bool {
	if on := d.config.Retry.On; on != nil {
		return slices.Contains(on, status)
	}
	return status == http.StatusUnauthorized || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	if at, err := http.ParseTime(header); err == nil {
		return max(0, time.Until(at))
	}
	return 0
}
