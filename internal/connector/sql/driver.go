package sql

import (
	"context"
	"errors"
	"fmt"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/connector/sql/database"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

// Driver runs statements on one database.
type Driver struct {
	DB      *database.DB
	backoff job.Backoff
}

func open(c *config.Connector, _ *config.Secrets) (connector.Driver, error) {
	db, err := database.Open(c.Name, c.Settings.(*Settings).Address, c.Timeout.Or(config.DefaultTimeout))
	if err != nil {
		return nil, Failure(err, c.Retry.Backoff())
	}
	return &Driver{db, c.Retry.Backoff()}, nil
}

// Close implements connector.Driver.
func (d *Driver) Close() { d.DB.Close() }

// Call implements connector.Driver.
func (d *Driver) Call(ctx context.Context, call job.Call) (any, error) {
	p := job.PartOf[part](call, kind)
	if p == nil {
		return nil, fmt.Errorf("%s is a database now, and this call has no statement", call.Connector)
	}
	result, err := d.DB.Run(ctx, p.Statements)
	if err != nil {
		return nil, Failure(err, d.backoff)
	}
	return value.NewObject("rows", result.Rows, "affected", result.Affected), nil
}

// Failure makes a step's failure of a database's error, to be retried if it may pass.
func Failure(err error, backoff job.Backoff) error {
	e, ok := errors.AsType[*database.Error](err)
	switch {
	case !ok:
		return err
	case e.Class == database.Transient:
		return &interp.Transient{Failure: job.Failure{Message: err.Error(), Cause: job.Unreachable}, Backoff: backoff}
	case e.Class == database.Unkept:
		return &job.Failure{Message: err.Error()}
	}
	return job.Fail(job.Refused, err)
}
