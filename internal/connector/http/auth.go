package http

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/core/job"
)

// authorize gives a request the connector's login. It returns the token, if that is one.
func (d *Driver) authorize(request *http.Request) (*token, error) {
	if login := d.web.Basic; login != nil {
		request.SetBasicAuth(login.User, login.Password)
	} else if user := d.web.url.User; user != nil && request.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	if d.tokens == nil {
		return nil, nil
	}
	bearer, err := d.tokens.get(request.Context())
	if err == nil {
		bearer.SetAuthHeader(request)
	}
	return bearer, err
}

// sign adds the headers of Standard Webhooks, if there is a key. The time is the attempt's, as
// receivers refuse an old one.
func sign(request *http.Request, key []byte, callKey string, body []byte) error {
	if key == nil {
		return nil
	}
	signer, err := standardwebhooks.NewWebhookRaw(key)
	if err != nil {
		return err
	}
	// The standard allows no dot in an id, and a call's key has some.
	id, now := "msg_"+job.Digest(callKey), time.Now()
	signature, err := signer.Sign(id, now, body)
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return err
}

// A token is renewed this long before it expires, or after three quarters of a short life.
const tokenMargin = time.Minute

type token struct {
	*oauth2.Token
	// renew is zero for a token that lasts until it is refused.
	renew   time.Time
	refused atomic.Bool
	secrets *config.Secrets
}

func (t *token) usable() bool {
	return t != nil && !t.refused.Load() && (t.renew.IsZero() || time.Now().Before(t.renew))
}

// tokens keeps a connector's OAuth2 token. The library's own cache can't drop one that was refused,
// and fetches without the call's time-out.
type tokens struct {
	connector string
	grant     *clientcredentials.Config
	client    *http.Client
	secrets   *config.Secrets

	// lock guards latest, and lets one call fetch while the others wait or time out.
	lock   chan struct{}
	latest *token
}

func newTokens(name string, o *OAuth2, client *http.Client, secrets *config.Secrets) *tokens {
	grant := &clientcredentials.Config{TokenURL: o.TokenURL, ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scopes: o.Scopes, EndpointParams: url.Values{}}
	for name, text := range o.Params {
		grant.EndpointParams.Set(name, text)
	}
	return &tokens{connector: name, grant: grant, client: client, secrets: secrets, lock: make(chan struct{}, 1)}
}

func (ts *tokens) get(ctx context.Context) (*token, error) {
	select {
	case ts.lock <- struct{}{}:
		defer func() { <-ts.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if ts.latest.usable() {
		return ts.latest, nil
	}
	asked := time.Now()
	fetched, err := ts.grant.Token(context.WithValue(ctx, oauth2.HTTPClient, ts.client))
	if err != nil {
		// Like a 401, a refused client is retried: correcting its secret then heals the jobs.
		return nil, connector.Transient(job.Unreachable, fmt.Errorf("%s got no OAuth2 token: %s", ts.connector, tokenProblem(err)))
	}
	ts.latest = &token{Token: fetched, secrets: ts.secrets.With(fetched.AccessToken)}
	if !fetched.Expiry.IsZero() {
		life := time.Until(fetched.Expiry)
		ts.latest.renew = asked.Add(life - min(life/4, tokenMargin))
	}
	return ts.latest, nil
}

// tokenProblem leaves out the body of the server's answer, which may hold a token.
func tokenProblem(err error) string {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return strings.TrimPrefix(withoutURL(err).Error(), "oauth2: ")
	}
	return strings.TrimSpace(fmt.Sprintf("the token server answered %d %s %s", refusal.Response.StatusCode, refusal.ErrorCode, refusal.ErrorDescription))
}

// withoutURL takes off the wrapper of a client's error, which would repeat the address.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}
