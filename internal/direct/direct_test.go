package direct

import (
	"compress/gzip"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// rig is a server that counts its connections and calls, and a Transport to it.
type rig struct {
	*testing.T
	*Transport
	server             *httptest.Server
	connections, calls atomic.Int32
}

func newRig(t *testing.T, handler http.HandlerFunc) *rig {
	t.Parallel()
	stock := http.DefaultTransport.(*http.Transport).Clone()
	stock.MaxResponseHeaderBytes = 8 << 10
	r := &rig{T: t, Transport: Wrap(stock)}
	r.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.calls.Add(1)
		handler(w, request)
	}))
	r.server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			r.connections.Add(1)
		}
	}
	r.server.Start()
	t.Cleanup(r.server.Close)
	t.Cleanup(r.CloseIdleConnections)
	return r
}

// post reads at most limit bytes of the answer.
func (r *rig) post(ctx context.Context, text string, limit int64) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.server.URL, strings.NewReader(text))
	require.NoError(r, err)
	request.Header.Set("Idempotency-Key", "k")
	response, err := r.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, limit))
	return string(data), err
}

func (r *rig) requireEcho(text string) {
	got, err := r.post(r.Context(), text, 1<<20)
	require.NoError(r, err)
	require.Equal(r, text, got)
}

func echo(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	w.WriteHeader(http.StatusEarlyHints)
	w.WriteHeader(http.StatusOK)
	_, _ = w.Write(data)
}

func TestAConnectionIsUsedAgainOnlyAfterAWholeAnswer(t *testing.T) {
	r := newRig(t, echo)
	for _, text := range []string{"", "short", strings.Repeat("chunked", 2000)} {
		r.requireEcho(text)
	}
	require.EqualValues(t, 1, r.connections.Load())

	part, err := r.post(t.Context(), "half read", 4)
	require.NoError(t, err)
	require.Equal(t, "half", part)
	r.requireEcho("next")
	require.EqualValues(t, 2, r.connections.Load())
	r.requireEcho(strings.Repeat("large", 100_000))
}

func TestAConnectionThatTheServerClosedCostsNoAttempt(t *testing.T) {
	r := newRig(t, echo)
	r.requireEcho("first")
	r.server.CloseClientConnections()
	r.requireEcho("second")
	require.EqualValues(t, 2, r.calls.Load())
}

func TestWhatAServerSaysAsItClosesIsNoAnswer(t *testing.T) {
	taken := make(chan net.Conn, 2)
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
		taken <- conn
	})
	r.requireEcho("ok")
	conn := <-taken
	defer conn.Close()
	_, err := io.WriteString(conn, "HTTP/1.1 408 Request Timeout\r\nContent-Length: 4\r\n\r\nidle")
	require.NoError(t, err)
	r.idle[0].idleSince = time.Now().Add(-trustedFor)
	r.requireEcho("ok")
	require.NoError(t, (<-taken).Close())
}

func TestADroppedCallIsSentTwiceAtMost(t *testing.T) {
	var dropping atomic.Bool
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		if dropping.Load() {
			panic(http.ErrAbortHandler)
		}
		echo(w, request)
	})
	r.requireEcho("first")
	dropping.Store(true)
	_, err := r.post(t.Context(), "second", 100)
	require.ErrorIs(t, err, errUnanswered)
	require.EqualValues(t, 3, r.calls.Load())
}

func TestACallEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := newRig(t, func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.ReadAll(request.Body)
		cancel()
		<-request.Context().Done()
	})
	_, err := r.post(ctx, "hangs", 100)
	require.ErrorIs(t, err, context.Canceled)
}

func TestAnAnswerInGzipIsUnzipped(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zipper := gzip.NewWriter(w)
		_, _ = io.Copy(zipper, request.Body)
		_ = zipper.Close()
	})
	r.requireEcho("first")
	r.requireEcho("second")
	require.EqualValues(t, 1, r.connections.Load())
}

func TestHeadersHaveALimit(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Long", strings.Repeat("x", 9<<10)) })
	_, err := r.post(t.Context(), "", 100)
	require.EqualError(t, err, "its headers have more than 8192 bytes")
}

func TestIdleConnectionsAreClosed(t *testing.T) {
	r := newRig(t, echo)
	r.stock.IdleConnTimeout = time.Millisecond
	r.requireEcho("once")
	require.Eventually(t, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.idle) == 0
	}, time.Minute, time.Millisecond)
}
