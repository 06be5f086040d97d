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

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/web/inbound"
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

// answer is what a hub said.
type answer struct {
	status int
	body   []byte
}

func (a answer) String() string { return fmt.Sprintf("%d %s", a.status, http.StatusText(a.status)) }

// do makes a request. An answer that is a problem becomes an error with its detail.
func (s *settings) do(ctx context.Context, r request) (answer, error) {
	files := tlsSettings()
	call, err := http.NewRequestWithContext(ctx, r.method, files.url(r.listen)+r.path, bytes.NewReader(r.body))
	if err != nil {
		return answer{}, err
	}
	if r.header != nil {
		call.Header = r.header
	}
	if s.Token != "" {
		call.Header.Set("Authorization", "Bearer "+s.Token)
	}
	client, err := files.client(call.URL)
	if err != nil {
		return answer{}, err
	}
	response, err := client.Do(call)
	if err != nil {
		return answer{}, fmt.Errorf("no hub answers at %s (%w); is `undercover serve` running?", files.url(r.listen), errors.Unwrap(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	var problem inbound.Problem
	if response.Header.Get("Content-Type") == "application/problem+json" && job.Unmarshal(body, &problem) == nil {
		err = errors.New(printable(problem.Detail))
	}
	return answer{response.StatusCode, body}, err
}

// admin calls the admin API.
func admin[T any](ctx context.Context, s *settings, method, path string, body []byte) (result T, err error) {
	got, err := s.do(ctx, request{listen: s.AdminListen, method: method, path: path, body: body})
	if err == nil && (got.status >= 300 || job.Unmarshal(got.body, &result) != nil) {
		err = fmt.Errorf("%s answered %s, and not as a hub's admin listener does", tlsSettings().url(s.AdminListen), got)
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

// readInput reads the JSON of an --input flag, given as for readData. It returns nil if the flag is empty.
func readInput(stdin io.Reader, argument string) (value.Doc, error) {
	if argument == "" {
		return nil, nil
	}
	data, err := readData(stdin, argument)
	if err != nil {
		return nil, err
	}
	input, err := value.ParseJSON(data)
	if err != nil {
		return nil, fmt.Errorf("--input isn't valid JSON: %w", err)
	}
	return value.Store(input), nil
}
