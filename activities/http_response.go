package activities

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

// response is an answer that has been read.
type response struct {
	*http.Response
	connector string
	// secrets includes the token that the request carried.
	secrets *config.Secrets
	// data has credentials hidden, and is cut short if it was tooLarge.
	data     []byte
	tooLarge bool
}

// body reads a response by its content type, or as text if it isn't what that says.
func (r *response) body() any {
	if body, err := wire.Read(r.Header.Get("Content-Type"), r.data); err == nil {
		return body.Value
	}
	return value.FromBytes(r.data)
}

// result is what a step gets of a call that was taken.
func (r *response) result(body any) (any, error) {
	if r.tooLarge {
		return nil, &job.Failure{Status: r.StatusCode, Message: fmt.Sprintf(
			"%s took the call, but its answer has more than %d MiB", r.connector, maxResponseBytes>>20)}
	}
	headers := wire.Headers(r.Header)
	for name, text := range headers {
		headers[name] = r.secrets.HideCredentials(text)
	}
	return value.NewObject("status", r.StatusCode, "headers", interp.TextObject(headers), "body", body), nil
}

// statusAlone is the result of a call whose answer nothing reads.
func statusAlone(status int) *value.Object { return value.NewObject("status", status) }

// fail makes the error for a response, in words that follow the connector's name.
func (r *response) fail(words string, body any, retried bool) error {
	failure := job.Failure{Message: r.connector + " " + words, Cause: job.Refused, Status: r.StatusCode, Body: value.Store(body)}
	if !retried {
		return withoutSecrets(&failure, r.secrets)
	}
	return withoutSecrets(&interp.Transient{Failure: failure, After: retryAfter(r.Header.Get("Retry-After"))}, r.secrets)
}

// refusal is the error for a status that isn't a success.
func (d *httpDriver) refusal(r *response, call job.Call) error {
	words := strings.TrimSpace(fmt.Sprintf("answered %d %s", r.StatusCode, http.StatusText(r.StatusCode)))
	if r.StatusCode/100 == 3 && r.Header.Get("Location") != "" {
		words += "; a redirect to another host or method isn't followed, so correct the connector's URL"
	}
	// A receiver answers 409 to a key whose first request it is still working on.
	inProgress := r.StatusCode == http.StatusConflict && (call.Unanswered || r.Header.Get("Retry-After") != "")
	return r.fail(words, r.body(), inProgress || d.retries(r.StatusCode))
}

func (d *httpDriver) retries(status int) bool {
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
