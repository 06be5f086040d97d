package connector

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/hub/observe"
)

// Pool keeps a connection to each connector for as long as its settings stay the same.
type Pool struct {
	mu   sync.Mutex
	open map[string]*Connection
}

// Connection is a driver, with the calls that are in flight on it.
type Connection struct {
	Driver
	Config *config.Connector
	// matched is the latest config that was found to have the same settings.
	matched *config.Connector
	// users keeps the driver open, after a reload, until the calls on it have ended.
	users sync.WaitGroup

	// Slots holds a token for each call in flight.
	Slots chan struct{}
}

// Use returns the connection to a connector, which stays open until release is called.
func (p *Pool) Use(cfg *config.Config, name string) (_ *Connection, release func(), _ error) {
	connector := cfg.Connectors[name]
	if connector == nil {
		return nil, nil, fmt.Errorf("the config has no connector %q any more; put it back and requeue, or restart the job", name)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.open[name]
	if c == nil || c.matched != connector && c.Config.Fingerprint() != connector.Fingerprint() {
		d, err := kinds[connector.Kind].Open(connector, cfg.Secrets)
		if err != nil {
			return nil, nil, err
		}
		c = p.replace(c, &Connection{Driver: d, Config: connector, Slots: make(chan struct{}, connector.Concurrency)})
	}
	c.matched = connector
	c.users.Add(1)
	return c, c.users.Done, nil
}

func (p *Pool) replace(old, c *Connection) *Connection {
	if old != nil {
		if cap(old.Slots) == cap(c.Slots) {
			c.Slots = old.Slots // calls on the old one still count
		}
		go func() {
			old.users.Wait()
			old.Close()
		}()
	}
	if p.open == nil {
		p.open = map[string]*Connection{}
	}
	p.open[c.Config.Name] = c
	return c
}

// Close closes every connection.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.open {
		c.Close()
	}
	p.open = nil
}

// Timeout is the limit for one attempt of a call.
func (c *Connection) Timeout(call job.Call) time.Duration {
	return call.Timeout.Or(c.Config.Timeout.Or(config.DefaultTimeout))
}

// Attempt makes a call once. Its time-out begins only now that it has a slot.
func (c *Connection) Attempt(ctx context.Context, call job.Call) (any, error) {
	timeout := c.Timeout(call)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	ctx, end := observe.Calling(ctx, call.Connector)
	result, err := c.Call(ctx, call)
	end(err)
	if err != nil && ctx.Err() != nil {
		err = Transient(job.TimedOut, fmt.Errorf("%s didn't answer within %s", call.Connector, job.Duration(timeout)))
	}
	if transient, ok := errors.AsType[*interp.Transient](err); ok {
		transient.Backoff = c.Config.Retry.Backoff()
	}
	return result, err
}

// Transient makes a failure that is retried.
func Transient(cause job.Cause, err error) *interp.Transient {
	return &interp.Transient{Failure: job.Failure{Message: err.Error(), Cause: cause}}
}

// WithoutSecrets is the one gate between a connector's errors and the job.
func WithoutSecrets(err error, secrets *config.Secrets) error {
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
