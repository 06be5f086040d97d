package e2e

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

// senders is a hub with testdata/senders.yaml.
type senders struct {
	*hubtest.Hub
	receiver *hubtest.Receiver
}

func TestSenders(t *testing.T) {
	t.Parallel()
	config, err := os.ReadFile("testdata/senders.yaml")
	require.NoError(t, err)
	s := senders{receiver: hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		if call.URI == "/refuse" {
			w.WriteHeader(http.StatusConflict)
		}
	})}
	s.Hub = hubtest.New(t, string(config), "RECEIVER", s.receiver.URL)
	s.WriteFile("digits.js", `function main() { return {id: steps.mapped.id, cost: steps.mapped.price} }`)
	s.WriteFile("runaway.js", "function main() {\n  for (;;) Math.random();\n}")
	s.WriteFile("alert.js", `function apia_http(request) {
		if (request.getProperty("http.request").contains("/echo")) return request.getProperty("X-Host") + " " + request.getProperty("REQUEST_BODY");
	}`)
	s.Serve()
	for name, test := range map[string]func(*testing.T){
		"eventmsg": s.eventMsg, "zeep": s.zeep, "SOAP": s.soap, "routes": s.routes, "CIM": s.cim, "signatures": s.signatures, "scripts": s.scripts,
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
	}
}

// as posts XML with a caller's Basic credentials, or with none for "".
func (s senders) as(caller, path, body string, headers ...string) hubtest.Response {
	if token := map[string]string{"wms": "wms-old-token", "cis": "cis-token", "thief": "wms-old-token"}[caller]; token != "" {
		headers = append(headers, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(caller+":"+token)))
	}
	return s.Post(path, body, append([]string{"Content-Type", "text/xml"}, headers...)...)
}

func (s senders) eventMsg(t *testing.T) {
	message := func(attributes, name, more string) string {
		return `<eventmsg><event processApp="HR" ` + attributes + `>` + name + `</event>` + more + `<parameters>
			<parameter><key>badge</key><value>4711</value></parameter><parameter><key>rooms</key><value><item>007</item></value></parameter>
		</parameters></eventmsg>`
	}
	const rest = "/rest/bpm/wle/v1/process?action=sendMessage&message="
	for _, c := range []struct {
		caller, body string
		status       int
	}{
		{"", message("", "hire.created", "<queue>nowhere</queue>"), http.StatusUnauthorized},
		{"thief", message("", "hire.created", ""), http.StatusUnauthorized},
		{"cis", message(`ucaname="New Hire"`, "", "<queue>SYNC_QUEUE_1</queue>"), http.StatusForbidden},
		{"wms", message(`ucaname="New Hire"`, "retired", ""), http.StatusNotFound},
		{"wms", message(`ucaname="digits 2"`, "", ""), http.StatusNotFound},
		{"wms", strings.Replace(message("", "hire.created", ""), "HR", "SALES", 1), http.StatusNotFound},
		{"wms", message("", "retired", ""), http.StatusConflict},
		{"wms", message("", "hire.created", "<queue>nowhere</queue>"), http.StatusUnprocessableEntity},
		{"wms", strings.Replace(message("", "hire.created", ""), "4711", "many", 1), http.StatusUnprocessableEntity},
		{"wms", "<eventmsg>", http.StatusBadRequest},
	} {
		assert.Equal(t, c.status, s.as(c.caller, "/eventmsg", c.body).Status, c.body)
		assert.Contains(t, s.as(c.caller, rest+url.QueryEscape(c.body), "").Body, `"errorNumber":"`+strconv.Itoa(c.status)+`","errorMessage":`)
	}

	both := s.as("wms", "/eventmsg?wait=2m", message(`snapshot="v3"`, " hire.created ", "")).Jobs()
	require.Equal(t, `[{"badge":4711,"rooms":["007"]},"v3"]`, string(both[0].Output))
	require.Equal(t, `{"badge":"4711","rooms":["007"]}`, string(both[1].Output))

	barely := strings.NewReplacer(" ", "%20", "\n", "", "\t", "").Replace(message(`ucaname="NEW HIRE"`, "", "<queue>SYNC_QUEUE_2</queue>"))
	one := s.Await(s.as("wms", rest+barely, "").Header.Get("Undercover-Jobs"), job.Done)
	require.Equal(t, "new-hire SYNC_QUEUE_2", one.Agent+" "+one.Queue)
	s.AwaitJobs("agent=new-hire", 2)
	s.AwaitJobs("agent=payroll", 1)
}

func (s senders) zeep(t *testing.T) {
	python := cmp.Or(os.Getenv("UNDERCOVER_TEST_PYTHON"), "/usr/bin/python3")
	if hubtest.Command(".", nil, python, "-c", "import zeep").Run() != nil {
		hubtest.Need(t, "python3-zeep")
	}
	output, err := hubtest.Command(".", nil, python, "testdata/zeep_client.py", s.Events+"/soap/Orders?wsdl", "wms", "wms-new-token").CombinedOutput()
	require.NoError(t, err, string(output))
	results := func(code string) string {
		return `{"place": {"name": "M\u00fcller & S\u00f6hne", "tags": ["007"], "lines": [{"sku": "a", "count": 2, "price": "19.990"}, ` +
			`{"sku": "b", "count": 9007199254740993, "price": "1"}], "due": "2027-01-31 09:30:00+00:00"}, "count": {"count": 1, "leaked": false}, ` +
			`"fault": ["soap:` + code + `", "out answered 409 Conflict"]}`
	}
	require.Contains(t, string(output), `{"OrdersSoap": `+results("Server")+`, "OrdersSoap12": `+results("Receiver")+`, "token": {"count": 0, "leaked": false}}`)
}

const (
	soap11Space = "http://schemas.xmlsoap.org/soap/envelope/"
	soap12Space = "http://www.w3.org/2003/05/soap-envelope"
)

func inEnvelope(space, header, body string) string {
	return `<e:Envelope xmlns:e="` + space + `"><e:Header>` + header + `</e:Header><e:Body>` + body + `</e:Body></e:Envelope>`
}

func (s senders) soap(t *testing.T) {
	const order = `<old:GetOrder xmlns:old="urn:old"><OrderID>007</OrderID></old:GetOrder>`
	const id = `<MessageID xmlns="http://www.w3.org/2005/08/addressing" e:mustUnderstand="1">urn:1</MessageID>`
	first := s.as("cis", "/teamworks/webservices/HR/v3/Orders.tws?wait=2m", inEnvelope(soap11Space, id, order))
	require.Regexp(t, `<m:GetOrderResponse xmlns:m="urn:old"><Order><OrderID[^>]*>007</OrderID></Order>`, first.Body)
	again := s.as("cis", "/soap/Orders?wait=2m", inEnvelope(soap11Space, id, order))
	require.Equal(t, first.Body+first.Header.Get("Undercover-Jobs"), again.Body+again.Header.Get("Undercover-Jobs"))

	for _, c := range []struct {
		caller, body string
		status       int
		want         string
	}{
		{"", inEnvelope(soap11Space, "", order), 401, "soap:Client"},
		{"cis", inEnvelope(soap11Space, "", "<count/>"), 403, "soap:Client"},
		{"wms", inEnvelope(soap11Space, "", "<Getorder/>"), 500, "soap:Client.*Did you mean"},
		{"wms", inEnvelope(soap12Space, "", "<count><numbers>x</numbers></count>"), 400, `soap:Sender.*input.numbers\[0\] must be a whole number`},
		{"wms", inEnvelope(soap12Space, `<Tx e:mustUnderstand="true"/>`, order), 500, "soap:MustUnderstand"},
		{"wms", inEnvelope("urn:other", "", order), 500, "soap:VersionMismatch"},
		{"wms", inEnvelope(soap11Space, "", "<GetOrder/>"), 500, "soap:Client.*Which order.*<detail><job"},
		{"wms", "<e:Envelope", 500, "soap:Client.*valid XML"},
	} {
		refused := s.as(c.caller, "/soap/Orders?wait=2m", c.body)
		assert.Equal(t, c.status, refused.Status, c.body)
		assert.Regexp(t, c.want, refused.Body)
	}
	s.AwaitJobs("agent=get-order", 2)
	require.Equal(t, http.StatusUnauthorized, s.Inbound(http.MethodGet, "/soap/Orders?wsdl", "").Status)
	require.NotContains(t, s.Inbound(http.MethodGet, "/soap/Orders?wsdl", "", "Authorization", "Bearer cis-token").Body, "place")
}

func (s senders) routes(t *testing.T) {
	send := func(caller, body string) hubtest.Response {
		return s.as(caller, "/route?wait=2m", body, "Content-Type", "application/json; charset=utf-8")
	}
	wide := send("cis", `{"type":"cim","verb":"UPDATE","noun":"Design","version":2.0,"payload":[19.990]}`)
	require.Equal(t, http.StatusOK, wide.Status)
	require.Equal(t, `["cim","UPDATE","Design","2.0",[19.990]]`, string(wide.Jobs()[0].Output))
	for body, status := range map[string]int{
		`{"type":"cim","verb":"UPDATE","noun":"Design","version":1.0}`: http.StatusForbidden,
		`{"type":"cim","verb":"update","noun":"pole"}`:                 http.StatusNotFound,
		`{"type":"cim","verb":"update","noun":"design","paylod":{}}`:   http.StatusBadRequest,
		`{"verb":"update","noun":"design"}`:                            http.StatusBadRequest,
	} {
		refused := send("cis", body)
		assert.Equal(t, status, refused.Status)
		assert.Contains(t, refused.Body, "Unable to process")
	}
	s.AwaitJobs("agent=any-design", 1)

	failed := send("wms", `{"type":"CIM","verb":"execute","noun":"session"}`)
	require.Equal(t, http.StatusInternalServerError, failed.Status)
	require.Contains(t, failed.Body, "409 Conflict")
	require.Equal(t, job.Broken, s.Job(failed.Header.Get("Undercover-Jobs")).Status)
}

func (s senders) cim(t *testing.T) {
	message := func(verb, noun, more string) string {
		return `<m:ChangeDesign xmlns:m="http://iec.ch/TC57/2011/schema/message"><m:Payload><Id>007</Id></m:Payload>
			<m:Header>` + more + `<m:Revision>1.0</m:Revision><m:Noun>` + noun + `</m:Noun><m:Verb>` + verb + `</m:Verb></m:Header></m:ChangeDesign>`
	}
	keyed := message("update", "design", "<m:MessageID>m1</m:MessageID><m:CorrelationID>c1</m:CorrelationID><m:Source>WMS</m:Source>")
	const result = `<CorrelationID>c1</CorrelationID>.*<Result>OK</Result>.*<code>0.0</code>.*<Payload><Seen><Id>007</Id></Seen><From>WMS</From></Payload>`
	async := "<m:AsyncReplyFlag>true</m:AsyncReplyFlag><m:ReplyAddress>" + s.receiver.URL + "/reply</m:ReplyAddress>"
	for _, c := range []struct {
		body   string
		status int
		want   string
	}{
		{keyed, 200, `^<ResponseMessage.*` + result},
		{inEnvelope(soap12Space, "", keyed), 200, soap12Space + `.*<ResponseMessage.*` + result},
		{message("update", "design", async), 200, `<Result>OK</Result>.*<code>0.3</code>`},
		{message("execute", "session", ""), 200, `<Result>FAILED</Result>.*<code>5.3</code>.*409 Conflict`},
		{message("delete", "session", ""), 404, `<code>2.9</code>.*Unable to process`},
		{message("delete", "pole", ""), 404, `<code>2.5</code>`},
		{message("", "design", ""), 400, `<code>1.5</code>`},
		{inEnvelope(soap11Space, "", message("update", "", "")), 500, `soap:Client.*<detail><FaultMessage.*<code>1.5</code>`},
		{"<RequestMessage>", 400, `^<FaultMessage.*<code>1.8</code>`},
	} {
		answer := s.as("wms", "/route?wait=2m", c.body)
		assert.Equal(t, c.status, answer.Status, c.body)
		assert.Regexp(t, c.want, answer.Body)
	}
	s.AwaitJobs("agent=design&status=done", 2)
	require.Empty(t, s.bodiesAt("/reply"))
}

func (s senders) bodiesAt(uri string) (bodies []string) {
	for _, call := range s.receiver.Calls() {
		if call.URI == uri {
			bodies = append(bodies, call.Body)
		}
	}
	return bodies
}

func (s senders) signatures(t *testing.T) {
	const body = "{ \"id\" :  \"evt_1\",\n  \"name\":\"Andr\\u00e9\" }\n"
	standard := func(secret string, at time.Time) []string {
		signer, err := standardwebhooks.NewWebhook(secret)
		require.NoError(t, err)
		signature, err := signer.Sign("msg_1", at, []byte(body))
		require.NoError(t, err)
		return []string{"Webhook-Id", "msg_1", "Webhook-Timestamp", strconv.FormatInt(at.Unix(), 10), "Webhook-Signature", signature}
	}
	// The first two were made by @octokit/webhooks-methods 6.0.0 and by stripe 23.4.0 for Node.js.
	for caller, headers := range map[string][]string{
		"github":  {"X-Hub-Signature-256", "sha256=b7c0f85c77876280976e80ab0477c430449bf1fd492081a357d5a82729fa78bc", "X-GitHub-Delivery", "d1"},
		"stripe":  {"Stripe-Signature", "t=1798761600,v1=a0203fda776d960dddd5ef34230848deaec7128d78ecc970c09a79e7bc44bc2c"},
		"billing": standard("whsec_bmV3LXNlY3JldA==", time.Now()),
	} {
		require.Equal(t, http.StatusUnauthorized, s.Post("/http/hook", strings.Replace(body, "1", "2", 1), headers...).Status)
		require.Equal(t, http.StatusForbidden, s.Post("/events/headers", body, headers...).Status)
		s.Await(s.Post("/http/hook", body, headers...).Jobs()[0].ID, job.Done)
		require.True(t, s.Post("/http/hook", body, append(headers, "Idempotency-Key", "other")...).Jobs()[0].Duplicate)
		require.Equal(t, []string{body}, s.bodiesAt("/hook/"+caller))
	}
	require.True(t, s.Post("/http/hook", body, standard("whsec_b2xkLXNlY3JldA==", time.Now())...).Jobs()[0].Duplicate)
	stale := s.Post("/http/hook", body, standard("whsec_b2xkLXNlY3JldA==", time.Now().Add(-6*time.Minute))...)
	require.Equal(t, http.StatusUnauthorized, stale.Status)
	require.Contains(t, stale.Body, "timestamp")
	require.Equal(t, http.StatusUnauthorized, s.Post("/http/hook", body).Status)
	s.AwaitJobs("agent=hook", 3)

	proof := []string{"Content-Type", "text/plain", "X-Proof", "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"}
	require.NotContains(t, string(s.Await(s.Send("headers", "what do ya want for nothing?", proof...), job.Done).Output), "5bdcc146")
	message := url.QueryEscape(`<eventmsg><event processApp="HR">headers</event></eventmsg>`)
	require.Equal(t, http.StatusUnauthorized, s.Post("/rest/bpm/wle/v1/process?action=sendMessage&message="+message, "what do ya want for nothing?", proof...).Status)
}

func (s senders) scripts(t *testing.T) {
	digits := s.Await(s.Send("digits", `{"id":9007199254740993,"price":19.990}`), job.Done)
	require.Equal(t, `9007199254740993 {"id":9007199254740993,"cost":19.990}`, digits.Key+" "+string(digits.Output))

	echo := s.Post("/http/domain_my-alert/echo?wait=2m", "disk 100% full", "Content-Type", "application/x-www-form-urlencoded", "X-Host", "db1")
	require.Equal(t, "db1 disk 100% full", echo.Body)
	plain := s.Post("/http/domain_my-alert", `{}`)
	require.Equal(t, http.StatusAccepted, plain.Status)
	require.NotNil(t, s.Await(plain.Jobs()[0].ID, job.Waiting).Reply, "the sender is let go before the job's end")

	require.Regexp(t, `^runaway.js(:2:\d+)?: the script ran past its time limit of 200ms`, s.Await(s.Send("runaway", `{}`), job.Broken).Error.Message)
}
