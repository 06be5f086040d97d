package config

import (
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/web/signature"
)

// Signing is the keys of a caller that signs its requests.
type Signing struct {
	Signature       string       `json:"signature" kind:"true" enum:"github,stripe,slack,standard,hmac" doc:"How it signs the body of its requests."`
	Secret          []string     `json:"secret" for:"signature" doc:"The signing secret. List two during a rotation."`
	Tolerance       job.Duration `json:"tolerance" for:"signature" doc:"How far a signed timestamp may be from the hub's clock. Default 5m."`
	Header          string       `json:"header" for:"signature" doc:"For hmac: the header with the signature, in hex or base64. Default X-Signature."`
	Algorithm       string       `json:"algorithm" for:"signature" enum:"sha256,sha512,sha1" doc:"For hmac: the hash. Default sha256."`
	TimestampHeader string       `json:"timestamp_header" for:"signature" doc:"For hmac: a header with Unix seconds, which are signed before the body with a dot between."`
	IDHeader        string       `json:"id_header" for:"signature" doc:"For hmac: the header with the delivery's id, which is the key against duplicates."`

	// Verifier is nil for a caller with a token.
	Verifier *signature.Verifier `json:"-"`
}

func (c *Checker) callerSigning(caller *Caller) {
	forHMAC := map[string]string{"header": caller.Header, "algorithm": caller.Algorithm, "timestamp_header": caller.TimestampHeader, "id_header": caller.IDHeader}
	for key, name := range forHMAC {
		if caller.Has(key) && caller.Signature != "hmac" {
			c.Fail(caller.At(key), "`%s` goes with `signature: hmac`.", key)
		} else if caller.Has(key) && !httpguts.ValidHeaderFieldName(name) {
			c.Fail(caller.At(key), "`%s` can't be the name of a header.", key)
		}
	}
	if caller.HasRole(AdminRole, ObserverRole) {
		c.Fail(caller.At("roles"), "a signature covers only a request's body, so it can't operate the hub. Give this role to a caller with a token.")
	}
	c.callerSecrets(caller)
	var err error
	caller.Verifier, err = signature.New(signature.Options{
		Scheme: caller.Signature, Secrets: caller.Secret, Tolerance: caller.Tolerance.Std(),
		Header: caller.Header, Algorithm: caller.Algorithm, TimestampHeader: caller.TimestampHeader, IDHeader: caller.IDHeader,
	})
	if err != nil && !c.decoder.unread[caller.At("signature").node] {
		c.Fail(caller.At("secret"), "%v.", err)
	} else if err == nil && caller.Has("tolerance") && (caller.Tolerance == 0 || !caller.Verifier.Timed()) {
		c.Fail(caller.At("tolerance"), "`tolerance` must be more than 0, and goes with a signature that covers a timestamp.")
	}
}

func (c *Checker) callerSecrets(caller *Caller) {
	if len(caller.Secret) == 0 || slices.Contains(caller.Secret, "") {
		c.Fail(caller.At("secret"), "a caller that signs needs a `secret`, which can't be empty.")
	}
	for _, secret := range caller.Secret {
		c.Secrets.AddCredential(secret)
		for _, other := range c.Callers {
			alike := other.Signature == caller.Signature && other.Header == caller.Header
			if secret != "" && alike && other.Name < caller.Name && slices.Contains(other.Secret, secret) {
				c.Fail(caller.At("secret"), "callers %q and %q have the same secret, so they can't be told apart.", other.Name, caller.Name)
			}
		}
	}
}
