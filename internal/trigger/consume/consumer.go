package consume

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/Azure/go-amqp"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/undercover/undercover/internal/config"
	brokers "github.com/undercover/undercover/internal/connector/amqp"
	"github.com/undercover/undercover/internal/connector/amqp/broker"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/trigger"
)

const (
	// ahead is how many messages the broker may send before they are asked for. Nothing tells their
	// size in advance, so it is low.
	ahead = 8
	// atOnce and bytesAtOnce bound the messages that are being stored.
	atOnce      = 16
	bytesAtOnce = 16 << 20

	firstPause, longestPause = 100 * time.Millisecond, 5 * time.Second
	settleTimeout            = 10 * time.Second
)

type consumer struct {
	source
	env    trigger.Env
	logger *slog.Logger
	// config is the latest that has the same source.
	config *config.Config
}

// pause waits longer each time, and reports whether to go on.
type pause time.Duration

func (p *pause) wait(ctx context.Context) bool {
	*p = pause(min(max(2*time.Duration(*p), firstPause), longestPause))
	select {
	case <-time.After(time.Duration(*p)):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (c *consumer) run(ctx context.Context) {
	if c.ordered {
		c.withLease(ctx, c.connect)
	} else {
		c.connect(ctx)
	}
}

// connect connects again and again. It logs a failure once, however often that repeats.
func (c *consumer) connect(ctx context.Context) {
	var between pause
	for logged := ""; ; {
		err := c.listen(ctx, func() {
			c.logger.Info("consuming", "address", c.address)
			between, logged = 0, ""
		})
		if text := c.config.Secrets.Hide(broker.Explain(err)); text != logged && ctx.Err() == nil {
			c.logger.Warn("the broker can't be reached; trying again", "error", text)
			logged = text
		}
		if !between.wait(ctx) {
			return
		}
	}
}

// listen takes messages until the link fails or ctx ends, and always returns an error.
func (c *consumer) listen(ctx context.Context, attached func()) error {
	connector := c.config.Connectors[settingsOf(c.config.Agents[c.agent]).Connector]
	connection, err := brokers.Dial(ctx, connector)
	if err != nil {
		return err
	}
	defer func() { _ = connection.Close() }() // what isn't settled goes back to the queue either way
	receiver, err := connection.Receiver(ctx, c.address)
	if err != nil {
		return err
	}
	attached()
	storing, ctx := errgroup.WithContext(ctx)
	storing.SetLimit(atOnce)
	l := &link{Receiver: receiver, storing: storing, bytes: semaphore.NewWeighted(bytesAtOnce)}
	err = l.IssueCredit(ahead)
	for err == nil {
		err = c.takeNext(ctx, l)
	}
	return cmp.Or(storing.Wait(), err)
}

// link is a receiver, with the messages from it that are being stored.
type link struct {
	*amqp.Receiver
	storing *errgroup.Group
	bytes   *semaphore.Weighted
}

// next asks for another message in place of the one that it returns. Were that left until one is
// acknowledged, those that stay at the broker would in time stop the rest.
func (l *link) next(ctx context.Context) (*amqp.Message, error) {
	m, err := l.Receive(ctx, nil)
	// Receive gives what it has in hand even after ctx has ended.
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	return m, l.IssueCredit(1)
}

// accept goes on after ctx has ended, so that a clean stop leaves no stored message to come again.
func (l *link) accept(ctx context.Context, m *amqp.Message) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	return l.AcceptMessage(ctx, m)
}

// takeNext stores a message whose order counts before it returns, and any other in the background.
func (c *consumer) takeNext(ctx context.Context, l *link) error {
	received, err := l.next(ctx)
	if err != nil {
		return err
	}
	if err := c.followConfig(); err != nil {
		return err
	}
	m := &message{Config: c.config, Agent: c.config.Agents[c.agent]}
	m.Data, m.Event = broker.Read(received)
	size := int64(min(len(m.Data), bytesAtOnce))
	if err := l.bytes.Acquire(ctx, size); err != nil {
		return err
	}
	sub, unread := m.read()
	handle := func() error {
		defer l.bytes.Release(size)
		safe, err := c.store(ctx, m, sub, unread)
		if !safe && err == nil {
			safe, err = c.leave(ctx, m, received)
		}
		if !safe {
			return err
		}
		return l.accept(ctx, received)
	}
	if unread == nil && orderCounts(sub) {
		return handle()
	}
	l.storing.Go(handle)
	return nil
}

// followConfig takes up the config in force, unless that needs another link.
func (c *consumer) followConfig() error {
	if cfg := c.env.Config.Get(); cfg != c.config {
		if now, _ := sourceOf(cfg, cfg.Agents[c.agent]); now != c.source {
			return errors.New("its config has changed")
		}
		c.config = cfg
	}
	return nil
}

func orderCounts(sub intake.Submission) bool {
	return slices.ContainsFunc(sub.Agents, func(a *config.Agent) bool {
		return keepsOrder(a, sub.Config.Queues[cmp.Or(sub.Queue, a.Queue)])
	})
}
