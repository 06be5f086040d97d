package consume

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/Azure/go-amqp"
	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/broker"
	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/starter"
)

const (
	// credit is how many messages the broker may send ahead, and atOnce how many are stored at a time.
	credit = 64
	atOnce = 16

	firstPause, longestPause = 100 * time.Millisecond, 5 * time.Second
	settleTimeout            = 10 * time.Second
)

type consumer struct {
	source
	hub    *starter.Starter
	room   func() error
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

// run connects again and again. It logs a failure once, however often that repeats.
func (c *consumer) run(ctx context.Context) {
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
	connector := c.config.Connectors[c.config.Agents[c.agent].Consume.Connector]
	connection, err := broker.Dial(ctx, connector.URL, connector.TLS.Config)
	if err != nil {
		return err
	}
	defer func() { _ = connection.Close() }() // what isn't settled goes back to the queue either way
	receiver, err := connection.Receiver(ctx, c.address, credit)
	if err != nil {
		return err
	}
	attached()
	storing, ctx := errgroup.WithContext(ctx)
	storing.SetLimit(atOnce)
	for err == nil {
		var m *amqp.Message
		m, err = receiver.Receive(ctx, nil)
		// Receive gives what it has in hand even after ctx has ended.
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = c.take(ctx, receiver, m, storing)
		}
	}
	return cmp.Or(storing.Wait(), err)
}

// take stores a message whose order counts before it returns, and any other in the background.
func (c *consumer) take(ctx context.Context, receiver *amqp.Receiver, received *amqp.Message, storing *errgroup.Group) error {
	if cfg := c.hub.Config(); cfg != c.config {
		if now, _ := sourceOf(cfg, cfg.Agents[c.agent]); now != c.source {
			return errors.New("its config has changed")
		}
		c.config = cfg
	}
	m := &starter.Message{Config: c.config, Agent: c.config.Agents[c.agent]}
	m.Data, m.Event = broker.Read(received)
	sub, unread := m.Read()
	handle := func() error {
		stored, err := c.store(ctx, m, sub, unread)
		if !stored {
			return err
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
		defer cancel()
		return receiver.AcceptMessage(ctx, received)
	}
	if unread == nil && ordered(sub) {
		return handle()
	}
	storing.Go(handle)
	return nil
}

func ordered(sub starter.Submission) bool {
	return slices.ContainsFunc(sub.Agents, func(a *config.Agent) bool {
		queue := sub.Config.Queues[cmp.Or(sub.Queue, a.Queue)]
		return a.OrderBy != nil || queue != nil && queue.Sync()
	})
}

// store makes the message's jobs, or a broken job if it is refused. It reports false, with no
// error, for one that is too large to store: the broker keeps that.
func (c *consumer) store(ctx context.Context, m *starter.Message, sub starter.Submission, refused error) (bool, error) {
	if refused == nil {
		refused = c.persistently(ctx, func() error {
			for _, a := range sub.Agents {
				if err := c.hub.Parts().Load.Wait(ctx, a.Name); err != nil {
					return err
				}
			}
			_, err := c.hub.Submit(ctx, sub)
			return err
		})
	}
	if !final(refused) {
		return refused == nil, refused
	}
	err := c.keep(ctx, m, refused.Error())
	if !final(err) {
		return err == nil, err
	}
	stub := &starter.Message{Config: m.Config, Agent: m.Agent, Data: []byte(tooLarge), Event: job.Event{
		Time: m.Event.Time, Fields: job.Fields("message_id", job.Digest(m.Event.Fields["message_id"], string(m.Data))),
	}}
	return false, c.keep(ctx, stub, fmt.Sprintf("A message of %d KiB is too large to store, and stays at the broker, unacknowledged. %v", len(m.Data)>>10, refused))
}

// tooLarge is the input of the job that stands for such a message.
const tooLarge = "(too large to store)"

func (c *consumer) keep(ctx context.Context, m *starter.Message, cause string) error {
	return c.persistently(ctx, func() error {
		id, err := c.hub.Keep(ctx, m, cause)
		if err == nil {
			c.logger.Warn("a message can't be taken", "job", id, "error", cause)
		}
		return err
	})
}

// final reports whether an error is a refusal that trying again won't change.
func final(err error) bool {
	refusal, ok := errors.AsType[*starter.Refusal](err)
	return ok && refusal.Reason != starter.Overloaded && refusal.Reason != starter.Unavailable
}

// persistently tries until it succeeds, is refused for good, or ctx ends.
func (c *consumer) persistently(ctx context.Context, try func() error) error {
	for between := pause(0); ; {
		var err error
		if c.room != nil {
			err = c.room()
		}
		if err == nil {
			err = try()
		}
		if err == nil || final(err) {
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
