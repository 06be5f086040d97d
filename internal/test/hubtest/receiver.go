package hubtest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// Call is a request that a Receiver got.
type Call struct {
	// Number counts the receiver's calls from 1.
	Number      int
	Time        time.Time
	Method, URI string
	Header      http.Header
	Body        string
}

// Key is the call's Idempotency-Key.
func (c Call) Key() string { return c.Header.Get("Idempotency-Key") }

// Receiver is an HTTP server that remembers its calls.
type Receiver struct {
	URL string

	tb    testing.TB
	mu    sync.Mutex
	calls []Call
}

// NewReceiver starts a receiver. respond may be nil, or write nothing, for an empty 200.
func NewReceiver(tb testing.TB, respond func(w http.ResponseWriter, call Call)) *Receiver {
	tb.Helper()
	r := &Receiver{tb: tb}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return // the hub was killed half way
		}
		r.mu.Lock()
		call := Call{len(r.calls) + 1, time.Now(), request.Method, request.RequestURI, request.Header, string(body)}
		r.calls = append(r.calls, call)
		r.mu.Unlock()
		if respond != nil {
			respond(w, call)
		}
	}))
	// Server.Close would wait for handlers that a test has left blocked.
	tb.Cleanup(func() { _ = server.Config.Close() })
	r.URL = server.URL
	return r
}

// Calls returns the calls so far, in the order that they came.
func (r *Receiver) Calls() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.calls)
}

// Bodies returns the bodies of the calls so far.
func (r *Receiver) Bodies() (bodies []string) {
	for _, call := range r.Calls() {
		bodies = append(bodies, call.Body)
	}
	return bodies
}

// Await waits for at least count calls, and returns all so far.
func (r *Receiver) Await(count int) []Call {
	r.tb.Helper()
	Eventually(r.tb, "the receiver's calls", func() bool { return len(r.Calls()) >= count })
	return r.Calls()
}
