package http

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
	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/observe"
)

var userAgent = []string{"undercover"}

// Driver makes requests to one server.
type Driver struct {
	web *Web
	// address is the connector's URL as text.
	address   string
	config    *config.Connector
	secrets   *config.Secrets
	transport *http.Transport
	// tokens is nil without OAuth2.
	tokens *tokens
}

// NewDriver begins with the default transport, which takes its proxy from the environment.
func NewDriver(c *config.Connector, web *Web, secrets *config.Secrets) *Driver {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = c.Concurrency+1, c.Concurrency
	transport.MaxResponseHeaderBytes = 256 << 10
	transport.Proxy = refuseResend(transport.Proxy)
	if web.TLS.Config != nil {
		transport.TLSClientConfig = web.TLS.Config.Clone()
	}
	d := &Driver{address: web.url.String(), config: c, web: web, secrets: secrets, transport: transport}
	if web.OAuth2 != nil {
		d.tokens = newTokens(c.Name, web.OAuth2, &http.Client{Transport: d, CheckRedirect: noRedirect}, secrets)
	}
	return d
}

// Close implements connector.Driver.
func (d *Driver) Close() { d.transport.CloseIdleConnections() }

// Call implements connector.Driver.
func (d *Driver) Call(ctx context.Context, call job.Call) (any, error) {
	body, contentType, err := connector.WriteBody(call)
	if err != nil {
		return nil, err
	}
	request, err := d.Request(ctx, call, body, contentType)
	if err != nil {
		return nil, err
	}
	r, err := d.Exchange(request, body, call)
	switch {
	case err != nil:
		return nil, err
	case r.StatusCode/100 != 2 && !slices.Contains(call.Accept, r.StatusCode):
		return nil, d.Refusal(r, call)
	case call.Unread:
		return statusAlone(r.StatusCode), nil
	}
	return r.Result(r.Value())
}

// Request makes that of a call, still without credentials.
func (d *Driver) Request(ctx context.Context, call job.Call, body []byte, contentType string) (*http.Request, error) {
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
	for name, text := range d.web.Headers {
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

// Exchange sends a request with the connector's credentials, and reads the answer.
func (d *Driver) Exchange(request *http.Request, body []byte, call job.Call) (*Response, error) {
	bearer, err := d.authorize(request)
	if err == nil {
		err = sign(request, d.web.signingKey, call.Key, body)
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
		return nil, connector.WithoutSecrets(connector.Transient(job.Unreachable, fmt.Errorf("%s can't be reached: %w", call.Connector, err)), secrets)
	}
	defer func() { _ = answer.Body.Close() }()
	if bearer != nil && answer.StatusCode == http.StatusUnauthorized {
		bearer.refused.Store(true)
	}
	data, err := io.ReadAll(io.LimitReader(answer.Body, connector.MaxResponseBytes+1))
	if err != nil {
		return nil, connector.WithoutSecrets(connector.Transient(job.Unreachable, fmt.Errorf("%s broke off its answer: %w", call.Connector, err)), secrets)
	}
	return &Response{
		Response: answer, connector: call.Connector, secrets: secrets,
		Data: []byte(secrets.HideCredentials(string(data))), TooLarge: len(data) > connector.MaxResponseBytes,
	}, nil
}

// addressOf adds an escaped path, and its query, to those of the connector's URL.
func (d *Driver) addressOf(path string) (string, error) {
	if path == "" {
		return d.address, nil
	}
	base := d.web.url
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
