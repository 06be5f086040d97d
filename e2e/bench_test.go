package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

// orderLines makes a JSON list like those that real events hold.
func orderLines(count int) string {
	return `{"lines":[` + joined(count, ",", `{"sku":"%s","name":"Article %d of the spring catalogue","quantity":%d,"price":%d.90}`) + `]}`
}

// xmlLines is orderLines as the elements of a document.
func xmlLines(count int) string {
	return joined(count, "", `<line><sku>%s</sku><name>Article %d of the spring catalogue</name><quantity>%d</quantity><price>%d.90</price></line>`)
}

func joined(count int, separator, format string) string {
	lines := make([]string, count)
	for n := range lines {
		lines[n] = fmt.Sprintf(format, job.Digest(fmt.Sprint(n))[:8], n, n%7, n%100)
	}
	return strings.Join(lines, separator)
}

const featureConfig = receiverConfig + `
app: HR
callers:
  github: {signature: github, secret: a-secret, roles: [hooks]}
services:
  forward: {steps: [{call: out, body: "${ input }"}]}
agents:
  one: {public: true, service: forward}
  signed: {roles: [hooks], service: forward}
  soap: {public: true, soap: Orders/place, service: forward}
  cim: {public: true, route: {noun: order}, service: forward}
  mapped: {public: true, steps: [{call: out, body: {skus: "${ map(input.lines, .sku) }"}}]}
  ten: {public: true, steps: [{for_each: "${ 1..10 }", steps: [{call: out, body: "${ input }"}]}]}
  steps: {public: true, steps: [` + tenCalls + `]}
  loop: {public: true, steps: [{id: all, for_each: "${ input.lines }", steps: [{call: out, body: "${ item }"}]}]}
  compute: {public: true, steps: [{id: all, for_each: "${ input.lines }", steps: [{set: "${ item.price * item.quantity }"}]}]}
  script: {public: true, steps: [{script: total.js}]}
  queued: {public: true, steps: [{call: out, mode: queue, body: "${ input }"}]}
  paid: {public: true, correlate: "${ input.order }"}
  waiting: {public: true, steps: [{emit: paid, body: {order: "${ job.id }"}}, {wait: paid, correlate: "${ job.id }"}]}
`

const (
	oneCall  = `{call: out, body: "${ input }"},`
	tenCalls = oneCall + oneCall + oneCall + oneCall + oneCall + oneCall + oneCall + oneCall + oneCall + oneCall
)

func benchHub(b *testing.B) *hubtest.Hub {
	hub := hubtest.New(b, featureConfig, "RECEIVER", newSink(b, 0).URL)
	hub.WriteFile("total.js", `function main() { return input.lines.reduce((sum, line) => sum + line.quantity, 0) }`)
	return hub.Serve()
}

// BenchmarkFormat times one job of one call from its request to its result, for a small event and one of about 100 KB.
func BenchmarkFormat(b *testing.B) {
	hub := benchHub(b)
	for _, lines := range []int{3, 1000} {
		signature := hmac.New(sha256.New, []byte("a-secret"))
		signature.Write([]byte(orderLines(lines)))
		for _, c := range []struct{ name, path, contentType, body string }{
			{"JSON", "/events/one", "application/json", orderLines(lines)},
			{"signed JSON", "/events/signed", "application/json", orderLines(lines)},
			{"form", "/events/one", "application/x-www-form-urlencoded", joined(lines, "&", "sku=%s&name=Article+%d+of+the+spring+catalogue&quantity=%d&price=%d.90")},
			{"XML", "/events/one", "text/xml", "<order>" + xmlLines(lines) + "</order>"},
			{"SOAP", "/soap/Orders", "text/xml", inEnvelope(soap11Space, "", "<place>"+xmlLines(lines)+"</place>")},
			{"CIM", "/route", "text/xml", "<m><Header><Verb>create</Verb><Noun>order</Noun></Header><Payload>" + xmlLines(lines) + "</Payload></m>"},
			{"eventmsg", "/eventmsg", "text/xml", `<eventmsg><event processApp="HR">one</event><parameters><parameter><key>order</key><value>` +
				xmlLines(lines) + "</value></parameter></parameters></eventmsg>"},
		} {
			headers := []string{"Content-Type", c.contentType}
			if c.path == "/events/signed" {
				headers = append(headers, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", signature.Sum(nil)))
			}
			b.Run(fmt.Sprintf("%s/%d lines", c.name, lines), func(b *testing.B) {
				for b.Loop() {
					response := hub.Post(c.path+"?wait=1m", c.body, headers...)
					require.Equal(b, http.StatusOK, response.Status, response.Body)
				}
			})
		}
	}
}

// BenchmarkJob times one job from its request to its result.
func BenchmarkJob(b *testing.B) {
	hub := benchHub(b)
	for _, c := range []struct{ name, agent, body string }{
		{"one step", "one", orderLines(3)},
		{"ten steps", "steps", orderLines(3)},
		{"ten calls in a loop", "ten", orderLines(3)},
		{"a script", "script", orderLines(3)},
		{"a script on 100 KB", "script", orderLines(1100)},
		{"a queued call", "queued", orderLines(3)},
		{"an emit and its wait", "waiting", "{}"},
		{"100 KB", "one", orderLines(1100)},
		{"5 MB", "one", orderLines(55_000)},
		{"5 MB mapped", "mapped", orderLines(55_000)},
		{"10000 values", "compute", orderLines(10_000)},
		{"10000 calls", "loop", orderLines(10_000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				require.Contains(b, hub.Post("/events/"+c.agent+"?wait=3m", c.body).Body, `"status":"done"`)
			}
			reportMemory(b, hub, "VmHWM", "peak-MB")
		})
	}
}

func BenchmarkStart(b *testing.B) {
	var agents strings.Builder
	for n := range 1000 {
		fmt.Fprintf(&agents, "  a%d: {if: \"${ input.n > %[1]d }\", steps: [{call: out, path: \"/%[1]d/${ input.id }\", body: {n: \"${ input.n + %[1]d }\"}}]}\n", n)
	}
	large := hubtest.Start(b, receiverConfig+"agents:\n"+agents.String(), "RECEIVER", newSink(b, 0).URL)
	for _, c := range []struct {
		name  string
		start func()
	}{
		{"a command", func() { large.Run("queues") }},
		{"check 1000 agents", func() { large.Run("check") }},
		{"serve 1000 agents", large.Restart},
		{"serve a new folder", func() { hubtest.Start(b, "agents: {a: {output: 1}}").Kill() }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.start()
			}
		})
	}
}
