package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/starter"
)

// tokenCaller returns the caller whose token a request has, or nil if it has none.
func tokenCaller(cfg *config.Config, r *http.Request) (*config.Caller, error) {
	name, token, basic := r.BasicAuth()
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(rest)
	} else if !basic {
		return nil, nil
	}
	for _, caller := range cfg.Callers {
		for _, known := range caller.Token {
			if same(token, known) && (!basic || name == caller.Name) {
				return caller, nil
			}
		}
	}
	return nil, starter.Refuse(starter.Unauthenticated, "The credentials are wrong.")
}

// same takes a time that tells nothing of either text, not even its length.
func same(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}
