package e2e

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

// TestExamplesOfSenders serves the examples together, as one folder of config, to spare three hubs.
func TestExamplesOfSenders(t *testing.T) {
	t.Parallel()
	events := hubtest.NewReceiver(t, func(w http.ResponseWriter, _ hubtest.Call) { _, _ = io.WriteString(w, `{"id":"12345"}`) })
	open := serveExamples(t, []string{"ibm-bpm", "xmatters"}, "EVENTS_URL", events.URL)
	guarded := serveExamples(t, []string{"arcfm", "signed-webhooks"}, "WMS_TOKEN", "wms-token", "CIS_TOKEN", "cis-token",
		"GITHUB_SECRET", "It's a Secret to Everybody", "STRIPE_SECRET", "whsec_example", "SLACK_SECRET", "slack-example")

	t.Run("IBM BPM", func(t *testing.T) {
		const account = `{"customer":{"name":"Müller & Söhne","since":"2027-01-04T09:30:00-08:00","phones":["0301234567"]},"creditLimit":500,"source":"SAP"}`
		message := exampleFile(t, "ibm-bpm/new-customer.xml")
		require.Equal(t, account, string(open.Post("/eventmsg?wait=2m", message, "Content-Type", "application/x-www-form-urlencoded").Jobs()[0].Output))

		sent := open.Post("/rest/bpm/wle/v1/process?action=sendMessage&message="+url.QueryEscape(message), "", "Content-Type", "application/json")
		require.JSONEq(t, `{"status":"200","data":{"messageSent":true}}`, sent.Body)
		done := open.Await(sent.Header.Get("Undercover-Jobs"), job.Done)
		require.Equal(t, account, string(done.Output))
		require.Equal(t, "SYNC_QUEUE_1", done.Queue)

		require.Contains(t, open.Inbound(http.MethodGet, "/teamworks/webservices/SALES/Customers.tws?wsdl", "").Body, `<wsdl:operation name="create">`)
		require.Equal(t, job.Done, open.Operate(http.MethodPost, "/agents/nightly/run?wait=2m", "").Jobs()[0].Status)
	})

	t.Run("xMatters", func(t *testing.T) {
		curl := func(args ...string) string {
			output, err := hubtest.Command(open.Dir, nil, hubtest.Need(t, "curl"), append(args, "--noproxy", "*")...).Output()
			require.NoError(t, err)
			return string(output)
		}
		address := open.Events + "/http/httpExample_httpExample"
		require.Equal(t, `{"xM Event ID":"12345","Other Stuff":"Other value","From Request":"value"}`,
			curl("--request", "POST", "--data", `{"item": "value"}`, address))
		require.Equal(t, `{"xM Event ID":"12345","Other Stuff":"Other value","From Request":"passed%20in"}`,
			curl("--request", "GET", address+"?item=passed%20in&other=some%20value&stuff=valuable"))
		require.Equal(t, `{"properties":{"item":"value"}}`, events.Bodies()[0])
	})

	t.Run("ArcFM", func(t *testing.T) {
		message := exampleFile(t, "arcfm/update-design.xml")
		send := func(token, body string) hubtest.Response {
			return guarded.Post("/route?wait=2m", body, "Authorization", "Bearer "+token, "Content-Type", "application/x-www-form-urlencoded")
		}
		require.Regexp(t, `<Verb>reply</Verb><Noun>Design</Noun>.*<CorrelationID>wms-20270104-0001</CorrelationID>.*<Result>OK</Result>.*`+
			`<Payload><Design><mRID>0042</mRID><status>Pending Approval</status></Design></Payload>`, send("wms-token", message).Body)
		require.Regexp(t, `FAILED.*<code>7.5</code>.*Unable to process`, send("cis-token", message).Body)
		require.Regexp(t, `FAILED.*<code>1.9</code>.*Unable to process`, send("wms-token", strings.Replace(message, ">1.0<", ">2.0<", 1)).Body)
		routed := send("cis-token", `{"type":"XML","verb":"create","noun":"Work Request","version":"1.0","payload":{"id":"WR-7"}}`)
		require.Equal(t, `{"request":"WR-7","action":"create"}`, string(routed.Jobs()[0].Output))
	})

	t.Run("signed webhooks", func(t *testing.T) {
		signature := []string{"Content-Type", "text/plain", "X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}
		guarded.Await(guarded.Post("/http/github", "Hello, World!", signature...).Jobs()[0].ID, job.Done)
		require.Equal(t, http.StatusUnauthorized, guarded.Post("/http/github", "Hello, World?", signature...).Status)
	})
}

func serveExamples(t *testing.T, names []string, env ...string) *hubtest.Hub {
	hub := hubtest.New(t, "", append(env, "UNDERCOVER_CONFIG", "config")...)
	for _, name := range names {
		folder := filepath.Join(hub.Dir, "config")
		require.NoError(t, os.CopyFS(folder, os.DirFS(filepath.Join(hubtest.Root(), "examples", name))))
		require.NoError(t, os.Rename(filepath.Join(folder, "undercover.yaml"), filepath.Join(folder, name+".yaml")))
		require.NoError(t, os.RemoveAll(filepath.Join(folder, "undercover.test.yaml")))
	}
	return hub.Serve()
}

func exampleFile(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join(hubtest.Root(), "examples", name))
	require.NoError(t, err)
	return string(data)
}
