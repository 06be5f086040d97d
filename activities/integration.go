package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector/sql/database"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
)

// integrationStarter is what an integration needs of the starter.
type integrationStarter interface {
	// Park makes a broken job of each of a run's failed records.
	Park(ctx context.Context, run *interp.Transfer, failed []job.FailedRecord) error
}

// Integrate runs one slice of an integration, with the connectors as they are now.
func (e effects) Integrate(ctx context.Context, t *interp.Transfer) error {
	w := &integrationWorld{effects: e, config: e.Config.Get(), run: t}
	defer w.close()
	// The process that accepted the job may keep its config in another folder.
	dir := cmp.Or(w.config.Integrations[t.Name], t.Integration).Dir
	err := e.transfers.Run(ctx, w, t, dir)
	if failure, ok := errors.AsType[*database.Error](err); ok {
		err = fromDatabase(err, w.config.Connectors[failure.Database].Retry.Backoff())
	}
	return withoutSecrets(err, w.config.Secrets)
}

// integrationWorld is the hub as one slice of a run sees it.
type integrationWorld struct {
	effects
	config   *config.Config
	run      *interp.Transfer
	releases []func()
}

func (w *integrationWorld) Database(connector string) (*database.DB, error) {
	c, release, err := w.connectors.use(w.config, connector)
	if err != nil {
		return nil, err
	}
	w.releases = append(w.releases, release)
	d, ok := c.driver.(*sqlDriver)
	if !ok {
		return nil, fmt.Errorf("the connector %q isn't a database any more", connector)
	}
	return d.db, nil
}

func (w *integrationWorld) Park(ctx context.Context, failed []job.FailedRecord) error {
	if len(failed) == 0 {
		return nil
	}
	for i := range failed {
		failed[i].Failure.Message = w.config.Secrets.Hide(failed[i].Failure.Message)
	}
	return w.Starter.Park(ctx, w.run, failed)
}

func (w *integrationWorld) close() {
	for _, release := range w.releases {
		release()
	}
}
