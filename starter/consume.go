package starter

import (
	"context"
	"maps"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/observe"
)

// Message is a message from a broker.
type Message struct {
	// Config is the one that Agent, which consumes the message, is from.
	Config *Config
	Agent  *config.Agent
	Data   []byte
	// Event holds all but its bytes.
	Event job.Event
}

var consumedTypes = map[string]string{"json": wire.JSONType, "xml": wire.XMLType, config.EventMsgFormat: wire.XMLType, "text": "text/plain"}

// event is the message's Event as its jobs have it. The agent's format counts, not the message's label.
func (m *Message) event() job.Event {
	e := m.Event
	e.Caller, e.Raw, e.Headers, e.Fields = m.Agent.ConsumerName(), job.NewRaw(m.Data), job.Fields(), job.Fields()
	maps.Copy(e.Headers, m.Event.Headers)
	maps.Copy(e.Fields, m.Event.Fields)
	e.Headers["content-type"] = wire.WithMediaType(m.Event.ContentType(), consumedTypes[m.Agent.Consume.Format])
	return e
}

// Read picks the message's agents. Its id is the key against duplicates.
func (m *Message) Read() (sub Submission, err error) {
	if len(m.Data) > job.MaxEventBytes {
		return sub, Refuse(TooLarge, "An event may have %d MiB.", job.MaxEventBytes>>20)
	}
	from, event := m.Agent.Consume, m.event()
	if from.HandsOn() {
		sub, err = ReadEventMsg(m.Config, event.ContentType(), m.Data, true)
	} else {
		sub = Submission{Config: m.Config, Agents: []*config.Agent{m.Agent}, Arrivals: make([]*interp.Arrival, 1)}
		sub.Arrivals[0], err = NewArrival(event.ContentType(), m.Data)
	}
	if err != nil {
		return sub, err
	}
	arrival := sub.Arrivals[0]
	maps.Copy(event.Fields, arrival.Event.Fields)
	event.Body = arrival.Event.Body
	arrival.Event, arrival.Key = event, event.Fields["message_id"]
	sub.Caller = m.Config.Callers[from.Caller]
	sub.Trusted = sub.Caller == nil || !from.HandsOn()
	if sub.Queue == "" && m.Agent.Has("queue") {
		sub.Queue = m.Agent.Queue
	}
	return sub, nil
}

// Keep stores a message that was refused as a broken job, which blocks no queue. Its input is the
// message's text, and requeuing it hands that in again.
func (s *Starter) Keep(ctx context.Context, m *Message, cause string) (id string, err error) {
	a, event := m.Agent, m.event()
	step := interp.FirstLabel(a.Consume.Again)
	j := &job.Job{
		Key: event.Fields["message_id"], Event: event, Input: value.Store(wire.ReadText(event.ContentType(), m.Data)),
		State: job.BrokenState(&job.Failure{Message: cause, Step: step}, 0),
	}
	if len(j.Key) > interp.MaxKeyBytes {
		j.Key = job.Digest(j.Key)
	}
	if a.Consume.HandsOn() {
		j.Given = j.Input // a restart reads it from here
	}
	it := &item{spec: s.spec(m.Config.Queues[a.Queue], false, a.Consume.Again), job: j, receipt: &Receipt{}, scope: "refused", alone: true}
	it.spec.Agent = a.Name
	if err := it.fits(); err != nil {
		return "", err
	}
	if err = s.store(ctx, []*item{it}, false); err == nil && !it.receipt.Duplicate {
		observe.Accepted(it.spec, j)
	}
	return it.receipt.ID, err
}

// emitted is the submission for an `emit` step, which may be that of a job made by Keep.
func (s *Starter) emitted(emission interp.Emission) (Submission, error) {
	cfg := s.Config()
	data, contentType := wire.Write(emission.Body)
	// The step's key grows with each generation, and its digest doesn't.
	key := job.Digest(emission.Key)
	a := cfg.Consumer(emission.Message)
	if a == nil {
		return s.message(emission.Message, data, contentType, key)
	}
	m := &Message{Config: cfg, Agent: a, Data: data, Event: emission.From.Event}
	m.Event.Headers = job.Fields()
	maps.Copy(m.Event.Headers, emission.From.Event.Headers)
	m.Event.Headers["content-type"] = contentType
	sub, err := m.Read()
	if err == nil {
		sub.Arrivals[0].Key = key
	}
	return sub, err
}
