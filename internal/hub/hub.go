// Package hub puts one hub together from its parts. A Hub that has only been made is a client, and
// changes nothing in Temporal. Serve makes it look after the hub too.
package hub

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/load"
	"github.com/undercover/undercover/internal/hub/admin"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/store"
	_ "github.com/undercover/undercover/internal/kinds" // a config can't be read without them
	"github.com/undercover/undercover/internal/trigger"
	"github.com/undercover/undercover/internal/trigger/schedule"
)

// Options are optional settings for New.
type Options struct {
	// Namespace must be the client's. The default is "default".
	Namespace string
	// TaskQueue is the one that the hub's workers poll. The default is "undercover".
	TaskQueue string
	// DataConverter must be the client's, if that has a codec.
	DataConverter converter.DataConverter
	// NoSchedules leaves Temporal's schedules as they are.
	NoSchedules bool
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// Hub is one process's way to a hub. It holds nothing that matters, so any number may serve one.
type Hub struct {
	*intake.Intake
	*admin.Admin
	Ticks  *schedule.Ticks
	Live   *config.Live
	Store  *store.Store
	Load   *load.Gauge
	Logger *slog.Logger

	noSchedules bool
	status      atomic.Pointer[ConfigStatus]
	// changing lets one start, stop, reload or try to catch up run at a time, and guards serving.
	changing sync.Mutex
	serving  *serving
}

// New makes a Hub. It only reads from Temporal.
func New(ctx context.Context, c client.Client, cfg *config.Config, o Options) (*Hub, error) {
	h := &Hub{Live: config.NewLive(cfg), Load: &load.Gauge{}, Logger: cmp.Or(o.Logger, slog.Default()), noSchedules: o.NoSchedules}
	h.status.Store(&ConfigStatus{Loaded: time.Now().UTC()})
	h.Store = &store.Store{
		Client: c, Namespace: cmp.Or(o.Namespace, client.DefaultNamespace), Hub: cmp.Or(job.Hub(o.TaskQueue), job.DefaultHub),
		Converter: cmp.Or(o.DataConverter, converter.GetDefaultDataConverter()), Rules: h.rules,
	}
	if err := h.Store.MeasureLimit(ctx); err != nil {
		return nil, err
	}
	keyTable, err := h.Store.HasKeyTable(ctx)
	if err != nil {
		return nil, err
	}
	h.Intake = intake.New(intake.Options{
		Config: h.Live, Store: h.Store, Hub: h.Store.Hub, Limit: h.Store.Limit, Load: h.Load, Logger: h.Logger, KeyTable: keyTable,
	})
	h.Admin, h.Ticks = admin.New(h.Live, h.Store), schedule.NewTicks(h.env(Duties{}))
	return h, nil
}

func (h *Hub) env(d Duties) trigger.Env {
	return trigger.Env{
		Config: h.Live, Intake: h.Intake, Store: h.Store, Load: h.Load, Logger: h.Logger, NoSchedules: h.noSchedules, Receives: d.Receives, Room: d.Room,
	}
}

// Config returns the config in force.
func (h *Hub) Config() *config.Config { return h.Live.Get() }

// TaskQueue is the one that the hub's workers poll.
func (h *Hub) TaskQueue() string { return string(h.Store.Hub) }

func (h *Hub) rules(queue string) job.Rules {
	if q := h.Config().Queues[queue]; q != nil {
		return q.Rules(time.Now())
	}
	return job.Rules{Concurrency: 1} // the safe side, for a queue that has left the config
}

// Handle is what a starter.Starter is made of. With it, this module's packages can reach the Hub
// behind a Starter, and users' programs can't.
type Handle struct{ hub *Hub }

// Handle returns a new handle.
func (h *Hub) Handle() *Handle { return &Handle{h} }

// Hub returns the hub.
func (h *Handle) Hub() *Hub { return h.hub }
