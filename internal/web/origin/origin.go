// Package origin keeps web pages of other sites from using a browser to reach the hub.
package origin

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// Hosts says which names a listener answers to.
type Hosts bool

const (
	// LocalOnly is for a listener with no login. Any other name that reaches it could be
	// another site's, pointed at 127.0.0.1 to get around the browser's same-origin rule.
	LocalOnly Hosts = true
	// AnyHost is for a listener that asks for credentials.
	AnyHost Hosts = false
)

var errCrossOrigin = errors.New("requests from web pages of another origin are refused")

// Check refuses a request that a page of another origin made, whatever its method.
func Check(r *http.Request, hosts Hosts) error {
	if err := checkHost(r, hosts); err != nil {
		return err
	}
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return nil
	case "":
	default:
		return errCrossOrigin
	}
	if from := r.Header.Get("Origin"); from != "" {
		if parsed, err := url.Parse(from); err != nil || parsed.Host != r.Host {
			return errCrossOrigin
		}
	}
	return nil
}

// CheckPage is Check for a listener whose GET requests change nothing: it lets links lead there.
func CheckPage(r *http.Request, hosts Hosts) error {
	if r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" {
		return checkHost(r, hosts)
	}
	return Check(r, hosts)
}

func checkHost(r *http.Request, hosts Hosts) error {
	name := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	if hosts == AnyHost || name == "" || name == "localhost" || strings.HasSuffix(name, ".localhost") || net.ParseIP(name) != nil {
		return nil
	}
	return fmt.Errorf("without callers in the config, this listener answers to localhost only, not to %q", name)
}
