package activities

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/interp"
	"github.com/undercover/undercover/internal/job"
	"github.com/undercover/undercover/internal/observe"
	"github.com/undercover/undercover/internal/value"
)

// callsAtOnce is how many calls one process has in flight to one connector. The rest wait, and
// their time-outs begin only when they are sent.
const callsAtOnce = 512

// driver makes calls to one connector. An error that is an *interp.Transient is retried.
type driver interface {
	call(ctx context.Context, call job.Call) (any, error)
	close()
}

// drivers makes a driver for each kind of connector.
var drivers = map[string]func(*config.Connector, *config.Secrets) (driver, error){
	"http": newHTTPDriver,
	"sql":  newSQLDriver,
	"amqp": newAMQPDriver,
}

// connectors keeps a connection to each connector for as long as its config stays in force.
type connectors struct {
	mu   sync.Mutex
	open map[string]*connection
}

type connection struct {
	driver
	config *config.Connector
	slots  chan struct{}
}

func (cs *connectors) get(cfg *config.Config, name string) (*connection, error) {
	connector := cfg.Connectors[name]
	if connector == nil {
		return nil, fmt.Errorf("the config has no connector %q any more; put it back and requeue, or restart the job", name)
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c := cs.open[name]; c != nil && c.config == connector {
		return c, nil
	} else if c != nil {
		c.close()
	}
	d, err := drivers[connector.Kind](connector, cfg.Secrets)
	if err != nil {
		return nil, err
	}
	if cs.open == nil {
		cs.open = map[string]*connection{}
	}
	cs.open[name] = &connection{driver: d, config: connector, slots: make(chan struct{}, callsAtOnce)}
	return cs.open[name], nil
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
	c, err := e.connectors.get(cfg, call.Connector)
	if err != nil {
		return nil, withoutSecrets(err, cfg.Secrets)
	}
	result, err := c.attempt(ctx, call)
	if transient, ok := errors.AsType[*interp.Transient](err); ok {
		transient.Backoff = c.config.Retry.Backoff()
	}
	return result, withoutSecrets(err, cfg.Secrets)
}

func (c *connection) attempt(ctx context.Context, call job.Call) (any, error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	timeout := call.Timeout.Or(c.config.Timeout.Or(config.DefaultTimeout))
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	ctx, end := observe.Calling(ctx, call.Connector)
	result, err := c.call(ctx, call)
	end(err)
	if err != nil && ctx.Err() != nil {
		return nil, transient(fmt.Errorf("%s didn't answer within %s", call.Connector, job.Duration(timeout)))
	}
	return result, err
}

func transient(err error) *interp.Transient {
	return &interp.Transient{Failure: job.Failure{Message: err.Error()}}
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
