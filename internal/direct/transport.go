// Package direct makes small plain HTTP calls on the caller's own goroutine.
//
// http.Transport hands each call to two other goroutines and back, which on a near network is most
// of what a call costs. This package leaves writing and parsing to net/http, and all calls that
// need more than that, such as TLS, a proxy or a large body, to an http.Transport.
package direct

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// largestBody fits in a socket's buffer, so that writing ends even if the server answers without reading.
const largestBody = 16 << 10

// Transport is an http.RoundTripper. It takes its settings from the one that it wraps.
type Transport struct {
	stock *http.Transport

	mu sync.Mutex
	// idle has the longest unused first.
	idle     []*connection
	sweeping *time.Timer
}

// Wrap returns a Transport that passes the calls which it can't make to stock.
func Wrap(stock *http.Transport) *Transport { return &Transport{stock: stock} }

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !t.takes(request) {
		return t.stock.RoundTrip(request)
	}
	address := net.JoinHostPort(request.URL.Hostname(), cmp.Or(request.URL.Port(), "80"))
	if c := t.reuse(address); c != nil {
		response, err := c.roundTrip(request)
		if !errors.Is(err, errUnanswered) || request.Context().Err() != nil {
			return response, err
		}
		// The server may have closed the connection just as it was used again.
		request = request.Clone(request.Context())
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	c, err := t.dial(request.Context(), address)
	if err != nil {
		return nil, err
	}
	return c.roundTrip(request)
}

// takes reports whether a request is plain, small, and safe to send twice.
func (t *Transport) takes(request *http.Request) bool {
	if request.URL.Scheme != "http" || request.GetBody == nil || request.ContentLength > largestBody || request.Header["Idempotency-Key"] == nil {
		return false
	}
	proxy, err := t.stock.Proxy(request)
	return proxy == nil && err == nil
}

func (t *Transport) dial(ctx context.Context, address string) (*connection, error) {
	conn, err := t.stock.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return newConnection(t, address, conn), nil
}

// reuse returns the idle connection that was used last, or nil.
func (t *Transport) reuse(address string) *connection {
	for {
		c := t.pop(address)
		if c == nil || c.open() {
			return c
		}
		c.close()
	}
}

func (t *Transport) pop(address string) *connection {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, c := range slices.Backward(t.idle) {
		if c.address == address {
			t.idle = slices.Delete(t.idle, i, i+1)
			return c
		}
	}
	return nil
}

// keep has no limit, as a connection is opened only when all the others are in use.
func (t *Transport) keep(c *connection) {
	c.idleSince = time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.idle = append(t.idle, c)
	if t.sweeping == nil {
		t.sweeping = time.AfterFunc(t.stock.IdleConnTimeout, t.sweep)
	}
}

func (t *Transport) sweep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.idle) > 0 && time.Since(t.idle[0].idleSince) >= t.stock.IdleConnTimeout {
		t.idle[0].close()
		t.idle = t.idle[1:]
	}
	t.sweeping = nil
	if len(t.idle) > 0 {
		t.sweeping = time.AfterFunc(t.stock.IdleConnTimeout, t.sweep)
	}
}

// CloseIdleConnections is what http.Client's method of that name calls.
func (t *Transport) CloseIdleConnections() {
	t.stock.CloseIdleConnections()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.idle {
		c.close()
	}
	t.idle = nil
}
