package http

import (
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/web/signature"
)

// Web is the keys that HTTP and SOAP connectors share.
type Web struct {
	Headers       map[string]string `json:"headers" doc:"Sent with every call."`
	Basic         *Basic            `json:"basic" doc:"A login for Basic authentication."`
	OAuth2        *OAuth2           `json:"oauth2" doc:"Fetches a Bearer token with client credentials."`
	TLS           config.TLS        `json:"tls" doc:"A private CA, and a client certificate."`
	SigningSecret string            `json:"signing_secret" doc:"Signs each call as Standard Webhooks says: whsec_ and then base64."`

	url *url.URL
	// signingKey is the decoded SigningSecret.
	signingKey []byte
}

// Basic is a login.
type Basic struct {
	config.Source `json:"-"`
	User          string `json:"user" doc:"The user's name."`
	Password      string `json:"password" doc:"The password."`
}

// OAuth2 is a client of the client credentials grant.
type OAuth2 struct {
	config.Source `json:"-"`
	TokenURL      string            `json:"token_url" doc:"Where tokens are fetched."`
	ClientID      string            `json:"client_id" doc:"The client's id."`
	ClientSecret  string            `json:"client_secret" doc:"The client's secret. Leave it out if the client certificate proves who it is."`
	Scopes        []string          `json:"scopes" doc:"The scopes to ask for."`
	Params        map[string]string `json:"params" doc:"More parameters for the token request, such as audience."`
}

// CheckAt checks the keys, and the connector's address.
func (w *Web) CheckAt(c *config.Checker, connector *config.Connector, address string) {
	w.url = checkAddress(c, connector.At(connector.Kind), address)
	var logins []string
	if w.url != nil && w.url.User != nil {
		logins = append(logins, "a login in its URL")
	}
	for name, text := range w.Headers {
		checkHeader(c, connector.At("headers").At(name), name, text)
		if strings.EqualFold(name, "Authorization") {
			logins = append(logins, "an Authorization header")
		}
	}
	if w.Basic != nil {
		logins = append(logins, "`basic`")
		checkBasic(c, w.Basic)
	}
	if w.OAuth2 != nil {
		logins = append(logins, "`oauth2`")
		checkOAuth2(c, w.OAuth2)
	}
	if len(logins) > 1 {
		c.Fail(connector.Source, "connector %q has both %s and %s. Keep one.", connector.Name, logins[0], logins[1])
	}
	w.checkSigningSecret(c, connector)
	c.TLS(&w.TLS)
	if connector.Has("tls") && w.url != nil && w.url.Scheme != "https" {
		c.Fail(connector.At("tls"), "`tls` needs an address that starts with https://.")
	}
}

// checkAddress parses a URL. Its message leaves the text out, as that may hold a password.
func checkAddress(c *config.Checker, at config.Source, text string) *url.URL {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		c.Fail(at, "the address must be a URL that starts with http:// or https://.")
		return nil
	}
	c.Secrets.AddURL(address)
	return address
}

func checkHeader(c *config.Checker, at config.Source, name, text string) {
	if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
		c.Fail(at, "this header has a character that headers can't hold.")
	}
	c.Secrets.AddUse(name, text)
}

func checkBasic(c *config.Checker, login *Basic) {
	if !login.Has("user") || strings.Contains(login.User, ":") {
		c.Fail(login.At("user"), "`basic` needs a `user`, without a colon in it.")
	}
	if login.Password == "" {
		c.Secrets.AddCredential(login.User) // some services take an API key as the user
	}
	c.Secrets.AddLogin(login.User, login.Password)
}

func checkOAuth2(c *config.Checker, client *OAuth2) {
	if !client.Has("token_url") || !client.Has("client_id") {
		c.Fail(client.Source, "`oauth2` needs `token_url` and `client_id`.")
		return
	}
	checkAddress(c, client.At("token_url"), client.TokenURL)
	c.Secrets.AddCredential(client.ClientSecret)
	c.Secrets.AddLogin(url.QueryEscape(client.ClientID), url.QueryEscape(client.ClientSecret))
	for name, text := range client.Params {
		c.Secrets.AddUse(name, text)
	}
}

func (w *Web) checkSigningSecret(c *config.Checker, connector *config.Connector) {
	if !connector.Has("signing_secret") {
		return
	}
	c.Secrets.AddCredential(strings.TrimPrefix(strings.TrimSpace(w.SigningSecret), "whsec_"))
	key, err := signature.StandardKey(w.SigningSecret)
	w.signingKey = key
	if err != nil {
		c.Fail(connector.At("signing_secret"), "`signing_secret` must be whsec_ and then a key in base64, such as `openssl rand -base64 32` makes.")
	}
}
