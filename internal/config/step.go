package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/value"
)

// Step is one thing that a service does. The one key tagged as its kind says what.
type Step struct {
	Source      `json:"-"`
	Kind        string    `json:"kind" doc:"-"`
	ID          string    `json:"id,omitzero" doc:"Later expressions see the result as steps.<id>."`
	Description string    `json:"description,omitzero" doc:"A note for people."`
	If          *Template `json:"if,omitzero" doc:"Skips the step unless it is true."`
	OnError     string    `json:"on_error,omitzero" enum:"stop,continue" doc:"With continue, a failure sets steps.<id>.error and the job goes on."`

	Call    string    `json:"call,omitzero" kind:"true" doc:"Uses a connector."`
	Method  *Template `json:"method,omitzero" for:"call" doc:"The HTTP method. Default POST."`
	Path    *Template `json:"path,omitzero" for:"call" doc:"Added to the connector's URL. Values in it are escaped."`
	Query   *Template `json:"query,omitzero" for:"call" doc:"Query parameters, by name."`
	Headers *Template `json:"headers,omitzero" for:"call" doc:"Headers, by name."`
	Body    *Template `json:"body,omitzero" for:"call,emit" doc:"What to send. An emit sends the input by default."`
	Accept  []int     `json:"accept,omitempty" for:"call" doc:"HTTP statuses that count as success beside 2xx."`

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
	Args       *Template    `json:"args,omitzero" for:"activity,workflow,signal" doc:"A list of arguments."`
	Await      bool         `json:"await,omitzero" for:"workflow" doc:"Waits for the workflow's result."`
	Start      string       `json:"start,omitzero" for:"signal" doc:"A workflow type to start, without arguments, if none with that id is running."`
	Retry      Retry        `json:"retry,omitzero" for:"activity" doc:"How a failed activity is tried again."`
	Timeout    job.Duration `json:"timeout,omitzero" for:"call,wait,activity" doc:"The limit for a wait, or for one attempt of a call (default: the connector's) or an activity (default 5m)."`

	ScriptStep
	IntegrateStep
	SQLStep
	AMQPStep

	// Mail is for the steps that an agent's `suppress` and `correlate` add to its plan.
	Mail *Mail `json:"mail,omitzero" doc:"-"`
}

// Reply is an answer to a sender.
type Reply struct {
	Source  `json:"-"`
	Status  *Template `json:"status,omitzero" doc:"The HTTP status. Default 200."`
	Headers *Template `json:"headers,omitzero" doc:"Headers, by name."`
	Body    *Template `json:"body,omitzero" doc:"Text is sent as it is, and anything else as JSON."`
}

func (*Reply) shorthandKey() string { return "body" }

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
	err := length.UnmarshalText([]byte(text))
	return now.Add(length.Std()), err
}
