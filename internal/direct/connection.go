package direct

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

// trustedFor is shorter than any server keeps an idle connection.
const trustedFor = 500 * time.Millisecond

var errUnanswered = errors.New("the connection ended before an answer")

// connection carries one call at a time.
type connection struct {
	pool      *Transport
	address   string
	conn      net.Conn
	idleSince time.Time

	// source is what in reads from. Its limit is for the headers.
	source io.LimitedReader
	in     *bufio.Reader
	out    *bufio.Writer
}

func newConnection(pool *Transport, address string, conn net.Conn) *connection {
	c := &connection{pool: pool, address: address, conn: conn, source: io.LimitedReader{R: conn}}
	// Without its ReadFrom, a connection gets a body in the same write as the headers.
	c.in, c.out = bufio.NewReader(&c.source), bufio.NewWriter(struct{ io.Writer }{conn})
	return c
}

func (c *connection) close() { _ = c.conn.Close() }

// open reports whether the server has left an idle connection alone. Some send a 408 as they close one.
func (c *connection) open() bool {
	if time.Since(c.idleSince) < trustedFor {
		return true
	}
	_ = c.conn.SetReadDeadline(time.Now().Add(200 * time.Microsecond))
	_, err := c.in.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded) && c.conn.SetReadDeadline(time.Time{}) == nil
}

func (c *connection) roundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	stop := context.AfterFunc(ctx, c.close)
	response, err := c.exchange(request)
	if err != nil {
		stop()
		c.close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	reusable := !response.Close && !request.Close && response.StatusCode != http.StatusSwitchingProtocols
	response.Body = &body{Reader: response.Body, connection: c, stop: stop, reusable: reusable, ended: response.Body == http.NoBody}
	return unzipped(response)
}

// unzipped undoes the compression that some servers apply unasked.
func unzipped(response *http.Response) (*http.Response, error) {
	b := response.Body.(*body)
	if b.ended || !strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip") {
		return response, nil
	}
	plain, err := gzip.NewReader(b.Reader)
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	b.Reader, response.ContentLength = plain, -1
	response.Header.Del("Content-Encoding")
	response.Header.Del("Content-Length")
	return response, nil
}

func (c *connection) exchange(request *http.Request) (*http.Response, error) {
	c.source.N = c.pool.stock.MaxResponseHeaderBytes
	err := request.Write(c.out)
	if err == nil {
		err = c.out.Flush()
	}
	if err == nil {
		_, err = c.in.Peek(1)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnanswered, err)
	}
	for {
		response, err := http.ReadResponse(c.in, request)
		switch {
		case err != nil && c.source.N == 0:
			return nil, fmt.Errorf("its headers have more than %d bytes", c.pool.stock.MaxResponseHeaderBytes)
		case err != nil:
			return nil, err
		case response.StatusCode >= http.StatusOK || response.StatusCode == http.StatusSwitchingProtocols:
			c.source.N = math.MaxInt64
			return response, nil
		}
	}
}

// body gives its connection back if it was read to its end.
type body struct {
	io.Reader
	// connection is nil once the body is closed.
	connection      *connection
	stop            func() bool
	reusable, ended bool
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.ended = b.ended || errors.Is(err, io.EOF)
	return n, err
}

func (b *body) Close() error {
	switch c := b.connection; {
	case c == nil:
	case b.stop() && b.reusable && b.ended && c.in.Buffered() == 0:
		c.pool.keep(c)
	default:
		c.close()
	}
	b.connection, b.Reader = nil, http.NoBody
	return nil
}
