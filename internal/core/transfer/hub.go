package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/connector/sql"
	"github.com/undercover/undercover/internal/connector/sql/database"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
)

// Hub is what one slice of a run gets of the hub.
type Hub struct {
	Config     *config.Config
	Connectors *connector.Pool
	Call       func(ctx context.Context, call job.Call) (any, error)
	Park       func(ctx context.Context, run *interp.Transfer, failed []job.FailedRecord) error
}

// Integrate runs one slice in a hub. Its error has no secrets.
func (r *Runner) Integrate(ctx context.Context, t *interp.Transfer, hub Hub) error {
	w := &hubWorld{hub: hub, run: t}
	defer w.close()
	// The process that accepted the job may keep its config in another folder.
	err := r.Run(ctx, w, t, cmp.Or(hub.Config.Integrations[t.Name], t.Integration).Dir)
	if failure, ok := errors.AsType[*database.Error](err); ok {
		err = sql.Failure(err, hub.Config.Connectors[failure.Database].Retry.Backoff())
	}
	return connector.WithoutSecrets(err, hub.Config.Secrets)
}

// hubWorld is a Hub as a World.
type hubWorld struct {
	hub      Hub
	run      *interp.Transfer
	releases []func()
}

func (w *hubWorld) Database(name string) (*database.DB, error) {
	c, release, err := w.hub.Connectors.Use(w.hub.Config, name)
	if err != nil {
		return nil, err
	}
	w.releases = append(w.releases, release)
	d, ok := c.Driver.(*sql.Driver)
	if !ok {
		return nil, fmt.Errorf("the connector %q isn't a database any more", name)
	}
	return d.DB, nil
}

func (w *hubWorld) Call(ctx context.Context, call job.Call) (any, error) {
	return w.hub.Call(ctx, call)
}

func (w *hubWorld) Park(ctx context.Context, failed []job.FailedRecord) error {
	if len(failed) == 0 {
		return nil
	}
	for i := range failed {
		failed[i].Failure.Message = w.hub.Config.Secrets.Hide(failed[i].Failure.Message)
	}
	return w.hub.Park(ctx, w.run, failed)
}

func (w *hubWorld) close() {
	for _, release := range w.releases {
		release()
	}
}
