package starter

import (
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/data/wire"
)

// ReadEventMsg reads one of IBM BPM's messages, and picks its agents and queue. With hint, a
// refusal says what the config has instead.
func ReadEventMsg(cfg *Config, contentType string, data []byte, hint bool) (Submission, error) {
	m, err := wire.ReadEventMsg(contentType, data)
	if err != nil {
		return Submission{}, Refuse(Unreadable, "The eventmsg can't be read: %v.", err)
	}
	if err := CheckApp(cfg, m.App); err != nil {
		return Submission{}, err
	}
	agents, err := eventMsgAgents(cfg, m, hint)
	if err != nil {
		return Submission{}, err
	}
	arrival := RawArrival(wire.AsXML(contentType), data)
	arrival.Event.Fields = job.Fields("app", m.App, "snapshot", m.Snapshot)
	if err := arrival.SetParameters(m.Parameters); err != nil {
		return Submission{}, Refuse(Unfit, "A value isn't of the type that it names: %v.", err)
	}
	return Submission{Config: cfg, Agents: agents, Arrivals: []*interp.Arrival{arrival}, Queue: queueNamed(cfg, m.Queue)}, nil
}

// CheckApp refuses the name of another process application than the config's, if that names one.
func CheckApp(cfg *Config, app string) error {
	if cfg.App != "" && !strings.EqualFold(app, cfg.App) {
		return Refuse(NotFound, "This hub doesn't run the process application %q.", app)
	}
	return nil
}

func eventMsgAgents(cfg *Config, m *wire.EventMsg, hint bool) ([]*config.Agent, error) {
	if m.UCA == "" {
		return OnMessage(cfg, m.Name, hint)
	}
	a := cfg.OnUCA(m.UCA)
	switch {
	case a == nil && hint:
		return nil, Refuse(NotFound, "No agent that takes a message has the ucaname %q.%s", m.UCA, suggest.Hint(m.UCA, config.Names(cfg.Agents)))
	case a == nil || m.Name != "" && m.Name != a.Message:
		return nil, Refuse(NotFound, "No agent with the ucaname %q takes the message %q.", m.UCA, m.Name)
	}
	return []*config.Agent{a}, nil
}

// queueNamed knows IBM's names for the default queue.
func queueNamed(cfg *Config, name string) string {
	if cfg.Queues[name] == nil && strings.EqualFold(strings.ReplaceAll(name, "_", " "), "Async Queue") {
		return config.DefaultQueue
	}
	return name
}

// RawArrival is an event that arrives now, and whose body its format has yet to set.
func RawArrival(contentType string, data []byte) *interp.Arrival {
	return &interp.Arrival{Event: job.Event{Time: job.Now(), Raw: job.NewRaw(data), Headers: job.Fields("content-type", contentType)}}
}
