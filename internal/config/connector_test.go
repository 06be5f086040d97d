package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestConnectorAndCallProblems(t *testing.T) {
	const web, soap, call = `http: "https://h"`, `soap: "https://h"`, `steps: [{call: c}]`
	for _, c := range []struct{ connector, agent, want string }{
		{web + `, basic: {user: u}, headers: {Authorization: x}`, call, "has both an Authorization header and `basic`"},
		{web + `, oauth2: {client_id: i}`, call, "needs `token_url` and `client_id`"},
		{web + `, signing_secret: "not base64!"`, call, "must be whsec_ and then a key in base64"},
		{web + `, tls: {ca: missing.pem}`, call, "the file in `ca` can't be read: no such file"},
		{web + `, tls: {cert: undercover.yaml}`, call, "the file in `cert` isn't in PEM"},
		{web + `, tls: {ca: "-----BEGIN x"}`, call, "`ca` holds no certificate"},
		{web + `, tls: {key: "-----BEGIN ENCRYPTED PRIVATE KEY"}`, call, "has a passphrase"},
		{web + `, version: 1.2`, call, "`version` goes with `soap`"},
		{web + `, outbox: {queues: [{queue: asink}]}`, call, `uses queue "asink", which doesn't exist`},
		{web + `, outbox: {queues: [{queue: async}, {queue: async}]}`, call, "no call gets to this row"},
		{web + `, outbox: {queues: [{if: "${ request.bdy }", queue: async}]}`, call, `request has no field "bdy"`},
		{web, `steps: [{call: c, operation: Open}]`, "`operation` is for `soap` connectors, and \"c\" is `http`"},
		{web, `steps: [{commit: false}]`, "write `commit: true`"},
		{web + `, mode: queue`, `queue: SYNC_QUEUE_1, steps: [{call: c}, commit, {wait: answer, correlate: x}]`, "keeps its turn while it waits here"},
		{soap, call, "a SOAP call needs `operation`"},
		{soap, `steps: [{call: c, operation: "urn:x:Open"}]`, "isn't an operation's name"},
		{`command: lp -d office`, call, "write it as a list"},
		{web + `, retry: {on: [500-599]}`, call, `this status: "500-599" isn't a number or a class; write a list such as [429, 5xx]`},
		{`sql: "sqlite:a.db", retry: {on: 5xx}`, "output: 1", "`on` lists HTTP statuses or exit codes"},
		{`command: [lp], retry: {on: [5xx]}`, call, "500 isn't an exit code"},
		{`command: [lp], retry: {on: [500]}`, call, "500 isn't an exit code"},
	} {
		path := filepath.Join(t.TempDir(), "undercover.yaml")
		require.NoError(t, os.WriteFile(path, []byte("connectors: {c: {"+c.connector+"}}\nagents: {answer: {correlate: x}, a: {"+c.agent+"}}"), 0o600))
		_, err := Load(path)
		require.ErrorContains(t, err, c.want)
		require.Len(t, err, 1)
	}
}
