package amqp

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/Azure/go-amqp"
	"golang.org/x/sync/semaphore"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/connector/amqp/broker"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// maxSenders bounds the links of one connection, where addresses are computed from data.
const maxSenders = 256

// driver connects when it is first needed, and again after a failure.
type driver struct {
	config *config.Connector
	// lock guards the rest. Unlike a mutex, a call that times out can stop waiting for it.
	lock       *semaphore.Weighted
	connection *broker.Connection
	senders    map[string]*amqp.Sender
}

// Call returns once the broker has taken the message.
func (d *driver) Call(ctx context.Context, call job.Call) (any, error) {
	envelope := job.PartOf[broker.Envelope](call, kind)
	if envelope == nil {
		return nil, fmt.Errorf("%s is now a broker, and the step has no address; restart the job", call.Connector)
	}
	sender, connection, err := d.sender(ctx, envelope.Address)
	if err != nil {
		return nil, d.failed(call, envelope.Address, connection, err)
	}
	state, err := broker.Deliver(ctx, sender, broker.Write(call, envelope))
	if err != nil {
		return nil, d.failed(call, envelope.Address, connection, err)
	}
	switch state := state.(type) {
	case *amqp.StateAccepted:
		return value.NewObject("message_id", call.Key), nil
	case *amqp.StateRejected:
		if state.Error != nil {
			return nil, connector.Transient(job.Refused, fmt.Errorf("%s rejected the message: %s", call.Connector, broker.Explain(state.Error)))
		}
	}
	return nil, connector.Transient(job.Refused, fmt.Errorf("%s has no queue that takes the message for %s", call.Connector, envelope.Address))
}

// lasting are the refusals that another attempt would get again.
var lasting = []amqp.ErrCond{amqp.ErrCondMessageSizeExceeded, amqp.ErrCondInvalidField, amqp.ErrCondNotFound}

// failed drops the connection, which the next attempt makes anew.
func (d *driver) failed(call job.Call, address string, connection *broker.Connection, err error) error {
	if connection != nil {
		_ = connection.Close() // it has failed already
	}
	refusal := broker.Refusal(err)
	if refusal == nil {
		return connector.Transient(job.Unreachable, fmt.Errorf("%s can't be reached: %w", call.Connector, err))
	}
	// The session is shared, so what ended it may have been another call's fault.
	_, ofOthers := errors.AsType[*amqp.SessionError](err)
	err = fmt.Errorf("%s refused the message for %s: %s", call.Connector, address, broker.Explain(err))
	if !ofOthers && slices.Contains(lasting, refusal.Condition) {
		return job.Fail(job.Refused, err)
	}
	return connector.Transient(job.Refused, err)
}

// sender returns the link to an address, with the connection that has it.
func (d *driver) sender(ctx context.Context, address string) (_ *amqp.Sender, _ *broker.Connection, err error) {
	if err := d.lock.Acquire(ctx, 1); err != nil {
		return nil, nil, err
	}
	defer d.lock.Release(1)
	if d.connection != nil && (d.connection.Closed() || d.senders[address] == nil && len(d.senders) == maxSenders) {
		d.disconnect()
	}
	if d.connection == nil {
		if d.connection, err = Dial(ctx, d.config); err != nil {
			return nil, nil, err
		}
		d.senders = map[string]*amqp.Sender{}
	}
	if d.senders[address] == nil {
		sender, err := d.connection.Sender(ctx, address)
		if _, onlyLink := errors.AsType[*amqp.Error](err); onlyLink {
			return nil, nil, err // calls to other addresses go on
		} else if err != nil {
			return nil, d.connection, err
		}
		d.senders[address] = sender
	}
	return d.senders[address], d.connection, nil
}

func (d *driver) disconnect() {
	if d.connection != nil {
		_ = d.connection.Close() // calls in flight fail, and are tried again
		d.connection = nil
	}
}

func (d *driver) Close() {
	_ = d.lock.Acquire(context.Background(), 1) // fails only when its context ends
	defer d.lock.Release(1)
	d.disconnect()
}
