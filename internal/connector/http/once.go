package http

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
)

// When a kept connection fails before the answer, http.Transport sends a GET, or anything with an
// Idempotency-Key, again on the next one. That would be a call which no attempt counts. The transport
// has no setting for it, but asks for the proxy before each try, and there it can be stopped.

type writtenKey struct{}

var errDropped = errors.New("the connection was closed before an answer came")

// sentOnce marks a request for refuseResend.
func sentOnce(request *http.Request) *http.Request {
	written := new(atomic.Bool)
	ctx := httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{WroteHeaders: func() { written.Store(true) }})
	return request.WithContext(context.WithValue(ctx, writtenKey{}, written))
}

// refuseResend wraps a transport's Proxy, and fails a request that has been written before.
func refuseResend(proxy func(*http.Request) (*url.URL, error)) func(*http.Request) (*url.URL, error) {
	return func(request *http.Request) (*url.URL, error) {
		if written, ok := request.Context().Value(writtenKey{}).(*atomic.Bool); ok && written.Load() {
			return nil, errDropped
		}
		return proxy(request)
	}
}
