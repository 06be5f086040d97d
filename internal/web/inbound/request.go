package inbound

import (
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
)

const (
	// bodyTimeout is how long a sender may take over its body.
	bodyTimeout = time.Minute
)

var errTooLarge = refusal.New(refusal.TooLarge, "A body may have %d MiB.", job.MaxEventBytes>>20)

// ReadBody reads a request's body, within the limits. Call release once it has been stored.
func (s *Server) ReadBody(c *gin.Context, known bool) (data []byte, release func(), err error) {
	r, deadline := c.Request, http.NewResponseController(c.Writer)
	meter := &meter{room: &s.callers, source: r.Body}
	if !known {
		meter.room, meter.began, meter.interrupt = &s.strangers, time.Now(), func() { _ = deadline.SetReadDeadline(time.Now()) }
	}
	if r.ContentLength > job.MaxEventBytes {
		// Most senders read no answer until they have sent it all, and would see only a broken connection.
		if r.ContentLength < 10*job.MaxEventBytes && r.Header.Get("Expect") == "" {
			_ = deadline.SetReadDeadline(time.Now().Add(5 * time.Second))
			_, _ = io.Copy(io.Discard, r.Body)
		}
		return nil, meter.release, errTooLarge
	}
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		meter.source, err = gzip.NewReader(r.Body)
	default:
		return nil, meter.release, refusal.New(refusal.Unreadable, "The body's Content-Encoding is %q, and only gzip is read.", encoding)
	}
	if err == nil {
		_ = deadline.SetReadDeadline(time.Now().Add(bodyTimeout)) // a writer without deadlines has no connection to hold
		if data, err = io.ReadAll(meter); err == nil {
			_ = deadline.SetReadDeadline(time.Time{})
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = refusal.New(refusal.Unreadable, "The body didn't arrive within %s.", job.Duration(bodyTimeout))
	} else if _, refused := errors.AsType[*refusal.Error](err); err != nil && !refused {
		err = refusal.New(refusal.Unreadable, "The body can't be read: %v.", err)
	}
	return data, meter.release, err
}

// Arrival reads a request's body as an event.
func Arrival(r *http.Request, contentType string, data []byte) (*interp.Arrival, error) {
	a, err := intake.NewArrival(contentType, data)
	if err == nil {
		err = Describe(a, r)
	}
	return a, err
}

// Describe adds what the request says beside its body, without its credentials.
func Describe(a *interp.Arrival, r *http.Request) error {
	e, contentType := &a.Event, a.Event.ContentType()
	e.Method, e.Path, e.Query, e.Headers = r.Method, r.URL.EscapedPath(), eventQuery(r.URL.RawQuery), wire.Headers(r.Header)
	delete(e.Headers, "content-encoding")
	if contentType != "" {
		e.Headers["content-type"] = contentType
	}
	// The header's standard has quotes around the key, and most senders leave them out.
	a.Key = strings.Trim(r.Header.Get("Idempotency-Key"), `"`)
	if _, err := wire.ReadQuery(e.Query); err != nil {
		return refusal.New(refusal.Unreadable, "The query can't be read: %v.", err)
	}
	return nil
}

// eventQuery leaves out of a query the hub's own `wait`, and the parameters that can only be credentials.
func eventQuery(query string) string {
	if query == "" {
		return ""
	}
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		name, text, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		if _, err := parseWait(text); name == "wait" && err == nil {
			return true
		}
		return config.IsCredential(name) && !strings.EqualFold(name, "key") // which more often names a record
	}), "&")
}
