package message

import (
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
)

// ReadEventMsg reads one of IBM BPM's messages, and picks its agents and queue. With hint, a
// refusal says what the config has instead.
func ReadEventMsg(cfg *config.Config, contentType string, data []byte, hint bool) (intake.Submission, error) {
	m, err := wire.ReadEventMsg(contentType, data)
	if err != nil {
		return intake.Submission{}, refusal.New(refusal.Unreadable, "The eventmsg can't be read: %v.", err)
	}
	if err := CheckApp(cfg, m.App); err != nil {
		return intake.Submission{}, err
	}
	agents, err := eventMsgAgents(cfg, m, hint)
	if err != nil {
		return intake.Submission{}, err
	}
	arrival := intake.RawArrival(wire.AsXML(contentType), data)
	arrival.Event.Fields = job.Fields("app", m.App, "snapshot", m.Snapshot)
	if err := arrival.SetParameters(m.Parameters); err != nil {
		return intake.Submission{}, refusal.New(refusal.Unfit, "A value isn't of the type that it names: %v.", err)
	}
	return intake.Submission{Config: cfg, Agents: agents, Arrivals: []*interp.Arrival{arrival}, Queue: queueNamed(cfg, m.Queue)}, nil
}

// CheckApp refuses the name of another process application than the config's, if that names one.
func CheckApp(cfg *config.Config, app string) error {
	if cfg.App != "" && !strings.EqualFold(app, cfg.App) {
		return refusal.New(refusal.NotFound, "This hub doesn't run the process application %q.", app)
	}
	return nil
}

func eventMsgAgents(cfg *config.Config, m *wire.EventMsg, hint bool) ([]*config.Agent, error) {
	if m.UCA == "" {
		return intake.OnMessage(cfg, m.Name, hint)
	}
	a := onUCA(cfg, m.UCA)
	switch {
	case a == nil && hint:
		return nil, refusal.New(refusal.NotFound, "No agent that takes a message has the ucaname %q.%s", m.UCA, suggest.Hint(m.UCA, config.Names(cfg.Agents)))
	case a == nil || m.Name != "" && m.Name != a.Trigger.(*Trigger).Message:
		return nil, refusal.New(refusal.NotFound, "No agent with the ucaname %q takes the message %q.", m.UCA, m.Name)
	}
	return []*config.Agent{a}, nil
}

// queueNamed knows IBM's names for the default queue.
func queueNamed(cfg *config.Config, name string) string {
	if cfg.Queues[name] == nil && strings.EqualFold(strings.ReplaceAll(name, "_", " "), "Async Queue") {
		return config.DefaultQueue
	}
	return name
}

// onUCA returns the agent that takes a message and that IBM BPM would know by this name, or nil.
// Case doesn't count, and a space is a hyphen.
func onUCA(cfg *config.Config, name string) *config.Agent {
	name = strings.Join(strings.Fields(name), "-")
	if a := cfg.Agents[name]; a != nil && a.Kind == config.MessageKind {
		return a
	}
	for _, a := range config.Sorted(cfg.Agents) {
		if a.Kind == config.MessageKind && strings.EqualFold(a.Name, name) {
			return a
		}
	}
	return nil
}
