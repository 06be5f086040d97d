package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/test/hubtest"
)

// canaryMark is in every secret. No escaping changes it, so one search finds them all in any form.
const canaryMark = "c4naryb1rd"

// canary makes a secret with characters that JSON, XML and URLs each write in their own way.
func canary(kind string) string { return canaryMark + kind + "/+&=end" }

// canaryConfig has secrets from the environment, from files, and written out.
var canaryConfig = `
callers:
  ops: {token: "${ env.OPS }", roles: [admin]}
  wms: {token: "` + canary("Caller") + `", roles: [sender]}
  shop: {signature: hmac, secret: "${ file('hook-secret') }", header: X-Proof, roles: [sender]}

connectors:
  headers:
    http: ${ env.RECEIVER }
    headers: {Authorization: "Bearer ` + canary("Bearer") + `", X-Pin: "${ env.HEADER }", X-File: "${ file('header') }"}
    signing_secret: ${ env.SIGNING }
    retry: &twice {attempts: 2, delay: 10ms}
  basic: {http: "${ env.RECEIVER }", basic: &login {user: hub, password: "` + canary("Basic") + `"}, retry: *twice}
  url: {http: "${ env.URL }", retry: *twice}
  url-user: {http: "${ env.URL_USER }", retry: *twice}
  oauth:
    http: ${ env.RECEIVER }
    oauth2: &client {token_url: "${ env.RECEIVER }/token", client_id: hub, client_secret: "` + canary("Client") + `"}
    retry: *twice
  no-token: {http: "${ env.RECEIVER }", oauth2: {<<: *client, token_url: "${ env.RECEIVER }/no-token"}, retry: *twice}
  soap: {soap: "${ env.RECEIVER }", basic: *login, retry: *twice}
  patient: {http: "${ env.URL }", retry: {delay: 1h}}
  http-down: {http: "${ env.HTTP_DOWN }", retry: *twice}
  sql-refused: {sql: "${ env.SQL_REFUSED }", retry: *twice}
  sql-down: {sql: "${ env.SQL_DOWN }", retry: *twice}
  amqp-down: {amqp: "${ env.AMQP_DOWN }", retry: *twice}
  amqp-odd: {amqp: "${ env.AMQP_ODD }", retry: *twice}
  command:
    command: [sh, -c, 'env; env >&2; exit $0']
    env: {API_TOKEN: "` + canary("Command") + `", OTHER: "${ env.HEADER }"}
    retry: *twice
  missing: {command: [./no-such-program, "${ env.HEADER }"]}

integrations:
  from-sql: {from: {connector: sql-refused, table: people}, to: {file: out.csv}}
  to-http: {from: {file: in.csv}, to: {connector: headers, path: /400}}

agents:
  listener: {consume: {connector: amqp-down, address: orders}, output: 1}
  inbound: {http: inbound, roles: [sender], steps: &keepAll [{log: "${ event }"}, {reply: {body: "${ event }"}}, {log: "${ input.a.b }"}]}
  inbound-soap: {soap: Orders/place, roles: [sender], steps: *keepAll}
  planted: {public: true, steps: [{log: "${ input.small }"}], output: "${ input.small }"}
`

// echoSecrets is a receiver that repeats all that it was sent, with the status or the fault that the path names.
func echoSecrets(w http.ResponseWriter, call hubtest.Call) {
	address, _ := url.Parse(call.URI)
	user, password, _ := (&http.Request{Header: call.Header}).BasicAuth()
	seen := fmt.Sprint(call.Header, call.URI, address.Query(), call.Body, user, " ", password)
	quoted, _ := json.Marshal(seen)
	// PHP escapes the first, and .NET the second.
	inJSON := strings.NewReplacer("/", `\/`, "+", `\u002B`).Replace(string(quoted))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Seen", seen)
	switch path := address.Path[1:]; path {
	case "token":
		_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"bearer"}`, canary("Token"))
	case "no-token":
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, `{"error":"invalid_client","error_description":%s,"refresh_token":%q}`, inJSON, canary("Refresh"))
	case "xml":
		w.Header().Set("Content-Type", "text/xml")
		_, _ = io.WriteString(w, soapAnswer11("<Seen>"+html.EscapeString(seen)+"</Seen>"))
	case "fault":
		w.WriteHeader(http.StatusInternalServerError)
		_, _ = io.WriteString(w, soapAnswer11(fmt.Sprintf(
			`<S:Fault><faultcode>S:Server</faultcode><faultstring>%s</faultstring><detail>%[1]s</detail></S:Fault>`, html.EscapeString(seen))))
	case "large":
		_, _ = fmt.Fprintf(w, `[%q,%s]`, strings.Repeat("pad ", 20_000), inJSON)
	case "hang":
		_, _ = w.Write([]byte(inJSON[:len(inJSON)-1]))
		if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.Copy(io.Discard, connection) // until the hub gives up
			_ = connection.Close()
		}
	case "garbled":
		if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(connection, "HTTP/1.1 200 OK\r\n"+strings.ReplaceAll(seen, ":", "=")+"\r\n\r\n")
			_ = connection.Close()
		}
	default:
		w.Header().Set("Location", "http://127.0.0.1:1/?"+url.QueryEscape(seen))
		w.WriteHeader(map[string]int{"200": 200, "307": 307, "400": 400, "401": 401, "503": 503}[path])
		_, _ = fmt.Fprintf(w, `{"seen":%s}`, inJSON)
	}
}

// canaryStep is a step that meets a secret, and how its job must end. shows proves that it took the path that is meant.
type canaryStep struct {
	step   string
	status job.Status
	shows  string
}

func canarySteps() []canaryStep {
	const hidden = "[hidden]"
	steps := []canaryStep{
		{"call: headers, path: /large", job.Done, hidden},
		{"call: headers, path: /xml", job.Done, hidden},
		{"call: headers, path: /307", job.Broken, "redirect"},
		{"call: headers, path: /hang, timeout: 100ms", job.Broken, "didn't answer"},
		{"call: headers, path: /400, on_error: continue", job.Done, hidden},
		{"call: headers, path: /400, mode: queue", job.Done, "queued"},
		{"call: oauth, path: /401", job.Broken, hidden},
		{"call: no-token", job.Broken, hidden},
		{"call: soap, path: /xml, operation: Ping", job.Done, hidden},
		{"call: soap, path: /fault, operation: Ping", job.Broken, hidden},
		{"call: soap, path: /200, operation: Ping", job.Broken, "not in SOAP"},
		{"call: patient, path: /503", job.Retrying, hidden},
		{"call: http-down", job.Broken, "connection refused"},
		{"call: sql-refused, sql: select 1", job.Broken, "password authentication failed"},
		{"call: sql-down, sql: select 1", job.Broken, "connection refused"},
		{"call: amqp-down, address: orders", job.Broken, "connection refused"},
		{"call: amqp-odd, address: orders, timeout: 200ms", job.Broken, "amqp-odd"},
		{"call: command, args: [0]", job.Done, hidden},
		{"call: command, args: [75]", job.Broken, hidden},
		{"call: missing", job.Broken, "can't be run"},
		{"integrate: from-sql", job.Broken, "password authentication failed"},
		{"integrate: to-http", job.Done, `"failed":1`},
	}
	for _, connector := range []string{"headers", "basic", "url", "url-user", "oauth"} {
		steps = append(steps,
			canaryStep{"call: " + connector + ", path: /200", job.Done, hidden},
			canaryStep{"call: " + connector + ", path: /503", job.Broken, hidden},
			canaryStep{"call: " + connector + ", path: /garbled", job.Broken, hidden})
	}
	return steps
}

// canaryHub is a hub, with all that has been seen of it by the name of the place.
type canaryHub struct {
	*hubtest.Hub
	t    *testing.T
	seen map[string]string
}

func startCanaryHub(t *testing.T) *canaryHub {
	receiver, nowhere := hubtest.NewReceiver(t, echoSecrets).URL, hubtest.FreeAddress(t)
	host := strings.TrimPrefix(receiver, "http://")
	login := func(kind string) string { return url.UserPassword("hub", canary(kind)).String() + "@" }
	config := canaryConfig
	for n, c := range canarySteps() {
		config += fmt.Sprintf("  step-%d: {public: true, steps: [{id: s, %s}, {log: '${ steps.s }'}], output: '${ steps.s }'}\n", n, c.step)
	}
	hub := hubtest.New(t, config, "UNDERCOVER_LOG_LEVEL", "debug", "RECEIVER", receiver, "OPS", canary("Ops"), "HEADER", canary("Header"),
		"SIGNING", "whsec_"+base64.StdEncoding.EncodeToString([]byte(canary("Signing"))),
		"URL", "http://"+login("URL")+host+"?code="+url.QueryEscape(canary("Query")),
		"URL_USER", "http://"+url.User(canary("User")).String()+"@"+host,
		"HTTP_DOWN", "http://"+login("Down")+nowhere+"?key="+url.QueryEscape(canary("Key")),
		"SQL_REFUSED", strings.Replace(hubtest.Postgres(t), "hub:"+hubtest.DatabasePassword+"@", login("Postgres"), 1),
		"SQL_DOWN", "mysql://"+login("MySQL")+nowhere+"/hr",
		"AMQP_DOWN", "amqp://"+login("Broker")+nowhere, "AMQP_ODD", "amqp://"+login("Odd")+host)
	hub.Token = canary("Ops")
	hub.WriteFile("hook-secret", canary("Hook")+"\n")
	hub.WriteFile("header", canary("File")+"\n")
	hub.WriteFile("in.csv", "id\n1\n")
	return &canaryHub{hub.Serve(), t, map[string]string{}}
}

// note keeps an answer, which must have a status.
func (h *canaryHub) note(place string, status int, response hubtest.Response) {
	h.t.Helper()
	assert.Equal(h.t, status, response.Status, "%s: %s", place, response.Body)
	h.seen[place] += fmt.Sprintln(response.Header, response.Body)
}

func (h *canaryHub) runSteps() {
	steps := canarySteps()
	ids := make([]string, len(steps))
	for n := range steps {
		ids[n] = h.Send(fmt.Sprint("step-", n), "")
	}
	for n, c := range steps {
		assert.Contains(h.t, string(job.Marshal(h.Await(ids[n], c.status))), c.shows, c.step)
	}
	h.AwaitJobs("connector=headers&status=broken", 1)
	h.AwaitOutput(h.t, "the broker can't be reached")
}

// sendCredentials sends right and wrong ones in each way that there is, and returns a signature that was right.
func (h *canaryHub) sendCredentials() (proof string) {
	mac := hmac.New(sha256.New, []byte(canary("Hook")))
	mac.Write([]byte("{}"))
	proof = hex.EncodeToString(mac.Sum(nil))
	path := "/http/inbound?access_token=" + url.QueryEscape(canary("Sent"))
	others := []string{"Cookie", "session=" + canary("Cookie"), "X-Api-Key", canary("APIKey"), "Proxy-Authorization", canary("Proxy")}
	envelope := func(password string) string {
		return inEnvelope(soap11Space, "<Security><UsernameToken><Username>wms</Username><Password>"+html.EscapeString(password)+
			"</Password></UsernameToken></Security>", "<place><n>1</n></place>")
	}
	for status, token := range map[int]string{http.StatusOK: canary("Caller"), http.StatusUnauthorized: canary("Wrong")} {
		for _, login := range []string{"Bearer " + token, "Basic " + base64.StdEncoding.EncodeToString([]byte("wms:"+token))} {
			h.note("answer to an event", status, h.Post(path, "{}", append(others, "Authorization", login)...))
		}
		h.note("answer in SOAP", status, h.Post("/soap/Orders", envelope(token), "Content-Type", "text/xml"))
	}
	for _, damaged := range []string{
		strings.Replace(envelope(canary("Caller")), "&amp;", "&", 1), strings.Replace(envelope(canary("Caller")), "</Password>", "", 1),
	} {
		h.note("answer in SOAP", http.StatusInternalServerError, h.Post("/soap/Orders", damaged, "Content-Type", "text/xml"))
	}
	bearer := []string{"Authorization", "Bearer " + canary("Caller")}
	h.note("answer to a signed event", http.StatusOK, h.Post(path, "{}", "X-Proof", proof))
	h.note("answer to a signed event", http.StatusUnauthorized, h.Post(path, "[]", "X-Proof", proof))
	h.note("answer to a bad event", http.StatusBadRequest, h.Post(path, "{", bearer...))
	h.note("answer to a bad event", http.StatusNotFound, h.Post(strings.Replace(path, "inbound", "other", 1), "{}", bearer...))
	h.note("answer to an operator", http.StatusForbidden, h.Operate(http.MethodGet, "/jobs", "", bearer...))
	h.note("answer to an operator", http.StatusUnauthorized, h.Operate(http.MethodGet, "/", "", "Authorization", "Bearer "+canary("Wrong")))
	h.AwaitJobs("agent=inbound&status=broken", 3)
	h.AwaitJobs("agent=inbound-soap&status=broken", 1)
	return proof
}

// spoilConfig puts secrets, which the config in force doesn't have, where they are faults.
func (h *canaryHub) spoilConfig() {
	h.WriteFile("new-secret", canary("New")+"%zz")
	reloading(h.t, h.Hub, "config refused", func() {
		reloadByRename(h.t, h.Hub, strings.NewReplacer("SECRET", "${ file('new-secret') }", "WRITTEN", canary("Written")).Replace(`
callers:
  a: {signature: standard, secret: "SECRET"}
  b: {signature: "SECRET", secret: x}
connectors:
  a: {http: "http://hub:WRITTEN@127.0.0.1:port", signing_secret: "SECRET", timeout: "SECRET", concurrency: "SECRET"}
  b: {sql: "postgres://hub:SECRET@127.0.0.1/hr", mode: "SECRET"}
  c: {amqp: "amqp://hub:WRITTEN@127.0.0.1"}
  d: {http: "https://127.0.0.1", tls: {key: "SECRET", cert: "SECRET"}, headers: {X-Key: "SECRET\n", X-Sum: "${ int(file('new-secret')) }"}}
agents: {a: {public: true, output: 1}}
`))
	})
	output, code := h.Try("check")
	assert.NotZero(h.t, code)
	h.seen["command check"] = output
}

// readPages reads all that the admin listener shows, and returns the ids of the jobs' workflows.
func (h *canaryHub) readPages() (workflows []string) {
	paths := []string{"/", "/jobs", "/agents", "/queues", "/config", "/metrics", "/openapi.json"}
	for _, page := range []string{"jobs", "queues", "agents", "agents/listener", "agents/inbound", "routes", "connectors", "integrations"} {
		paths = append(paths, "/console/"+page)
	}
	for _, summary := range h.Jobs("") {
		paths = append(paths, "/jobs/"+summary.ID, "/console/jobs/"+summary.ID)
		workflows = append(workflows, h.Job(summary.ID).WorkflowID)
	}
	for _, path := range paths {
		h.note("page "+path, http.StatusOK, h.Operate(http.MethodGet, path, ""))
	}
	return workflows
}

// readWorkflows reads the jobs' workflows and any others that are listed. A description has what is
// in no history yet: a retrying activity's last failure and heartbeat.
func (h *canaryHub) readWorkflows(c client.Client, ids []string) {
	listed, err := c.ListWorkflow(h.t.Context(), &workflowservice.ListWorkflowExecutionsRequest{PageSize: 1000})
	require.NoError(h.t, err)
	for _, execution := range listed.GetExecutions() {
		ids = append(ids, execution.GetExecution().GetWorkflowId())
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		description, err := c.DescribeWorkflowExecution(h.t.Context(), id, "")
		require.NoError(h.t, err)
		h.readMessage(id, description)
		for events := c.GetWorkflowHistory(h.t.Context(), id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			require.NoError(h.t, err)
			h.readMessage(id, event)
		}
	}
}

// readMessage keeps a message as it is stored, and apart from that its payloads once they are unpacked.
func (h *canaryHub) readMessage(id string, message proto.Message) {
	stored, err := proto.Marshal(message)
	require.NoError(h.t, err)
	h.seen["history "+id] += string(stored)
	require.NoError(h.t, protorange.Range(message.ProtoReflect(), func(path protopath.Values) error {
		part, ok := path.Index(-1).Value.Interface().(protoreflect.Message)
		if !ok {
			return nil
		}
		payload, ok := part.Interface().(*commonpb.Payload)
		if !ok || !strings.HasPrefix(string(payload.GetMetadata()[converter.MetadataEncoding]), "json/") {
			return nil
		}
		unpacked, err := job.Unpack[value.Doc](converter.NewRawValue(payload))
		h.seen["payloads "+id] += string(unpacked)
		return err
	}))
}

func (h *canaryHub) readFiles() {
	require.NoError(h.t, filepath.WalkDir(filepath.Join(h.Dir, ".undercover"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		h.seen["file "+entry.Name()] = string(data)
		return err
	}))
}

// find returns the places that hold a text, as it is or anywhere in base64, each with what is around it.
func (h *canaryHub) find(text string) map[string]string {
	forms := []string{text}
	for skipped := range 3 {
		whole := text[skipped:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(whole[:len(whole)/3*3])))
	}
	found := map[string]string{}
	for place, content := range h.seen {
		for _, form := range forms {
			if at := strings.Index(content, form); at >= 0 {
				found[place] = content[max(0, at-100):min(len(content), at+100)]
			}
		}
	}
	return found
}

// kindsWith lists the kinds of place that hold a text.
func (h *canaryHub) kindsWith(text string) []string {
	kinds := map[string]bool{}
	for place := range h.find(text) {
		kinds[strings.Fields(place)[0]] = true
	}
	return slices.Sorted(maps.Keys(kinds))
}

func TestCanarySecretsShowNowhere(t *testing.T) {
	t.Parallel()
	h := startCanaryHub(t)
	h.runSteps()
	proof := h.sendCredentials()

	// Compression leaves nothing of a text that repeats itself.
	const small, inBytes = "plantedPlainValue", "plantedInBytes"
	large := strings.Repeat("planted", 20)
	h.note("answer to the planted", http.StatusOK, h.Post("/events/planted?wait=1m", `{"small":"`+small+`"}`))
	h.Await(h.Send("planted", `{"pad":"`+strings.Repeat("pad ", 20_000)+large+`"}`), job.Done)
	h.Await(h.Send("planted", "\xff"+inBytes, "Content-Type", "application/octet-stream"), job.Broken)
	h.AwaitJobs("agent=planted", 3)

	h.spoilConfig()
	h.readWorkflows(h.Client(), h.readPages())
	h.seen["command jobs"] = h.Run("jobs", "list")
	h.Kill() // it leaves the write-ahead log, with pages that were overwritten since
	h.readFiles()
	h.seen["log"] = h.Output.String()

	assert.Empty(t, h.find(canaryMark))
	assert.Empty(t, h.find(proof))
	assert.Equal(t, []string{"answer", "file", "history", "log", "page", "payloads"}, h.kindsWith(small))
	assert.Contains(t, h.kindsWith(inBytes), "history")
	assert.Contains(t, h.kindsWith(large), "payloads")
	assert.NotContains(t, h.kindsWith(large), "history")
}
