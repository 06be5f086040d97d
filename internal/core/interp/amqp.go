package interp

import (
	"cmp"
	"fmt"
	"net/url"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// amqpCall returns nil for a call that isn't to a broker.
func (m *Machine) amqpCall(step *config.Step) (*job.AMQPCall, error) {
	if step.Address == nil {
		return nil, nil
	}
	pieces, errAddress := step.Address.Pieces(m.scope)
	subject, errSubject := step.Subject.Text(m.scope)
	properties, errProperties := step.Properties.Object(m.scope)
	call := &job.AMQPCall{Subject: subject}
	if properties.Len() > 0 {
		call.Properties = value.Store(properties)
	}
	for _, piece := range pieces {
		text := value.Text(piece.Value)
		if piece.IsValue && text == "" {
			return nil, fmt.Errorf("a value in the address %s is empty, which would name another queue", step.Address.Source())
		}
		call.Address += piece.Literal + url.PathEscape(text)
	}
	return call, cmp.Or(errAddress, errSubject, errProperties)
}
