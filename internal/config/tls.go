package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"

	"github.com/undercover/undercover/internal/core/job"
)

// TLS says whom a connector trusts, and how it proves who it is.
type TLS struct {
	Source `json:"-"`
	CA     string `json:"ca" doc:"Certificates to trust beside the system's: a PEM file's path, or its text."`
	Cert   string `json:"cert" doc:"The client certificate, and its chain: a PEM file's path, or its text."`
	Key    string `json:"key" doc:"The certificate's private key, in the same way. Default: the one in cert."`

	// Config is nil if nothing was set.
	Config *tls.Config `json:"-"`
	// Digest stands for the certificates.
	Digest string `json:"digest" doc:"-"`
}

// TLS reads the certificates that t names.
func (c *Checker) TLS(t *TLS) {
	ca, okCA := c.pem(t.At("ca"), "ca", t.CA)
	cert, okCert := c.pem(t.At("cert"), "cert", t.Cert)
	key, okKey := c.pem(t.At("key"), "key", t.Key)
	if !okCA || !okCert || !okKey || ca+cert+key == "" {
		return
	}
	t.Config, t.Digest = &tls.Config{}, job.Digest(ca, cert, key)
	if ca != "" {
		system, _ := x509.SystemCertPool() // without the system's, the private CA alone is trusted
		t.Config.RootCAs = cmp.Or(system, x509.NewCertPool())
		if !t.Config.RootCAs.AppendCertsFromPEM([]byte(ca)) {
			c.Fail(t.At("ca"), "`ca` holds no certificate.")
		}
	}
	if cert+key == "" {
		return
	}
	key = cmp.Or(key, cert)
	c.Secrets.AddCredential(key)
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	switch {
	case err == nil:
		t.Config.Certificates = []tls.Certificate{pair}
	case strings.Contains(key, "ENCRYPTED"):
		c.Fail(t.Source, "the private key has a passphrase. Write it without one: openssl pkey -in OLD -out NEW.")
	default:
		c.Fail(t.Source, "`cert` and `key` aren't a certificate and its private key: %s.", strings.TrimPrefix(err.Error(), "tls: "))
	}
}

const pemStart = "-----BEGIN "

// pem returns the text of a setting that is PEM, or the path of a file that is. Its messages leave
// the setting out, as that may be a key.
func (c *Checker) pem(at Source, what, setting string) (text string, ok bool) {
	if setting == "" || strings.Contains(setting, pemStart) {
		return setting, true
	}
	path := at.Resolve(setting)
	c.Files = append(c.Files, path)
	data, err := readLimited(path)
	text = strings.TrimPrefix(string(data), "\uFEFF")
	switch {
	case strings.Contains(text, pemStart):
		return text, true
	case err == nil:
		c.Fail(at, "the file in `%s` isn't in PEM, the text that starts with %s. `openssl x509` and `openssl pkcs12` convert to it.", what, strings.TrimSpace(pemStart))
	case !c.decoder.trusting:
		c.Fail(at, "the file in `%s` can't be read: %v.", what, cmp.Or(errors.Unwrap(err), err))
	}
	return "", false
}
