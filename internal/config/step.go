package config

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// Step is one thing that a service does. The one key tagged as its kind says what.
type Step struct {
	Source      `json:"-"`
	Kind        string    `json:"kind" doc:"-"`
	ID          string    `json:"id,omitzero" doc:"Later expressions see the result as steps.<id>."`
	Description string    `json:"description,omitzero" doc:"A note for people."`
	If          *Template `json:"if,omitzero" doc:"Skips the step unless it is true."`
	OnError     string    `json:"on_error,omitzero" enum:"stop,continue" doc:"With continue, a refusal or a time-out sets steps.<id>.error and cause, and the job goes on."`

	Call   string     `json:"call,omitzero" kind:"true" doc:"Uses a connector."`
	Mode   string     `json:"mode,omitzero" for:"call" enum:"run,queue" doc:"With queue, the call is a job of its own, sent once this one commits. Default: the connector's."`
	Body   *Template  `json:"body,omitzero" for:"call,emit" doc:"What to send. An emit sends the input by default."`
	Format job.Format `json:"format,omitzero" for:"call" to:"*" enum:"json,form,xml,raw" doc:"How the body is written. Default: the connector's, or what a Content-Type header says."`
	Accept Statuses   `json:"accept,omitempty" for:"call" to:"*" doc:"HTTP statuses that count as success beside 2xx, or exit codes beside 0."`
	Commit *Template  `json:"commit,omitzero" kind:"true" doc:"Sends the calls that are queued so far. Its value is true."`

	Set     *Template `json:"set,omitzero" kind:"true" doc:"Computes values."`
	Log     *Template `json:"log,omitzero" kind:"true" doc:"Writes a line to the log."`
	Reply   *Reply    `json:"reply,omitzero" kind:"true" doc:"Answers the waiting sender now; the job goes on."`
	Sleep   *Template `json:"sleep,omitzero" kind:"true" doc:"Waits for a length of time, or until an RFC 3339 time."`
	Emit    *Template `json:"emit,omitzero" kind:"true" doc:"Sends the message of this name to the agents that take it."`
	Service string    `json:"service,omitzero" kind:"true" doc:"Runs another service inside this job."`
	With    *Template `json:"with,omitzero" for:"service" doc:"The service's input. Default: this service's."`

	ForEach *Template `json:"for_each,omitzero" kind:"true" doc:"Runs steps for each item of a list, in order. They see item and index."`
	Steps   []*Step   `json:"steps,omitempty" for:"for_each" doc:"What to do for each item."`
	Output  *Template `json:"output,omitzero" for:"for_each" doc:"The result for each item. Default: the last step's."`

	Wait      string    `json:"wait,omitzero" kind:"true" doc:"Waits for a message of this agent, which has correlate."`
	Correlate *Template `json:"correlate,omitzero" for:"wait" doc:"The value that the message must have."`
	When      *Template `json:"when,omitzero" for:"wait" doc:"Takes only a message for which this is true. It sees message."`
	Durable   bool      `json:"durable,omitzero" for:"wait" doc:"Also takes kept messages that came before the job was accepted."`

	Activity   string       `json:"activity,omitzero" kind:"true" doc:"Runs your own Temporal activity of this name."`
	Workflow   string       `json:"workflow,omitzero" kind:"true" doc:"Starts your own Temporal workflow of this type."`
	Signal     string       `json:"signal,omitzero" kind:"true" doc:"Sends the signal of this name to your own workflow."`
	TaskQueue  string       `json:"task_queue,omitzero" for:"activity,workflow,signal" doc:"Where your worker polls. Default: the hub's task queue."`
	WorkflowID *Template    `json:"workflow_id,omitzero" for:"workflow,signal" doc:"The workflow's id. One that is already running counts as started."`
	Args       *Template    `json:"args,omitzero" for:"activity,workflow,signal,call" to:"*" doc:"A list of arguments."`
	Await      bool         `json:"await,omitzero" for:"workflow" doc:"Waits for the workflow's result."`
	Start      string       `json:"start,omitzero" for:"signal" doc:"A workflow type to start, without arguments, if none with that id is running."`
	Retry      Retry        `json:"retry,omitzero" for:"activity" doc:"How a failed activity is tried again."`
	Timeout    job.Duration `json:"timeout,omitzero" for:"call,wait,activity,script" doc:"The limit for a wait or a script (default 5s), or for one attempt of a call (default: the connector's) or an activity (default 5m)."`

	ScriptStep
	IntegrateStep

	// Mail is for the steps that an agent's `suppress` and `correlate` add to its plan.
	Mail *Mail `json:"mail,omitzero" doc:"-"`
	// Outbox is the connector's, for a queued call, and Drop is for the step that sends one.
	Outbox *Outbox  `json:"outbox,omitzero" doc:"-"`
	Drop   job.Drop `json:"drop,omitzero" doc:"-"`
	// Via is the kind of a call's connector, and Keys has the keys that are particular to that. They are stored beside the others.
	Via        string         `json:"via,omitzero" doc:"-"`
	Keys       CallKeys       `json:"-"`
	StoredKeys jsontext.Value `json:",embed"` //nolint:staticcheck // it doesn't know this option of the JSON library
}

// decodeYAML also takes the bare word commit, the one step that needs no value.
func (s *Step) decodeYAML(d *decoder, node *yaml.Node, what string) {
	if node.Kind == yaml.ScalarNode && node.Value == "commit" {
		yes := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: "true", Line: node.Line, Column: node.Column}
		s.node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{node, yes}, Line: node.Line, Column: node.Column}
	}
	d.structure(s.node, reflect.ValueOf(s).Elem(), what)
}

// Reply is an answer to a sender.
type Reply struct {
	Source  `json:"-"`
	Status  *Template `json:"status,omitzero" doc:"The HTTP status. Default 200."`
	Headers *Template `json:"headers,omitzero" doc:"Headers, by name."`
	Body    *Template `json:"body,omitzero" doc:"Text is sent as it is, and anything else as JSON."`
}

// ShorthandKey names the key that a single value stands for.
func (*Reply) ShorthandKey() string { return "body" }

// Label names the step for people.
func (s *Step) Label() string {
	label := strings.TrimSpace(s.Kind + " " + s.Call + s.Service + s.Wait + s.Activity + s.Workflow + s.Signal + s.Script + s.Integrate)
	if s.Emit != nil && s.Emit.Constant() {
		label += " " + value.Text(s.Emit.Source())
	}
	if s.ID != "" {
		return s.ID + ": " + label
	}
	return label
}

// mayReply reports whether the step may answer the sender.
func (s *Step) mayReply() bool { return s.Kind == "reply" || s.ScriptAnswers }

// ReplyStatus reads the status of a reply.
func ReplyStatus(v any) (int, error) {
	status, err := strconv.Atoi(value.Text(v))
	if err != nil || status < 200 || status > 599 {
		return 0, fmt.Errorf("%s isn't an HTTP status from 200 to 599", value.JSON(v))
	}
	return status, nil
}

// WakeTime reads what a sleep step gives.
func WakeTime(text string, now time.Time) (time.Time, error) {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at.UTC(), nil
	}
	var length job.Duration
	if err := length.UnmarshalText([]byte(text)); err != nil {
		return now, fmt.Errorf("%w, or a time such as 2027-01-31T09:00:00Z", err)
	}
	return now.Add(length.Std()), nil
}
