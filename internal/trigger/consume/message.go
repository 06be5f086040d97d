package consume

import (
	"context"
	"maps"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
	messages "github.com/undercover/undercover/internal/trigger/message"
)

// message is a message from a broker.
type message struct {
	// Config is the one that Agent, which consumes the message, is from.
	Config *config.Config
	Agent  *config.Agent
	Data   []byte
	// Event holds all but its bytes.
	Event job.Event
}

var consumedTypes = map[string]string{"json": wire.JSONType, "xml": wire.XMLType, eventMsgFormat: wire.XMLType, "text": "text/plain"}

// event is the message's Event as its jobs have it. The agent's format counts, not the message's label.
func (m *message) event() job.Event {
	e := m.Event
	e.Caller, e.Raw, e.Headers, e.Fields = m.Agent.TriggerName(), job.NewRaw(m.Data), job.Fields(), job.Fields()
	maps.Copy(e.Headers, m.Event.Headers)
	maps.Copy(e.Fields, m.Event.Fields)
	e.Headers["content-type"] = wire.WithMediaType(m.Event.ContentType(), consumedTypes[m.from().Format])
	return e
}

// read picks the message's agents. Its id is the key against duplicates.
func (m *message) read() (sub intake.Submission, err error) {
	if len(m.Data) > job.MaxEventBytes {
		return sub, refusal.New(refusal.TooLarge, "An event may have %d MiB.", job.MaxEventBytes>>20)
	}
	from, event := m.from(), m.event()
	if from.handsOn() {
		sub, err = messages.ReadEventMsg(m.Config, event.ContentType(), m.Data, true)
	} else {
		sub = intake.Submission{Config: m.Config, Agents: []*config.Agent{m.Agent}, Arrivals: make([]*interp.Arrival, 1)}
		sub.Arrivals[0], err = intake.NewArrival(event.ContentType(), m.Data)
	}
	if err != nil {
		return sub, err
	}
	arrival := sub.Arrivals[0]
	maps.Copy(event.Fields, arrival.Event.Fields)
	event.Body = arrival.Event.Body
	arrival.Event, arrival.Key = event, event.Fields["message_id"]
	sub.Caller = m.Config.Callers[from.Caller]
	sub.Trusted = sub.Caller == nil || !from.handsOn()
	if sub.Queue == "" && m.Agent.Has("queue") {
		sub.Queue = m.Agent.Queue
	}
	return sub, nil
}

// keepBroken stores a message that was refused as a broken job, which blocks no queue. Its input is the
// message's text, and requeuing it hands that in again.
func (m *message) keepBroken(ctx context.Context, in *intake.Intake, cause string) (id string, err error) {
	event, again := m.event(), m.from().again
	j := &job.Job{
		Key: event.Fields["message_id"], Event: event, Input: value.Store(wire.ReadText(event.ContentType(), m.Data)),
		State: job.BrokenState(&job.Failure{Message: cause, Step: interp.FirstLabel(again)}, 0),
	}
	if len(j.Key) > interp.MaxKeyBytes {
		j.Key = job.Digest(j.Key)
	}
	if m.from().handsOn() {
		j.Given = j.Input // a restart reads it from here
	}
	return in.KeepBroken(ctx, m.Config.Queues[m.Agent.Queue], m.Agent.Name, again, j)
}

// Reread implements intake.Rereader, for the one step of a job that keepBroken has made.
func (*Trigger) Reread(cfg *config.Config, a *config.Agent, first job.Event, data []byte, contentType string) (intake.Submission, error) {
	m := &message{Config: cfg, Agent: a, Data: data, Event: first}
	m.Event.Headers = job.Fields()
	maps.Copy(m.Event.Headers, first.Headers)
	m.Event.Headers["content-type"] = contentType
	return m.read()
}

func (m *message) from() *Consume { return settingsOf(m.Agent) }
