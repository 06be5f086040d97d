package consume

import (
	"context"
	"errors"
	"fmt"

	"github.com/Azure/go-amqp"

	"github.com/undercover/undercover/internal/config"
	brokers "github.com/undercover/undercover/internal/connector/amqp"
	"github.com/undercover/undercover/internal/connector/amqp/broker"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
)

// store makes the message's jobs, or a broken job if it is refused. It reports false, with no
// error, for one that is too large to store: the broker keeps that.
func (c *consumer) store(ctx context.Context, m *message, sub intake.Submission, refused error) (bool, error) {
	if refused == nil {
		refused = c.persistently(ctx, func() error { return c.submit(ctx, sub) })
	}
	if !refusal.Final(refused) {
		return refused == nil, refused
	}
	// Finding out whether a larger one compresses enough would take many times its size in memory.
	if len(m.Data) <= job.MaxEventBytes {
		if err := c.keep(ctx, m, refused.Error()); !refusal.Final(err) {
			return err == nil, err
		}
	}
	cause := fmt.Sprintf("A message of %d KiB is too large to store, and stays at the broker, unacknowledged, unless it expires there. %v", len(m.Data)>>10, refused)
	return false, c.keep(ctx, standIn(m), cause)
}

// submit waits for room, as a broker can't be told to come back later.
func (c *consumer) submit(ctx context.Context, sub intake.Submission) error {
	for _, a := range sub.Agents {
		if err := c.env.Load.Wait(ctx, a.Name); err != nil {
			return err
		}
	}
	_, err := c.env.Intake.Submit(ctx, sub)
	return err
}

// standIn is kept in place of a message that is too large. Its id is the same on every delivery.
func standIn(m *message) *message {
	id := job.Digest(m.Event.Fields["message_id"], string(m.Data))
	return &message{
		Config: m.Config, Agent: m.Agent, Data: []byte("(too large to store)"),
		Event: job.Event{Time: m.Event.Time, Fields: job.Fields("message_id", id)},
	}
}

func (c *consumer) keep(ctx context.Context, m *message, cause string) error {
	return c.persistently(ctx, func() error {
		id, err := m.keepBroken(ctx, c.env.Intake, cause)
		if err == nil {
			c.logger.Warn("a message can't be taken", "job", id, "error", cause)
		}
		return err
	})
}

// persistently tries until it succeeds, is refused for good, or ctx ends.
func (c *consumer) persistently(ctx context.Context, try func() error) error {
	for between := pause(0); ; {
		var err error
		if c.env.Room != nil {
			err = c.env.Room()
		}
		if err == nil {
			err = try()
		}
		if err == nil || refusal.Final(err) {
			return err
		}
		if between == 0 && ctx.Err() == nil {
			c.logger.Warn("a message can't be stored yet; trying again", "error", err)
		}
		if !between.wait(ctx) {
			return ctx.Err()
		}
	}
}

// leave leaves a message that is too large at the broker, and reports whether a copy has taken its place there. A broker may
// drop a message that it has delivered too often, as RabbitMQ does after 20 times, and a copy begins that count anew.
func (c *consumer) leave(ctx context.Context, m *message, received *amqp.Message) (copied bool, err error) {
	if received.Header == nil || received.Header.DeliveryCount == 0 {
		return false, nil
	}
	failure := c.sendCopy(ctx, m.Config.Connectors[m.from().Connector], received)
	if failure == nil {
		return true, nil
	}
	warning := standIn(m)
	warning.Event.Fields["message_id"] += "-at-risk"
	return false, c.keep(ctx, warning, fmt.Sprintf("The broker may drop a message of %d KiB that is too large to store, as it is delivered again "+
		"with each connection, and a fresh copy can't be sent: %s. Move it to another queue.", len(m.Data)>>10, m.Config.Secrets.Hide(broker.Explain(failure))))
}

// sendCopy has a connection of its own, as a refusal ends the one that it comes on. Like accept, it goes on after ctx has ended.
func (c *consumer) sendCopy(ctx context.Context, connector *config.Connector, received *amqp.Message) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	connection, err := brokers.Dial(ctx, connector)
	if err != nil {
		return err
	}
	defer func() { _ = connection.Close() }() // the broker has answered by then
	sender, err := connection.Sender(ctx, c.address)
	if err != nil {
		return err
	}
	state, err := broker.Deliver(ctx, sender, &amqp.Message{
		Header:     &amqp.MessageHeader{Durable: true, Priority: received.Header.Priority, TTL: received.Header.TTL},
		Properties: received.Properties, ApplicationProperties: received.ApplicationProperties,
		Data: received.Data, Value: received.Value, Sequence: received.Sequence,
	})
	if _, accepted := state.(*amqp.StateAccepted); err == nil && !accepted {
		return errors.New("the broker didn't accept it")
	}
	return err
}
