package config

import (
	"reflect"
	"time"

	"go.yaml.in/yaml/v3"
)

// CaseFile is a file of tests for a config.
type CaseFile struct {
	Source `json:"-"`
	Cases  Cases `json:"cases" doc:"The tests."`
}

// Cases are those of all of a file's documents.
type Cases []*Case

func (c *Cases) decodeYAML(d *decoder, node *yaml.Node, what string) {
	var more []*Case
	d.list(node, reflect.ValueOf(&more).Elem(), what)
	*c = append(*c, more...)
}

// Case is one test: an event for an agent, what the outside answers, and what must happen.
type Case struct {
	Source `json:"-"`
	Name   string           `json:"name" doc:"What the case shows."`
	Agent  string           `json:"agent" doc:"The agent that gets the event."`
	Event  CaseEvent        `json:"event" doc:"The event."`
	Mocks  map[string]Mocks `json:"mocks" doc:"What steps get, by their id. A step without one goes by the connector, agent or other thing that it names."`
	Expect Expectation      `json:"expect" doc:"What must happen."`
}

// CaseEvent is an event as the reader of its format would leave it.
type CaseEvent struct {
	Source  `json:"-"`
	Body    *Data             `json:"body" doc:"Text is read as a request's body is, and anything else is sent as JSON."`
	File    string            `json:"file" doc:"A file that holds the body."`
	Headers map[string]string `json:"headers" doc:"Headers, by name."`
	Query   map[string]string `json:"query" doc:"Query parameters, by name."`
	Method  string            `json:"method" doc:"Default POST."`
	Path    string            `json:"path" doc:"Default: the agent's own."`
	Caller  string            `json:"caller" doc:"Who sends it. With one, the agent's roles are checked."`
	Time    time.Time         `json:"time" doc:"When it came, such as 2027-01-31T09:30:00Z. Default: now."`
	Input   *Data             `json:"input" doc:"What the sender gave as input, if that isn't the body: the parameters in an envelope, say."`
	Fields  map[string]string `json:"fields" doc:"Further fields of event that a format adds, such as a route's verb."`
}

// Mock is one answer to a step.
type Mock struct {
	Source    `json:"-"`
	Status    int               `json:"status" doc:"A call's HTTP status, or a command's exit code. Default: success."`
	Headers   map[string]string `json:"headers" doc:"A response's headers."`
	Body      *Data             `json:"body" doc:"A response's body, a command's output, or the message that a wait gets."`
	Rows      *Data             `json:"rows" doc:"The rows that a SQL call gets."`
	Affected  int               `json:"affected" doc:"How many rows a SQL call changes."`
	Result    *Data             `json:"result" doc:"What your own activity or workflow returns."`
	Succeeded int               `json:"succeeded" doc:"An integration's good records."`
	Failed    int               `json:"failed" doc:"An integration's bad records."`
	Error     string            `json:"error" doc:"Fails the step for good, with this message."`
	Timeout   bool              `json:"timeout" doc:"A wait times out, or a call gets no answer and is tried again."`
}

// Mocks answer a step's attempts and runs in turn. One may stand without a list around it.
type Mocks []*Mock

func (m *Mocks) decodeYAML(d *decoder, node *yaml.Node, _ string) {
	if node.Kind == yaml.MappingNode {
		node = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}}
	}
	d.list(node, reflect.ValueOf(m).Elem(), "mocks")
}

// Expectation is what a case must lead to. Beside the status, only what is written is compared.
type Expectation struct {
	Source `json:"-"`
	Status string          `json:"status" enum:"done,broken,waiting,removed,ignored,refused" doc:"Default done. An event is ignored if the agent's if is false, and refused if it doesn't fit."`
	Error  string          `json:"error" doc:"A part of the message that the job breaks with, or that the event is refused with."`
	Key    *Data           `json:"key" doc:"The job's key against duplicates."`
	Output *Data           `json:"output" doc:"The job's output."`
	Reply  *ExpectedReply  `json:"reply" doc:"The sender's answer, from a reply step, a script or the agent's ack."`
	Calls  []*ExpectedCall `json:"calls" doc:"Everything that the job does outside, in order. A call that is retried counts once."`
	Logs   []string        `json:"logs" doc:"Texts that must each be in a line of the log."`
}

// ExpectedReply is an answer to a sender.
type ExpectedReply struct {
	Source  `json:"-"`
	Status  *Data `json:"status" doc:"The HTTP status."`
	Headers *Data `json:"headers" doc:"Some of its headers."`
	Body    *Data `json:"body" doc:"Its whole body."`
}

// ExpectedCall is something that a job does outside.
type ExpectedCall struct {
	Source     `json:"-"`
	Step       *Data `json:"step" doc:"The step's id. A queued call has none."`
	Call       *Data `json:"call" doc:"The connector."`
	Emit       *Data `json:"emit" doc:"The message."`
	Integrate  *Data `json:"integrate" doc:"The integration."`
	Activity   *Data `json:"activity" doc:"The activity."`
	Workflow   *Data `json:"workflow" doc:"The workflow's type."`
	Signal     *Data `json:"signal" doc:"The signal."`
	Correlate  *Data `json:"correlate" doc:"The value for which a message is handed to waiting steps."`
	Mode       *Data `json:"mode" doc:"queue for a queued call, which counts when it is committed, and otherwise run."`
	Queue      *Data `json:"queue" doc:"The queue that an outbox's rule picks."`
	Method     *Data `json:"method" doc:"The HTTP method."`
	Path       *Data `json:"path" doc:"The path and query, escaped."`
	Headers    *Data `json:"headers" doc:"Some of the step's headers."`
	Body       *Data `json:"body" doc:"The whole body, before it is written in its format."`
	Operation  *Data `json:"operation" doc:"The SOAP operation."`
	Address    *Data `json:"address" doc:"Where a broker's message goes."`
	SQL        *Data `json:"sql" doc:"The statements, with ? for each value and ; between them."`
	Args       *Data `json:"args" doc:"The arguments, or the values in the SQL."`
	WorkflowID *Data `json:"workflow_id" doc:"The workflow's id."`
	Attempts   *Data `json:"attempts" doc:"How often it is tried."`
	IDs        *Data `json:"ids" doc:"The ids that an integration is limited to."`
}

// Data is users' data in a case. Nothing in it is an expression.
type Data struct{ value any }

func (v *Data) decodeYAML(d *decoder, node *yaml.Node, _ string) { v.value = d.value(node) }

// Value is null for data that wasn't written.
func (v *Data) Value() any {
	if v == nil {
		return nil
	}
	return v.value
}
