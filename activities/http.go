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
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/observe"
)

const maxResponseBytes = 10 << 20

var userAgent = []string{"undercover"}

type httpDriver struct {
	// address is the connector's URL as text.
	address   string
	config    *config.Connector
	secrets   *config.Secrets
	transport *http.Transport
	// tokens is nil without OAuth2.
	tokens *tokens
}

func newHTTPDriver(connector *config.Connector, secrets *config.Secrets) (driver, error) {
	return dialHTTP(connector, secrets), nil
}

// dialHTTP begins with the default transport, which takes its proxy from the environment.
func dialHTTP(connector *config.Connector, secrets *config.Secrets) *httpDriver {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = connector.Concurrency+1, connector.Concurrency
	transport.MaxResponseHeaderBytes = 256 << 10
	transport.Proxy = refuseResend(transport.Proxy)
	if connector.TLS.Config != nil {
		transport.TLSClientConfig = connector.TLS.Config.Clone()
	}
	d := &httpDriver{address: connector.URL.String(), config: connector, secrets: secrets, transport: transport}
	if connector.OAuth2 != nil {
		d.tokens = newTokens(connector, &http.Client{Transport: d, CheckRedirect: noRedirect}, secrets)
	}
	return d
}

func (d *httpDriver) close() { d.transport.CloseIdleConnections() }

func (d *httpDriver) call(ctx context.Context, call job.Call) (any, error) {
	body, contentType, err := writeBody(call)
	if err != nil {
		return nil, err
	}
	request, err := d.request(ctx, call, body, contentType)
	if err != nil {
		return nil, err
	}
	r, err := d.exchange(request, body, call)
	switch {
	case err != nil:
		return nil, err
	case r.StatusCode/100 != 2 && !slices.Contains(call.Accept, r.StatusCode):
		return nil, d.refusal(r, call)
	case call.Unread:
		return statusAlone(r.StatusCode), nil
	}
	return r.result(r.body())
}

func (d *httpDriver) request(ctx context.Context, call job.Call, body []byte, contentType string) (*http.Request, error) {
	address, err := d.addressOf(call.Path)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(call.Method, http.MethodPost), address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header["User-Agent"], request.Header["Idempotency-Key"] = userAgent, []string{call.Key}
	if contentType != "" {
		request.Header["Content-Type"] = []string{contentType}
	}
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

// exchange sends a request with the connector's credentials, and reads the answer.
func (d *httpDriver) exchange(request *http.Request, body []byte, call job.Call) (*response, error) {
	bearer, err := d.authorize(request)
	if err == nil {
		err = sign(request, d.config.SigningKey, call.Key, body)
	}
	if err != nil {
		return nil, err
	}
	secrets := d.secrets
	if bearer != nil {
		secrets = bearer.secrets
	}
	answer, err := d.RoundTrip(request)
	if err != nil {
		return nil, withoutSecrets(transient(job.Unreachable, fmt.Errorf("%s can't be reached: %w", call.Connector, err)), secrets)
	}
	defer func() { _ = answer.Body.Close() }()
	if bearer != nil && answer.StatusCode == http.StatusUnauthorized {
		bearer.refused.Store(true)
	}
	data, err := io.ReadAll(io.LimitReader(answer.Body, maxResponseBytes+1))
	if err != nil {
		return nil, withoutSecrets(transient(job.Unreachable, fmt.Errorf("%s broke off its answer: %w", call.Connector, err)), secrets)
	}
	return &response{
		Response: answer, connector: call.Connector, secrets: secrets,
		data: []byte(secrets.HideCredentials(string(data))), tooLarge: len(data) > maxResponseBytes,
	}, nil
}

// addressOf adds an escaped path, and its query, to those of the connector's URL.
func (d *httpDriver) addressOf(path string) (string, error) {
	if path == "" {
		return d.address, nil
	}
	base := d.config.URL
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
