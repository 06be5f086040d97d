package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"

	"github.com/undercover/undercover/api"
	"github.com/undercover/undercover/internal/job"
)

// request is one call to a running hub.
type request struct {
	listen, method, path string
	body                 []byte
	header               http.Header
}

// baseURL is where a listener is reached from this machine.
func baseURL(listen string) string {
	if strings.Contains(listen, "://") {
		return strings.TrimSuffix(listen, "/")
	}
	if host, port, err := net.SplitHostPort(listen); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		listen = net.JoinHostPort("127.0.0.1", port)
	}
	return "http://" + listen
}

// do returns the answer's body and headers. A problem answer becomes an error with its detail.
func (s *settings) do(ctx context.Context, r request) (*http.Response, []byte, error) {
	call, err := http.NewRequestWithContext(ctx, r.method, tlsSettings().url(r.listen)+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, nil, err
	}
	if r.header != nil {
		call.Header = r.header
	}
	if s.Token != "" {
		call.Header.Set("Authorization", "Bearer "+s.Token)
	}
	client, err := tlsSettings().client(call.URL)
	if err != nil {
		return nil, nil, err
	}
	response, err := client.Do(call)
	if err != nil {
		return nil, nil, fmt.Errorf("no hub answers at %s (%w); is `undercover serve` running?", tlsSettings().url(r.listen), errors.Unwrap(err))
	}
	body, err := io.ReadAll(response.Body)
	var problem api.Problem
	if response.Header.Get("Content-Type") == "application/problem+json" && job.Unmarshal(body, &problem) == nil {
		err = errors.New(printable(problem.Detail))
	}
	return response, body, errors.Join(err, response.Body.Close())
}

// admin calls the admin API.
func admin[T any](ctx context.Context, s *settings, method, path string, body []byte) (result T, err error) {
	response, data, err := s.do(ctx, request{listen: s.AdminListen, method: method, path: path, body: body}) //nolint:bodyclose // do closes it.
	if err == nil && (response.StatusCode >= 300 || job.Unmarshal(data, &result) != nil) {
		err = fmt.Errorf("%s answered %s, and not as a hub's admin listener does", tlsSettings().url(s.AdminListen), response.Status)
	}
	return result, err
}

// readData reads an argument that is data itself, @FILE, or - for standard input.
func readData(stdin io.Reader, argument string) ([]byte, error) {
	if argument == "-" || argument == "@-" {
		return io.ReadAll(io.LimitReader(stdin, job.MaxEventBytes+1))
	}
	if path, ok := strings.CutPrefix(argument, "@"); ok {
		return os.ReadFile(path)
	}
	return []byte(argument), nil
}
