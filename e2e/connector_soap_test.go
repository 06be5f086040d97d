package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

const soapConnectorsConfig = `
connectors:
  old:
    soap: ${ env.RECEIVER }
    retry: {attempts: 2, delay: 10ms}
  new:
    soap: ${ env.RECEIVER }
    version: 1.2
    namespace: urn:billing
    elements: unqualified
    retry: {attempts: 2, delay: 10ms}
agents:
  old:
    steps: [{id: c, call: old, path: "/${ input.path }", operation: "{urn:billing}Open", body: {id: "007"}}]
    output: ${ steps.c.body }
  new:
    steps:
      - call: new
        path: /${ input.path }
        operation: Open
        action: urn:open
        soap_header: {"{urn:auth}Tenant": {id: 4}}
        body: {id: "007"}
  written:
    steps:
      - call: old
        path: /written
        body: |
          <?xml version="1.0"?>
          <b:Open xmlns:b="urn:billing">${ input.name }</b:Open>
  passed-on:
    steps: [{call: old, path: /passed-on, body: "${ event.raw }"}]
`

func soapAnswer11(content string) string {
	return `<S:Envelope xmlns:S="http://schemas.xmlsoap.org/soap/envelope/"><S:Body>` + content + `</S:Body></S:Envelope>`
}

func soapAnswer12(content string) string {
	return `<e:Envelope xmlns:e="http://www.w3.org/2003/05/soap-envelope"><e:Body>` + content + `</e:Body></e:Envelope>`
}

func TestSOAPConnector(t *testing.T) {
	t.Parallel()
	fault11 := func(code string) string {
		return soapAnswer11(`<S:Fault><faultcode>S:` + code + `</faultcode><faultstring>No credit</faultstring>` +
			`<detail><b:Refusal xmlns:b="urn:billing"><b:limit>0100</b:limit></b:Refusal></detail></S:Fault>`)
	}
	answers := map[string]struct {
		status int
		body   string
	}{
		"/ok":        {200, soapAnswer11(`<OpenResponse xmlns="urn:billing"><Account>007</Account></OpenResponse>`)},
		"/client":    {500, fault11("Client")},
		"/server":    {500, fault11("Server")},
		"/quiet":     {200, fault11("Client")},
		"/login":     {200, `<html><body>Sign in</body></html>`},
		"/gateway":   {502, `Bad gateway`},
		"/sender":    {400, soapAnswer12(`<e:Fault><e:Code><e:Value>e:Sender</e:Value></e:Code><e:Reason><e:Text>Bad id</e:Text></e:Reason></e:Fault>`)},
		"/written":   {202, ""},
		"/passed-on": {202, ""},
		"/one-way":   {202, ""},
	}
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		w.WriteHeader(answers[call.URI].status)
		_, _ = io.WriteString(w, answers[call.URI].body)
	})
	last := func() hubtest.Call { return receiver.Calls()[len(receiver.Calls())-1] }
	hub := hubtest.Start(t, soapConnectorsConfig, "RECEIVER", receiver.URL)

	require.JSONEq(t, `{"Account":"007"}`, string(hub.Await(hub.Send("old", `{"path":"ok"}`), job.Done).Output))
	require.Equal(t, []string{"text/xml; charset=utf-8", `""`}, []string{last().Header.Get("Content-Type"), last().Header.Get("SOAPAction")})

	hub.Await(hub.Send("new", `{"path":"one-way"}`), job.Done)
	require.Equal(t, `application/soap+xml; action="urn:open"; charset=utf-8`, last().Header.Get("Content-Type"))
	require.Contains(t, last().Body, `<soap:Envelope xmlns:soap="http://www.w3.org/2003/05/soap-envelope"><soap:Header><Tenant xmlns="urn:auth"><id>4</id></Tenant></soap:Header>`+
		`<soap:Body><m:Open xmlns:m="urn:billing"><id>007</id></m:Open></soap:Body>`)

	hub.Await(hub.Send("written", `{"name":"</b:Open><x>"}`), job.Done)
	require.Contains(t, last().Body, `<soap:Body><b:Open xmlns:b="urn:billing">&lt;/b:Open&gt;&lt;x&gt;</b:Open>`)

	hub.Await(hub.Send("passed-on", soapAnswer12("<Ping/>"), "Content-Type", "application/soap+xml"), job.Done)
	require.Equal(t, soapAnswer12("<Ping/>"), last().Body)
	require.True(t, strings.HasPrefix(last().Header.Get("Content-Type"), "application/soap+xml"))

	for _, c := range []struct {
		agent, path string
		attempts    int
		message     string
	}{
		{"old", "client", 1, "old answered with the SOAP fault Client: No credit"},
		{"old", "server", 2, "old answered with the SOAP fault Server: No credit (gave up after attempt 2)"},
		{"old", "quiet", 1, "old answered with the SOAP fault Client: No credit"},
		{"old", "login", 1, "old answered 200, but not in SOAP: its root isn't a SOAP Envelope"},
		{"old", "gateway", 2, "old answered 502 Bad Gateway (gave up after attempt 2)"},
		{"new", "sender", 1, "new answered with the SOAP fault Sender: Bad id"},
	} {
		broken := hub.Await(hub.Send(c.agent, `{"path":"`+c.path+`"}`), job.Broken)
		require.Equal(t, c.message, broken.Error.Message)
		require.Equal(t, c.attempts, broken.Attempts, c.path)
		if c.path == "client" {
			require.JSONEq(t, `{"code":"Client","text":"No credit","detail":{"Refusal":{"limit":"0100"}}}`, string(broken.Error.Body))
			require.Contains(t, hub.Run("jobs", "show", broken.ID), "0100")
		}
	}
}
