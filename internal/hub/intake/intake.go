// Package intake gets events into Temporal. It asks each agent whether it wants an event, gives the job
// its id, decides which jobs share a workflow, starts that, and gets the jobs their places in their queues.
// Only then is the sender answered.
package intake

import (
	"context"
	"log/slog"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/keys"
	"github.com/undercover/undercover/internal/core/load"
	"github.com/undercover/undercover/internal/hub/store"
)

// Store is what intake needs of a store.Store.
type Store interface {
	Start(ctx context.Context, run *job.Run, claims ...keys.Claim) (fresh bool, err error)
	Join(ctx context.Context, workflow string, jobs []*job.Job, claims ...keys.Claim) error
	Holders(ctx context.Context, claims []keys.Claim) ([]keys.Holder, error)
	Find(ctx context.Context, id string) (*store.Record, *job.Job, error)
	Read(ctx context.Context, workflow string) (*store.Record, error)
	Cancel(ctx context.Context, workflow string) error
	Tell(ctx context.Context, queue job.QueueRef, notice *job.Notice) error
	Open(queue string, maxAge time.Duration) bool
	Expect(ctx context.Context, at job.Address, j *job.Job) error
	Await(ctx context.Context, id string, enough func(*job.State) bool) (job.State, error)
}

// Options are what an Intake works with.
type Options struct {
	Config *config.Live
	Store  Store
	Hub    job.Hub
	Limit  job.Limit
	Load   *load.Gauge
	Logger *slog.Logger
	// KeyTable lets jobs with keys share workflows.
	KeyTable bool
}

// Intake takes one hub's events. It is safe for concurrent use, and holds nothing that matters.
type Intake struct {
	// Ordinary is the allowance for new workflows of one job, which jobs that move use too.
	Ordinary load.Allowance

	config   *config.Live
	store    Store
	hub      job.Hub
	limit    job.Limit
	load     *load.Gauge
	logger   *slog.Logger
	keyTable bool
	batches  batches
	posts    posts
}

// New makes an Intake.
func New(o Options) *Intake {
	// These fail only on a size below 1.
	posted, _ := lru.New[string, struct{}](4096)
	lastRuns, _ := lru.New[batchKey, *lastRun](1024)
	return &Intake{
		config: o.Config, store: o.Store, hub: o.Hub, limit: o.Limit, load: o.Load, logger: o.Logger, keyTable: o.KeyTable,
		Ordinary: load.NewAllowance(), batches: batches{alone: semaphore.NewWeighted(startsAtOnce), lastRuns: lastRuns}, posts: posts{ids: posted},
	}
}
