package job

import "github.com/undercover/undercover/internal/data/value"

// AMQPCall is the part of a Call that is particular to AMQP.
type AMQPCall struct {
	// Address is escaped.
	Address    string    `json:"address"`
	Subject    string    `json:"subject,omitzero"`
	Properties value.Doc `json:"properties,omitzero"`
}
