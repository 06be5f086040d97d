// Package broker connects to AMQP 1.0 brokers, and converts their messages.
package broker

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/go-amqp"
)

// dialTimeout also covers a broker that takes the connection and then says nothing.
const dialTimeout = 20 * time.Second

// Connection is a connection with one session.
type Connection struct {
	*amqp.Conn
	Session *amqp.Session
}

// Dial connects to a broker. The URL's path is a virtual host, as RabbitMQ has them. trust may be nil.
func Dial(ctx context.Context, address *url.URL, trust *tls.Config) (*Connection, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	options := &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()}
	if address.User != nil {
		password, _ := address.User.Password()
		options.SASLType = amqp.SASLTypePlain(address.User.Username(), password)
	}
	if host := strings.TrimPrefix(address.Path, "/"); host != "" {
		options.HostName = "vhost:" + host
	}
	if address.Scheme == "amqps" {
		options.TLSConfig = cmp.Or(trust.Clone(), &tls.Config{})
		options.TLSConfig.ServerName = address.Hostname()
	}
	// The library gets the URL without its password, and so can't repeat that in an error.
	conn, err := amqp.Dial(ctx, address.Scheme+"://"+address.Host, options)
	if err != nil {
		return nil, err
	}
	session, err := conn.NewSession(ctx, nil)
	if err != nil {
		_ = conn.Close() // the first error tells more
		return nil, err
	}
	return &Connection{conn, session}, nil
}

// Closed reports whether either side has ended the connection.
func (c *Connection) Closed() bool {
	select {
	case <-c.Done():
		return true
	default:
		return false
	}
}

// Receiver gets as many messages as its IssueCredit asks for. Where the broker makes a queue on
// first use, it asks for one that outlives a restart.
func (c *Connection) Receiver(ctx context.Context, address string) (*amqp.Receiver, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return c.Session.NewReceiver(ctx, address, &amqp.ReceiverOptions{
		Credit: -1, SourceDurability: amqp.DurabilityConfiguration, SourceCapabilities: []string{"queue"},
		RequestedSenderSettleMode: amqp.SenderSettleModeUnsettled.Ptr(),
	})
}

// Sender sends messages that the broker confirms.
func (c *Connection) Sender(ctx context.Context, address string) (*amqp.Sender, error) {
	return c.Session.NewSender(ctx, address, &amqp.SenderOptions{
		TargetDurability: amqp.DurabilityConfiguration, TargetCapabilities: []string{"queue"},
	})
}

// Explain words a broker's error for people.
func Explain(err error) string {
	if refusal := Refusal(err); refusal != nil {
		return strings.TrimSuffix(string(refusal.Condition)+": "+refusal.Description, ": ")
	}
	return err.Error()
}

// Refusal returns the error that the broker itself sent, or nil.
func Refusal(err error) *amqp.Error {
	if link, ok := errors.AsType[*amqp.LinkError](err); ok {
		return link.RemoteErr
	}
	if session, ok := errors.AsType[*amqp.SessionError](err); ok {
		return session.RemoteErr
	}
	if conn, ok := errors.AsType[*amqp.ConnError](err); ok {
		return conn.RemoteErr
	}
	refusal, _ := errors.AsType[*amqp.Error](err)
	return refusal
}

// Deliver returns what the broker did with a message. The library's Send would call one that went to no queue sent.
func Deliver(ctx context.Context, sender *amqp.Sender, m *amqp.Message) (amqp.DeliveryState, error) {
	receipt, err := sender.SendWithReceipt(ctx, m, nil)
	if err != nil {
		return nil, err
	}
	return receipt.Wait(ctx)
}
