package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/test/hubtest"
	"github.com/undercover/undercover/starter"
)

const (
	outboundSigningSecret = "whsec_c2lnbmluZy1rZXktZm9yLXRoZS10ZXN0cw=="
	outboundClientSecret  = "client secret+1"
	httpConnectorsConfig  = `
connectors:
  plain:
    http: ${ env.RECEIVER }
  basic:
    http: ${ env.RECEIVER }
    basic: {user: hub, password: "${ env.PASSWORD }"}
  signed:
    http: ${ env.RECEIVER }/flaky
    signing_secret: ${ env.SIGNING_SECRET }
    retry: {delay: 20ms}
  oauth:
    http: ${ env.API }
    oauth2: &client
      token_url: ${ env.API }/token
      client_id: hub
      client_secret: ${ env.CLIENT_SECRET }
      scopes: [read, write]
      params: {audience: crm}
    retry: {delay: 20ms}
  stranger:
    http: ${ env.API }
    oauth2: {<<: *client, client_id: stranger}
  mutual:
    http: ${ env.SECURE }
    tls: {ca: ca.pem, cert: client.pem, key: "${ file('client.key') }"}
  anonymous:
    http: ${ env.SECURE }
    tls: {ca: ca.pem}
  distrusting:
    http: ${ env.SECURE }
  proxied:
    http: http://partner.invalid/in
agents:
  form: {steps: [{call: plain, path: /form, format: form, body: "${ input }"}]}
  form-text: {steps: [{call: plain, path: /form-text, headers: {Content-Type: application/x-www-form-urlencoded}, body: "a=${ input.a }&b=1"}]}
  xml: {steps: [{call: plain, path: /xml, format: xml, body: {Order: "${ input }"}}]}
  json: {steps: [{call: plain, path: /json, format: json, body: "${ input.a }"}]}
  raw: {steps: [{call: plain, path: /raw, format: raw, body: "${ event.raw }"}]}
  basic: {steps: [{id: c, call: basic, path: "/${ input.path }"}], output: "${ steps.c.body }"}
  signed: {steps: [{call: signed, body: "${ input }"}]}
  oauth: {steps: [{id: c, call: oauth, path: "/${ input.path }"}], output: "${ steps.c.body }"}
  stranger: {steps: [{call: stranger}]}
  mutual: {steps: [{id: c, call: mutual}], output: "${ steps.c.body }"}
  anonymous: {steps: [{call: anonymous}]}
  distrusting: {steps: [{call: distrusting}]}
  proxied: {steps: [{call: proxied}]}
`
)

// oauthAPI gives out tokens that last two seconds, and echoes the one that a call comes with.
type oauthAPI struct {
	mu      sync.Mutex
	expires map[string]time.Time
	refused int
}

func (a *oauthAPI) respond(w http.ResponseWriter, call hubtest.Call) {
	a.mu.Lock()
	defer a.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	token := strings.TrimPrefix(call.Header.Get("Authorization"), "Bearer ")
	switch user, password, _ := (&http.Request{Header: call.Header}).BasicAuth(); {
	case call.URI == "/token" && user == "hub" && password == "client+secret%2B1" && call.Body == "audience=crm&grant_type=client_credentials&scope=read+write":
		token = fmt.Sprintf("fetched-token-%d", len(a.expires))
		a.expires[token] = time.Now().Add(2 * time.Second)
		_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"bearer","expires_in":2}`, token)
		return
	case call.URI == "/token":
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = fmt.Fprintf(w, `{"error":"invalid_client","error_description":"not %s"}`, outboundClientSecret)
		return
	case call.URI == "/revoking" && a.refused == 0, time.Now().After(a.expires[token]):
		a.expires[token] = time.Time{}
		a.refused++
		w.WriteHeader(http.StatusUnauthorized)
	}
	_, _ = fmt.Fprintf(w, `{"saw":%q}`, token)
}

func (a *oauthAPI) counts() (tokens, refused int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.expires), a.refused
}

// issueCertificate makes a certificate for loopback that is signed by a CA, or by itself if that is nil.
func issueCertificate(t *testing.T, name string, ca *tls.Certificate) (_ tls.Certificate, certPEM, keyPEM string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: ca == nil, BasicConstraintsValid: true,
	}
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	certPEM, keyPEM = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	pair, err := tls.X509KeyPair([]byte(certPEM), []byte(keyPEM))
	require.NoError(t, err)
	return pair, certPEM, keyPEM
}

// mutualTLSServer answers with the name in the client's certificate, and writes the files that a client needs.
func mutualTLSServer(t *testing.T, hub *hubtest.Hub) string {
	ca, caPEM, _ := issueCertificate(t, "CA", nil)
	own, _, _ := issueCertificate(t, "server", &ca)
	_, certPEM, keyPEM := issueCertificate(t, "the hub", &ca)
	hub.WriteFile("ca.pem", "\uFEFF"+strings.ReplaceAll(caPEM, "\n", "\r\n"))
	hub.WriteFile("client.pem", certPEM)
	hub.WriteFile("client.key", keyPEM)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.TLS.PeerCertificates[0].Subject.CommonName)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{own}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AddCert(ca.Leaf)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

// requireNowhere fails if a text is in a job's history, in what the API shows of it, or in the log.
func requireNowhere(t *testing.T, hub *hubtest.Hub, id, secret string) {
	t.Helper()
	seen := hub.Output.String() + string(job.Marshal(hub.Job(id)))
	events := hub.Client().GetWorkflowHistory(t.Context(), id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		require.NoError(t, err)
		data, err := event.Marshal()
		require.NoError(t, err)
		seen += string(data)
	}
	require.Contains(t, seen, job.RunWorkflow)
	require.NotContains(t, seen, secret)
}

func TestHTTPConnectors(t *testing.T) {
	t.Parallel()
	elsewhere, proxy := hubtest.NewReceiver(t, nil), hubtest.NewReceiver(t, nil)
	var flakyCalls atomic.Int32
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		switch call.URI {
		case "/flaky":
			if flakyCalls.Add(1) == 1 {
				w.WriteHeader(http.StatusBadGateway)
			}
		case "/away", "/near":
			w.Header().Set("Location", map[string]string{"/away": elsewhere.URL, "/near": "/echo"}[call.URI])
			w.WriteHeader(http.StatusTemporaryRedirect)
		case "/echo":
			_, _ = io.WriteString(w, call.Header.Get("Authorization"))
		case "/huge":
			_, _ = w.Write(make([]byte, 10<<20+1))
		}
	})
	callsTo := func(uri string) (calls []hubtest.Call) {
		for _, call := range receiver.Calls() {
			if call.URI == uri {
				calls = append(calls, call)
			}
		}
		return calls
	}
	api := &oauthAPI{expires: map[string]time.Time{}}
	hub := hubtest.New(t, httpConnectorsConfig, "RECEIVER", receiver.URL, "API", hubtest.NewReceiver(t, api.respond).URL, "PASSWORD", "open sesame",
		"SIGNING_SECRET", outboundSigningSecret, "CLIENT_SECRET", outboundClientSecret, "HTTP_PROXY", proxy.URL, "NO_PROXY", "localhost")
	hub.Env["SECURE"] = mutualTLSServer(t, hub)
	hub.Serve()
	run := func(agent, body string, status job.Status) starter.Job {
		return hub.Await(hub.Send(agent, body), status)
	}

	t.Run("bodies", func(t *testing.T) {
		const input = `{ "a": "x&y=<z>", "n": [1, 19.990] }`
		for agent, want := range map[string][2]string{
			"form":      {"application/x-www-form-urlencoded", "a=x%26y%3D%3Cz%3E&n=1&n=19.990"},
			"form-text": {"application/x-www-form-urlencoded", "a=x%26y%3D%3Cz%3E&b=1"},
			"xml":       {"application/xml", `<?xml version="1.0" encoding="UTF-8"?>` + "\n<Order><a>x&amp;y=&lt;z&gt;</a><n>1</n><n>19.990</n></Order>"},
			"json":      {"application/json", `"x&y=<z>"`},
			"raw":       {"application/json", input},
		} {
			run(agent, input, job.Done)
			call := callsTo("/" + agent)[0]
			require.Equal(t, want, [2]string{call.Header.Get("Content-Type"), call.Body})
		}
	})
	t.Run("a login follows a redirect only on its own host", func(t *testing.T) {
		near := run("basic", `{"path":"near"}`, job.Done)
		require.Equal(t, "Basic aHViOm9wZW4gc2VzYW1l", callsTo("/echo")[0].Header.Get("Authorization"))
		requireNowhere(t, hub, near.ID, "aHViOm9wZW4gc2VzYW1l")
		require.Contains(t, run("basic", `{"path":"away"}`, job.Broken).Error.Message, "a redirect to another host or method isn't followed")
		require.Empty(t, elsewhere.Calls())
	})
	t.Run("a response has a limit", func(t *testing.T) {
		require.Contains(t, run("basic", `{"path":"huge"}`, job.Broken).Error.Message, "more than 10 MiB")
	})
	t.Run("each attempt is signed, with one id", func(t *testing.T) {
		run("signed", `{"é":1}`, job.Done)
		verifier, err := standardwebhooks.NewWebhook(outboundSigningSecret)
		require.NoError(t, err)
		calls := callsTo("/flaky")
		require.Len(t, calls, 2)
		for _, call := range calls {
			require.NoError(t, verifier.Verify([]byte(call.Body), call.Header))
			require.Equal(t, calls[0].Header.Get("Webhook-Id"), call.Header.Get("Webhook-Id"))
		}
	})
	t.Run("a token is renewed before it expires and after a 401", func(t *testing.T) {
		first := run("oauth", `{"path":"me"}`, job.Done)
		require.JSONEq(t, `{"saw":"[hidden]"}`, string(first.Output))
		hubtest.Eventually(t, "the token to expire", func() bool { return time.Since(first.Ended) > 2*time.Second })
		require.Equal(t, 1, run("oauth", `{"path":"me"}`, job.Done).Attempts)
		tokens, refused := api.counts()
		require.Equal(t, []int{2, 0}, []int{tokens, refused})

		revoked := run("oauth", `{"path":"revoking"}`, job.Done)
		require.Equal(t, 2, revoked.Attempts)
		requireNowhere(t, hub, revoked.ID, "fetched-token")
	})
	t.Run("a client that is refused is retried", func(t *testing.T) {
		j := run("stranger", `{}`, job.Retrying)
		require.Equal(t, "stranger got no OAuth2 token: the token server answered 401 invalid_client not [hidden]", j.Error.Message)
	})
	t.Run("a client certificate and a private CA", func(t *testing.T) {
		require.Equal(t, "the hub", value.Text(run("mutual", `{}`, job.Done).Output.Value()))
		require.Contains(t, run("anonymous", `{}`, job.Retrying).Error.Message, "can't be reached")
		require.Contains(t, run("distrusting", `{}`, job.Retrying).Error.Message, "unknown authority")
	})
	t.Run("the environment's proxy", func(t *testing.T) {
		run("proxied", `{}`, job.Done)
		require.Equal(t, "http://partner.invalid/in", proxy.Calls()[0].URI)
	})
}
