package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"
)

// tlsFiles are UNDERCOVER_TLS_CERT and UNDERCOVER_TLS_KEY. With them, both listeners speak only TLS.
type tlsFiles struct{ Cert, Key string }

func tlsSettings() tlsFiles {
	return tlsFiles{os.Getenv("UNDERCOVER_TLS_CERT"), os.Getenv("UNDERCOVER_TLS_KEY")}
}

// secure returns the listener as it is if no files are set.
func (f tlsFiles) secure(listener net.Listener) (net.Listener, error) {
	if f == (tlsFiles{}) {
		return listener, nil
	}
	pair, err := tls.LoadX509KeyPair(f.Cert, f.Key)
	if err != nil {
		return nil, fmt.Errorf("UNDERCOVER_TLS_CERT and UNDERCOVER_TLS_KEY must name a certificate and its key, in PEM: %w", err)
	}
	c := &certificate{files: f, pair: &pair, readAt: time.Now()}
	return tls.NewListener(listener, &tls.Config{GetCertificate: c.current}), nil
}

// rereadEvery is how soon a renewed certificate is served.
const rereadEvery = time.Second

type certificate struct {
	files tlsFiles

	mu     sync.Mutex
	pair   *tls.Certificate
	readAt time.Time
}

// current keeps the pair that it has while the files don't match, as half way through a renewal.
func (c *certificate) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) > rereadEvery {
		c.readAt = time.Now()
		if pair, err := tls.LoadX509KeyPair(c.files.Cert, c.files.Key); err == nil {
			c.pair = &pair
		}
	}
	return c.pair, nil
}

// nameFor returns host if the certificate is for it, and otherwise a name that it is for.
func nameFor(leaf *x509.Certificate, host string) string {
	switch {
	case leaf.VerifyHostname(host) == nil:
	case len(leaf.DNSNames) > 0:
		return strings.Replace(leaf.DNSNames[0], "*", "hub", 1)
	case len(leaf.IPAddresses) > 0:
		return leaf.IPAddresses[0].String()
	}
	return host
}

// url is where a listener is reached from this machine.
func (f tlsFiles) url(listen string) string {
	if f.Cert == "" || strings.Contains(listen, "://") {
		return baseURL(listen)
	}
	return "https" + strings.TrimPrefix(baseURL(listen), "http")
}

// client is for commands. With a certificate, it trusts the hub that has it, at whatever address.
func (f tlsFiles) client(address *url.URL) (*http.Client, error) {
	if f.Cert == "" {
		return http.DefaultClient, nil
	}
	leaf, err := readLeaf(f.Cert)
	if err != nil {
		return nil, fmt.Errorf("UNDERCOVER_TLS_CERT: %w", err)
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(leaf)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted, ServerName: nameFor(leaf, address.Hostname())}}}, nil
}

func readLeaf(path string) (*x509.Certificate, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			return x509.ParseCertificate(block.Bytes)
		}
	}
	return nil, fmt.Errorf("%s holds no certificate in PEM", path)
}
