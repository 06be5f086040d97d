package config

import (
	"cmp"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/web/signature"
)

// Web is the keys of an HTTP or SOAP connector.
type Web struct {
	Headers       map[string]string `json:"headers" for:"http,soap" doc:"Sent with every call."`
	Basic         *Basic            `json:"basic" for:"http,soap" doc:"A login for Basic authentication."`
	OAuth2        *OAuth2           `json:"oauth2" for:"http,soap" doc:"Fetches a Bearer token with client credentials."`
	TLS           TLS               `json:"tls" for:"http,soap,amqp" doc:"A private CA, and a client certificate."`
	SigningSecret string            `json:"signing_secret" for:"http,soap" doc:"Signs each call as Standard Webhooks says: whsec_ and then base64."`
	Format        job.Format        `json:"format" for:"http" enum:"json,form,xml,raw" doc:"How bodies are written. By default text and bytes go as they are, and the rest as JSON."`

	Version   string `json:"version" for:"soap" enum:"1.1,1.2" doc:"The version of SOAP. Default 1.1."`
	Namespace string `json:"namespace" for:"soap" doc:"The namespace of operations that name none."`
	Elements  string `json:"elements" for:"soap" enum:"qualified,unqualified" doc:"Whether a body's fields are in the operation's namespace, as the WSDL's elementFormDefault says. Default qualified."`

	// SigningKey is the decoded SigningSecret.
	SigningKey []byte `json:"-"`
}

// Basic is a login.
type Basic struct {
	Source   `json:"-"`
	User     string `json:"user" doc:"The user's name."`
	Password string `json:"password" doc:"The password."`
}

// OAuth2 is a client of the client credentials grant.
type OAuth2 struct {
	Source       `json:"-"`
	TokenURL     string            `json:"token_url" doc:"Where tokens are fetched."`
	ClientID     string            `json:"client_id" doc:"The client's id."`
	ClientSecret string            `json:"client_secret" doc:"The client's secret. Leave it out if the client certificate proves who it is."`
	Scopes       []string          `json:"scopes" doc:"The scopes to ask for."`
	Params       map[string]string `json:"params" doc:"More parameters for the token request, such as audience."`
}

func (c *checker) webConnector(connector *Connector, address string) {
	connector.URL = c.webAddress(connector.At(connector.Kind), address)
	var logins []string
	if connector.URL != nil && connector.URL.User != nil {
		logins = append(logins, "a login in its URL")
	}
	for name, text := range connector.Headers {
		c.header(connector.At("headers").At(name), name, text)
		if strings.EqualFold(name, "Authorization") {
			logins = append(logins, "an Authorization header")
		} else if strings.EqualFold(name, "Content-Type") && connector.Kind == "http" {
			connector.Format = cmp.Or(connector.Format, FormatOf(text))
		}
	}
	if connector.Basic != nil {
		logins = append(logins, "`basic`")
		c.basic(connector.Basic)
	}
	if connector.OAuth2 != nil {
		logins = append(logins, "`oauth2`")
		c.oauth2(connector.OAuth2)
	}
	if len(logins) > 1 {
		c.fail(connector.Source, "%s has both %s and %s. Keep one.", label("connector", connector.Name), logins[0], logins[1])
	}
	c.signingSecret(connector)
	c.tls(&connector.TLS)
	if connector.Has("tls") && connector.URL != nil && connector.URL.Scheme != "https" {
		c.fail(connector.At("tls"), "`tls` needs an address that starts with https://.")
	}
}

// webAddress parses a URL. Its message leaves the text out, as that may hold a password.
func (c *checker) webAddress(at Source, text string) *url.URL {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		c.fail(at, "the address must be a URL that starts with http:// or https://.")
		return nil
	}
	c.Secrets.addURL(address)
	return address
}

func (c *checker) header(at Source, name, text string) {
	if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
		c.fail(at, "this header has a character that headers can't hold.")
	}
	c.Secrets.addUse(name, text)
}

func (c *checker) basic(login *Basic) {
	if !login.Has("user") || strings.Contains(login.User, ":") {
		c.fail(login.At("user"), "`basic` needs a `user`, without a colon in it.")
	}
	if login.Password == "" {
		c.Secrets.addCredential(login.User) // some services take an API key as the user
	}
	c.Secrets.addLogin(login.User, login.Password)
}

func (c *checker) oauth2(client *OAuth2) {
	if !client.Has("token_url") || !client.Has("client_id") {
		c.fail(client.Source, "`oauth2` needs `token_url` and `client_id`.")
		return
	}
	c.webAddress(client.At("token_url"), client.TokenURL)
	c.Secrets.addCredential(client.ClientSecret)
	c.Secrets.addLogin(url.QueryEscape(client.ClientID), url.QueryEscape(client.ClientSecret))
	for name, text := range client.Params {
		c.Secrets.addUse(name, text)
	}
}

func (c *checker) signingSecret(connector *Connector) {
	if !connector.Has("signing_secret") {
		return
	}
	c.Secrets.addCredential(strings.TrimPrefix(strings.TrimSpace(connector.SigningSecret), "whsec_"))
	key, err := signature.StandardKey(connector.SigningSecret)
	connector.SigningKey = key
	if err != nil {
		c.fail(connector.At("signing_secret"), "`signing_secret` must be whsec_ and then a key in base64, such as `openssl rand -base64 32` makes.")
	}
}
