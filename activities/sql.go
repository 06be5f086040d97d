package activities

import (
	"context"
	"errors"
	"fmt"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector/sql/database"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
)

type sqlDriver struct {
	db      *database.DB
	backoff job.Backoff
}

func newSQLDriver(connector *config.Connector, _ *config.Secrets) (driver, error) {
	db, err := database.Open(connector.Name, connector.SQL, connector.Timeout.Or(config.DefaultTimeout))
	if err != nil {
		return nil, fromDatabase(err, connector.Retry.Backoff())
	}
	return &sqlDriver{db, connector.Retry.Backoff()}, nil
}

func (d *sqlDriver) close() { d.db.Close() }

func (d *sqlDriver) call(ctx context.Context, call job.Call) (any, error) {
	if call.SQL == nil {
		return nil, fmt.Errorf("%s is a database now, and this call has no statement", call.Connector)
	}
	result, err := d.db.Run(ctx, call.SQL.Statements)
	if err != nil {
		return nil, fromDatabase(err, d.backoff)
	}
	return value.NewObject("rows", result.Rows, "affected", result.Affected), nil
}

// fromDatabase makes a step's failure of a database's error, to be retried if it may pass.
func fromDatabase(err error, backoff job.Backoff) error {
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
