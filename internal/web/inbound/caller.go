package inbound

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/web/signature"
)

// TokenCaller returns the caller whose token a request has, or nil if it has none.
func TokenCaller(cfg *config.Config, r *http.Request) (*config.Caller, error) {
	if name, token, basic := r.BasicAuth(); basic {
		return Login(cfg.Callers[name], token)
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, nil
	}
	for _, caller := range cfg.Callers {
		if _, err := Login(caller, strings.TrimSpace(token)); err == nil {
			return caller, nil
		}
	}
	return nil, errWrongCredentials
}

var errWrongCredentials = refusal.New(refusal.Unauthenticated, "The credentials are wrong.")

// Login returns the caller, which may be nil, if the token is one of its own.
func Login(caller *config.Caller, token string) (*config.Caller, error) {
	if caller != nil {
		for _, known := range caller.Token {
			if same(token, known) {
				return caller, nil
			}
		}
	}
	return nil, errWrongCredentials
}

// same takes a time that tells nothing of either text, not even its length.
func same(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

// signer returns the caller who signed a request's body, and the delivery's id. A request that
// has no signature gives neither a caller nor an error.
func signer(cfg *config.Config, header http.Header, body []byte) (*config.Caller, string, error) {
	var failure error
	for _, caller := range config.Sorted(cfg.Callers) {
		if caller.Verifier == nil {
			continue
		}
		id, err := caller.Verifier.Verify(header, body, time.Now())
		if err == nil {
			return caller, id, nil
		}
		// A stale signature is the right caller's, which tells more than the others' mismatch.
		if errors.Is(err, signature.ErrStale) || failure == nil && !errors.Is(err, signature.ErrUnsigned) {
			failure = refusal.New(refusal.Unauthenticated, "Refused: %v.", err)
		}
	}
	return nil, "", failure
}
