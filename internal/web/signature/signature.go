// Package signature verifies the HMAC signatures that webhook providers make over a request's bytes.
package signature

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	defaultTolerance = 5 * time.Minute
	defaultHeader    = "X-Signature"
)

// Errors of Verify.
var (
	ErrUnsigned = errors.New("the request has no signature")
	ErrMismatch = errors.New("the signature doesn't match the body under any secret")
	ErrStale    = errors.New("the signed timestamp is too far from the hub's clock")
)

// Options say how a sender signs.
type Options struct {
	// Scheme is github, stripe, slack, standard or hmac.
	Scheme  string
	Secrets []string
	// Tolerance defaults to five minutes.
	Tolerance time.Duration
	// The rest is for hmac.
	Header, Algorithm, TimestampHeader, IDHeader string
}

// Verifier knows one sender's signatures.
type Verifier struct {
	options Options
	scheme  scheme
	hash    func() hash.Hash
	keys    [][]byte
}

var hashes = map[string]func() hash.Hash{"": sha256.New, "sha256": sha256.New, "sha512": sha512.New, "sha1": sha1.New}

// New makes a Verifier. Its error never holds a secret.
func New(options Options) (*Verifier, error) {
	options.Tolerance = cmp.Or(options.Tolerance, defaultTolerance)
	v := &Verifier{options: options, scheme: schemes[options.Scheme], hash: hashes[options.Algorithm]}
	if v.scheme.read == nil || v.hash == nil {
		return nil, errors.New("there is no such kind of signature")
	}
	for _, secret := range options.Secrets {
		key, err := keyOf(options.Scheme, secret)
		if err != nil {
			return nil, err
		}
		v.keys = append(v.keys, key)
	}
	return v, nil
}

func keyOf(scheme, secret string) ([]byte, error) {
	if scheme == "standard" {
		return StandardKey(secret)
	}
	return []byte(secret), nil
}

// StandardKey returns the key in a Standard Webhooks secret.
func StandardKey(secret string) ([]byte, error) {
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(strings.TrimSpace(secret), "whsec_"), "="))
	if err != nil || len(key) == 0 {
		return nil, errors.New("a Standard Webhooks secret is base64, usually after whsec_")
	}
	return key, nil
}

// Timed reports whether the signature covers a timestamp.
func (v *Verifier) Timed() bool { return v.scheme.timed || v.options.TimestampHeader != "" }

// Verify checks a request, and returns the id of its delivery, or "" if it has none.
func (v *Verifier) Verify(header http.Header, body []byte, now time.Time) (string, error) {
	c := v.scheme.read(header, &v.options)
	if !slices.ContainsFunc(c.signatures, func(text string) bool { return text != "" }) {
		return "", ErrUnsigned
	}
	if !slices.ContainsFunc(v.keys, func(key []byte) bool { return v.signs(key, c, body) }) {
		return "", ErrMismatch
	}
	if v.Timed() {
		seconds, err := strconv.ParseInt(c.timestamp, 10, 64)
		if err != nil || now.Sub(time.Unix(seconds, 0)).Abs() > v.options.Tolerance {
			return "", fmt.Errorf("%w: it may be %s off", ErrStale, v.options.Tolerance)
		}
	}
	if v.scheme.idInBody != nil {
		return v.scheme.idInBody(body), nil
	}
	return c.id, nil
}

func (v *Verifier) signs(key []byte, c claim, body []byte) bool {
	mac := hmac.New(v.hash, key)
	mac.Write([]byte(c.prefix))
	mac.Write(body)
	want := mac.Sum(nil)
	return slices.ContainsFunc(c.signatures, func(text string) bool { return hmac.Equal(decode(text, len(want)), want) })
}

// decode reads a signature of a known size, whose length therefore tells hex from base64.
func decode(text string, size int) []byte {
	read := base64.StdEncoding.Strict().DecodeString
	if len(text) == hex.EncodedLen(size) {
		read = hex.DecodeString
	}
	if data, err := read(text); err == nil {
		return data
	}
	return nil
}
