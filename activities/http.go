package activities

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/interp"
	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/observe"
	"github.com/undercover/undercover/internal/value"
	"github.com/undercover/undercover/internal/wire"
)

const (
	maxResponseBytes = 10 << 20
	maxRedirects     = 5
)

type httpDriver struct {
	config  *config.Connector
	secrets *config.Secrets
	client  *http.Client
}

func newHTTPDriver(connector *config.Connector, secrets *config.Secrets) (driver, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = callsAtOnce, callsAtOnce
	transport.MaxResponseHeaderBytes = 256 << 10
	return &httpDriver{connector, secrets, &http.Client{Transport: transport, CheckRedirect: sameRequest}}, nil
}

// sameRequest follows a redirect only if it repeats the request, to the same host. Turning a POST
// into a GET would lose its data, and another host is one that the config doesn't name.
func sameRequest(next *http.Request, earlier []*http.Request) error {
	first := earlier[0]
	if len(earlier) > maxRedirects || next.Method != first.Method || next.URL.Host != first.URL.Host || next.URL.Scheme != first.URL.Scheme {
		return http.ErrUseLastResponse
	}
	return nil
}

func (d *httpDriver) close() { d.client.CloseIdleConnections() }

func (d *httpDriver) call(ctx context.Context, call job.Call) (any, error) {
	request, err := d.request(ctx, call)
	if err != nil {
		return nil, err
	}
	response, err := d.client.Do(request)
	if err != nil {
		// The url.Error around the cause would repeat the address.
		return nil, transient(fmt.Errorf("%s can't be reached: %w", call.Connector, cmp.Or(errors.Unwrap(err), err)))
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes+1))
	if err != nil {
		return nil, transient(fmt.Errorf("%s broke off its answer: %w", call.Connector, err))
	}
	if response.StatusCode/100 != 2 && !slices.Contains(call.Accept, response.StatusCode) {
		return nil, d.refusal(call, response, data)
	}
	if len(data) > maxResponseBytes {
		return nil, &job.Failure{Status: response.StatusCode, Message: fmt.Sprintf(
			"%s took the call, but its answer has more than %d MiB", call.Connector, maxResponseBytes>>20)}
	}
	headers := wire.Headers(response.Header)
	for name, text := range headers {
		headers[name] = d.secrets.HideCredentials(text)
	}
	return value.NewObject("status", response.StatusCode, "headers", interp.TextObject(headers), "body", d.body(response, data)), nil
}

func (d *httpDriver) request(ctx context.Context, call job.Call) (*http.Request, error) {
	address, err := joinURL(d.config.URL, call.Path)
	if err != nil {
		return nil, err
	}
	body, contentType := wire.Write(call.Body)
	request, err := http.NewRequestWithContext(ctx, cmp.Or(call.Method, http.MethodPost), address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if contentType != "" {
		request.Header.Set("Content-Type", cmp.Or(call.BodyType, contentType))
	}
	request.Header.Set("User-Agent", "undercover")
	request.Header.Set("Idempotency-Key", call.Key)
	for name, text := range d.config.Headers {
		request.Header.Set(name, text)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	for name, text := range call.Headers {
		// These describe a connection, and would be wrong if an event's headers are passed on whole.
		if !slices.Contains([]string{"host", "content-length", "connection", "transfer-encoding", "accept-encoding", "expect"}, name) {
			request.Header.Set(name, text)
		}
	}
	observe.Inject(ctx, request.Header)
	return request, nil
}

// joinURL adds an escaped path, and its query, to those of a base URL.
func joinURL(base *url.URL, path string) (string, error) {
	joined := *base
	path, query, _ := strings.Cut(path, "?")
	if path != "" {
		parsed, err := url.Parse("http://host" + strings.TrimSuffix(base.EscapedPath(), "/") + "/" + escapeLoose(strings.TrimPrefix(path, "/")))
		if err != nil {
			return "", fmt.Errorf("the path %q isn't valid: %w", path, errors.Unwrap(err))
		}
		joined.Path, joined.RawPath = parsed.Path, parsed.RawPath
	}
	joined.RawQuery = strings.Trim(base.RawQuery+"&"+escapeLoose(query), "&")
	return joined.String(), nil
}

// escapeLoose escapes the characters that no URL may hold, and leaves its structure and escapes alone.
func escapeLoose(text string) string {
	var escaped strings.Builder
	for _, c := range []byte(text) {
		if c <= ' ' || c > '~' || strings.IndexByte("\"#<>\\^`{|}", c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// body reads a response by its content type, or as text if it isn't what that says.
func (d *httpDriver) body(response *http.Response, data []byte) any {
	data = []byte(d.secrets.HideCredentials(string(data)))
	if body, err := wire.Read(response.Header.Get("Content-Type"), data); err == nil {
		return body.Value
	}
	return value.FromBytes(data)
}

func (d *httpDriver) refusal(call job.Call, response *http.Response, data []byte) error {
	status := response.StatusCode
	failure := job.Failure{
		Message: strings.TrimSpace(fmt.Sprintf("%s answered %d %s", call.Connector, status, http.StatusText(status))),
		Status:  status, Body: value.Store(d.body(response, data)),
	}
	if status/100 == 3 {
		failure.Message += "; a redirect to another host or method isn't followed, so correct the connector's URL"
	}
	retried := status == http.StatusUnauthorized || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500
	if d.config.Retry.Has("on") {
		retried = slices.Contains(d.config.Retry.On, status)
	}
	if !retried {
		return &failure
	}
	return &interp.Transient{Failure: failure, After: retryAfter(response.Header.Get("Retry-After"))}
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
