package activities

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/hub/observe"
)

// driver makes calls to one connector. An error that is an *interp.Transient is retried.
type driver interface {
	call(ctx context.Context, call job.Call) (any, error)
	close()
}

// drivers makes a driver for each kind of connector.
var drivers = map[string]func(*config.Connector, *config.Secrets) (driver, error){
	"http":    newHTTPDriver,
	"soap":    newSOAPDriver,
	"command": newCommandDriver,
	"sql":     newSQLDriver,
	"amqp":    newAMQPDriver,
}

// connectors keeps a connection to each connector for as long as its settings stay the same.
type connectors struct {
	mu   sync.Mutex
	open map[string]*connection
}

type connection struct {
	driver
	config *config.Connector
	// matched is the latest config that was found to have the same settings.
	matched *config.Connector
	// users keeps the driver open, after a reload, until the calls on it have ended.
	users sync.WaitGroup

	// slots holds a token for each call in flight, and waiting counts the jobs that hold a worker's
	// slot while they wait for one.
	slots   chan struct{}
	waiting atomic.Int32
}

// use returns the connection to a connector, which stays open until release is called.
func (cs *connectors) use(cfg *config.Config, name string) (_ *connection, release func(), _ error) {
	connector := cfg.Connectors[name]
	if connector == nil {
		return nil, nil, fmt.Errorf("the config has no connector %q any more; put it back and requeue, or restart the job", name)
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := cs.open[name]
	if c == nil || c.matched != connector && c.config.Fingerprint() != connector.Fingerprint() {
		d, err := drivers[connector.Kind](connector, cfg.Secrets)
		if err != nil {
			return nil, nil, err
		}
		c = cs.replace(c, &connection{driver: d, config: connector, slots: make(chan struct{}, connector.Concurrency)})
	}
	c.matched = connector
	c.users.Add(1)
	return c, c.users.Done, nil
}

func (cs *connectors) replace(old, c *connection) *connection {
	if old != nil {
		if cap(old.slots) == cap(c.slots) {
			c.slots = old.slots // calls on the old one still count
		}
		go func() {
			old.users.Wait()
			old.close()
		}()
	}
	if cs.open == nil {
		cs.open = map[string]*connection{}
	}
	cs.open[c.config.Name] = c
	return c
}

func (cs *connectors) close() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.open {
		c.close()
	}
	cs.open = nil
}

// Call reads the connector anew for each attempt, so that a corrected one heals retrying jobs.
func (e effects) Call(ctx context.Context, call job.Call) (any, error) {
	cfg := e.Config.Get()
	c, release, err := e.connectors.use(cfg, call.Connector)
	if err != nil {
		return nil, withoutSecrets(err, cfg.Secrets)
	}
	defer release()
	if err := e.takeSlot(ctx, c, call); err != nil {
		return nil, err
	}
	defer func() { <-c.slots }()
	// A local activity that ran out of time would be run again, with its call still in flight.
	if deadline, _ := ctx.Deadline(); e.info.IsLocalActivity && time.Until(deadline) < c.timeout(call)+time.Second {
		return nil, interp.ErrPause
	}
	began := time.Now()
	call.Unanswered = e.strand.Tries.Unanswered
	result, err := c.attempt(ctx, call)
	err = withoutSecrets(err, cfg.Secrets)
	if ctx.Err() == nil {
		e.noteOutcome(call, began, err)
	}
	return result, err
}

func (c *connection) timeout(call job.Call) time.Duration {
	return call.Timeout.Or(c.config.Timeout.Or(config.DefaultTimeout))
}

// attempt makes a call once. Its time-out begins only now that it has a slot.
func (c *connection) attempt(ctx context.Context, call job.Call) (any, error) {
	timeout := c.timeout(call)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	ctx, end := observe.Calling(ctx, call.Connector)
	result, err := c.call(ctx, call)
	end(err)
	if err != nil && ctx.Err() != nil {
		err = transient(job.TimedOut, fmt.Errorf("%s didn't answer within %s", call.Connector, job.Duration(timeout)))
	}
	if transient, ok := errors.AsType[*interp.Transient](err); ok {
		transient.Backoff = c.config.Retry.Backoff()
	}
	return result, err
}

func transient(cause job.Cause, err error) *interp.Transient {
	return &interp.Transient{Failure: job.Failure{Message: err.Error(), Cause: cause}}
}

// withoutSecrets is the one gate between a connector's errors and the job.
func withoutSecrets(err error, secrets *config.Secrets) error {
	if err == nil {
		return nil
	}
	failure, ok := errors.AsType[*job.Failure](err)
	if !ok {
		return errors.New(secrets.Hide(err.Error()))
	}
	failure.Message = secrets.Hide(failure.Message)
	if text := secrets.Hide(string(failure.Body)); text != string(failure.Body) {
		if _, invalid := value.ParseJSON([]byte(text)); invalid == nil {
			failure.Body = value.Doc(text)
		} else {
			failure.Body = value.Store(text)
		}
	}
	return err
}
