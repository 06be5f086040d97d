package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

const eventsConfig = receiverConfig + `
agents:
  echo:
    output: ${ input }
  forward:
    id: ${ input.id }
    steps:
      - id: sent
        call: out
        path: /items/${ input.id }
        body: {id: "${ input.id }", price: "${ input.price }"}
    output: ${ steps.sent.body }
  raw:
    steps:
      - {id: kept, set: "${ event.raw }"}
      - sleep: 1ms
      - {id: sent, call: out, path: /raw, body: "${ event.raw }"}
    output: ${ toBase64(steps.kept) }
  typed:
    inputs:
      name: string
      count: {type: integer, default: 1}
      tags: {type: list, items: string, default: []}
    with:
      count: ${ input.count ?? 2 }
    output: ${ input }
  refused:
    inputs: {name: string}
    output: 1
  off: {enabled: false, output: 1}
  first: {message: both, output: 1}
  second: {message: both, if: "${ input.second }", output: 2}
  hook:
    http: hook
    output: {input: "${ input }", method: "${ event.method }", path: "${ event.path }", headers: "${ keys(event.headers) }"}
  acked:
    ack: {status: 200, body: "Received ${ job.id }"}
    output: 1
  replies:
    steps:
      - reply: {status: 201, headers: {Location: "/a/${ input.n }"}, body: {n: "${ input.n }"}}
      - sleep: 1h
  slow:
    steps: [{sleep: 1h}]
  size:
    output: ${ len(input.text) }
`

func TestEvents(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, _ hubtest.Call) { _, _ = io.WriteString(w, `{"s":"a\u0000b"}`) })
	hub := hubtest.Start(t, eventsConfig, "RECEIVER", receiver.URL)
	output := func(path, body string, headers ...string) string {
		t.Helper()
		response := hub.Post(path+"?wait=1m", body, headers...)
		require.Equal(t, http.StatusOK, response.Status, response.Body)
		require.Equal(t, job.Done, response.Jobs()[0].Status, response.Body)
		return string(response.Jobs()[0].Output)
	}
	lastCall := func() hubtest.Call { return receiver.Calls()[len(receiver.Calls())-1] }

	t.Run("numbers keep their digits, and a NUL is kept", func(t *testing.T) {
		const body = `{"id":9007199254740993,"price":19.990}`
		require.Equal(t, `{"s":"a\u0000b"}`, output("/events/forward", body))
		require.Equal(t, "/items/9007199254740993", lastCall().URI)
		require.Equal(t, body, lastCall().Body)
		neighbour := hub.Post("/events/forward?wait", `{"id":9007199254740992}`).Jobs()[0]
		require.False(t, neighbour.Duplicate)
		again := hub.Post("/events/forward", body).Jobs()[0]
		require.True(t, again.Duplicate)
		require.Contains(t, hub.Operate(http.MethodGet, "/jobs/"+again.ID, "").Body, `"input":`+body)
		require.Contains(t, hub.Run("jobs", "show", again.ID, "--json"), `"input":`+body)
	})

	t.Run("formats", func(t *testing.T) {
		var zipped bytes.Buffer
		zipper := gzip.NewWriter(&zipped)
		_, _ = io.WriteString(zipper, `{"z":1}`)
		require.NoError(t, zipper.Close())
		require.Equal(t, `{"z":1}`, output("/events/echo", zipped.String(), "Content-Encoding", "gzip"))
		for _, c := range []struct{ contentType, body, want string }{
			{"application/x-www-form-urlencoded", `rows=%5B1%5D&n=a+b`, `{"rows":"[1]","n":"a b"}`},
			{"application/x-www-form-urlencoded", `{"z":1,"a":2}`, `{"z":1,"a":2}`},
			{"application/json", `[1,2]`, `[1,2]`},
			{"application/json; charset=utf-8", "\uFEFF{\"é\":1}\r\n", `{"é":1}`},
			{"text/xml", `<GetOrder><OrderID>007</OrderID></GetOrder>`, `{"GetOrder":{"OrderID":"007"}}`},
			{"text/plain; charset=iso-8859-1", "caf\xe9", `"café"`},
			{"multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n--b--\r\n", `{"a":"1"}`},
			{"", "", `{}`},
		} {
			require.Equal(t, c.want, output("/events/echo", c.body, "Content-Type", c.contentType), c.contentType)
		}
	})

	t.Run("event.raw keeps the bytes", func(t *testing.T) {
		for contentType, body := range map[string]string{
			"application/json":         "{ \"a\" : \"\\u00e9\" }\n",
			"application/vnd.api+json": `{"a":"\u00e9\/<","a":1.0}`,
			"application/octet-stream": "\x00\xff\xfe",
		} {
			require.Equal(t, `"`+base64.StdEncoding.EncodeToString([]byte(body))+`"`, output("/events/raw", body, "Content-Type", contentType))
			require.Equal(t, body, lastCall().Body)
			require.Equal(t, contentType, lastCall().Header.Get("Content-Type"))
		}
	})

	t.Run("inputs", func(t *testing.T) {
		require.Equal(t, `{"name":"a","count":2,"tags":[]}`, output("/events/typed", `{"other":1,"name":"a"}`))
		require.Equal(t, `{"name":"007","count":7,"tags":["x"]}`, output("/events/typed", `name=007&count=007&tags=x`, "Content-Type", "application/x-www-form-urlencoded"))
		require.Equal(t, `{"name":"a","count":3,"tags":["x"]}`,
			output("/events/typed", `<R><name>a</name><count> 3 </count><tags><tag>x</tag></tags></R>`, "Content-Type", "text/xml"))
	})

	t.Run("agents share a message", func(t *testing.T) {
		require.Len(t, hub.Post("/events/both", `{"second":true}`).Jobs(), 2)
		require.Len(t, hub.Post("/events/both", `{}`).Jobs(), 1)
	})

	t.Run("any request, without its credentials", func(t *testing.T) {
		response := hub.Inbound(http.MethodPut, "/http/hook/more?a=1&b=2&wait=1m&api_key=canary&token=canary&auth_token=canary&api-key=canary", `{"b":3}`,
			"Authorization", "Bearer canary", "Cookie", "s=canary", "X-Api-Key", "canary", "X-Kind", "k")
		require.JSONEq(t, `{"input":{"a":"1","b":3},"method":"PUT","path":"/http/hook/more",
			"headers":["accept-encoding","content-length","content-type","user-agent","x-kind"]}`, string(response.Jobs()[0].Output))
	})

	t.Run("ack, reply and wait", func(t *testing.T) {
		acked := hub.Post("/events/acked", "")
		require.Equal(t, http.StatusOK, acked.Status)
		hub.Await(strings.TrimPrefix(acked.Body, "Received "), job.Done)

		for _, n := range []string{"1", "2"} { // a duplicate gets the first job's reply
			reply := hub.Post("/events/replies", `{"n":`+n+`}`, "Idempotency-Key", "k")
			require.Equal(t, []any{http.StatusCreated, "/a/1", `{"n":1}`}, []any{reply.Status, reply.Header.Get("Location"), reply.Body})
		}
		require.Equal(t, http.StatusAccepted, hub.Post("/events/slow?wait=50ms", "").Status)
	})

	t.Run("NDJSON", func(t *testing.T) {
		var lines strings.Builder
		for n := range 300 {
			fmt.Fprintf(&lines, "{\"n\":%d}\r\n\n", n)
		}
		send := func() hubtest.Response {
			return hub.Post("/events/echo?wait=1m", lines.String(), "Content-Type", "application/x-ndjson", "Idempotency-Key", "batch")
		}
		first, again := send().Jobs(), send().Jobs()
		require.Len(t, first, 300)
		for n, receipt := range first {
			require.Equal(t, fmt.Sprintf(`{"n":%d}`, n), string(receipt.Output))
			require.Equal(t, []any{receipt.ID, false, true}, []any{again[n].ID, receipt.Duplicate, again[n].Duplicate})
		}
		require.Equal(t, `{"n":299}`, string(hub.Job(first[299].ID).Input))

		// Pages may end inside a shared workflow.
		hub.AwaitJobs("key=batch&status=done", 300)
		seen := map[string]bool{}
		var page struct {
			Jobs []struct {
				ID string `json:"id"`
			} `json:"jobs"`
			Next string `json:"next"`
		}
		for more := true; more; more = page.Next != "" {
			hub.Must(http.MethodGet, "/jobs?key=batch&limit=70&next="+page.Next, "", &page)
			require.LessOrEqual(t, len(page.Jobs), 70)
			for _, j := range page.Jobs {
				require.False(t, seen[j.ID])
				seen[j.ID] = true
			}
		}
		require.Len(t, seen, 300)
	})

	t.Run("a large event", func(t *testing.T) {
		require.Equal(t, "9000000", output("/events/size", `{"text":"`+strings.Repeat("abc", 3_000_000)+`"}`))
	})

	t.Run("bad input starts nothing", func(t *testing.T) {
		noise := make([]byte, 3<<20)
		_, _ = rand.Read(noise)
		ndjson := []string{"Content-Type", "application/x-ndjson"}
		for _, c := range []struct {
			path, body string
			headers    []string
			status     int
			detail     string
		}{
			{"/events/refused", `{"name":}`, nil, 400, "line 1, column 9"},
			{"/events/refused", strings.Repeat("[", 5000), nil, 400, "nested more than 200"},
			{"/events/refused", strings.Repeat("<a>", 5000), []string{"Content-Type", "text/xml"}, 400, "nested more than 200"},
			{"/events/refused?wait=soon", `{"name":"a"}`, nil, 400, "isn't a length of time"},
			{"/events/refused", "{\"name\":\"a\"}\n{", ndjson, 400, "Line 2"},
			{"/events/refused", "{\"name\":\"a\"}\n{}", ndjson, 422, "input.name is missing"},
			{"/events/refused", `{"name":5}`, nil, 422, "input.name must be a string, not 5"},
			{"/events/refused", `{"name":"` + base64.StdEncoding.EncodeToString(noise) + `"}`, nil, 413, "once compressed"},
			{"/events/refused", strings.Repeat(" ", 10<<20+1), nil, 413, "10 MiB"},
			{"/events/refusde", `{}`, nil, 404, `Did you mean \"refused\"?`},
			{"/events/off", `{}`, nil, 409, "disabled"},
			{"/events/refused", `{"name":"a"}`, []string{"Origin", "https://example.com"}, 403, "another origin"},
			{"/events/refused", `{"name":"a"}`, []string{"Sec-Fetch-Site", "cross-site"}, 403, "another origin"},
			{"/events/refused", `{"name":"a"}`, []string{"Host", "rebound.example.com"}, 403, "localhost only"},
		} {
			response := hub.Post(c.path, c.body, c.headers...)
			require.Equal(t, c.status, response.Status, response.Body)
			require.Equal(t, "application/problem+json", response.Header.Get("Content-Type"))
			require.Contains(t, response.Body, c.detail)
		}
		hub.Send("refused", `{"name":"the only one"}`)
		require.Equal(t, `{"name":"the only one"}`, string(hub.Job(hub.AwaitJobs("agent=refused", 1)[0].ID).Input))
	})

	t.Run("other origins can't operate or read", func(t *testing.T) {
		for _, url := range []string{hub.Admin + "/jobs", hub.UI + "/api/v1/namespaces"} {
			for status, headers := range map[int][]string{200: nil, 403: {"Host", "rebound.example.com"}} {
				response, err := hubtest.Do(http.MethodGet, url, "", headers...)
				require.NoError(t, err)
				require.Equal(t, status, response.Status, url)
			}
		}
		require.Equal(t, 403, hub.Operate(http.MethodPost, "/queues/async/pause", "", "Origin", "https://example.com").Status)
	})
}
