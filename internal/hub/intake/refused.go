package intake

import (
	"context"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/observe"
)

// KeepBroken stores a job that is broken from the start: an event that was refused, and whose sender can't be told.
func (in *Intake) KeepBroken(ctx context.Context, queue *config.Queue, agent string, plan *config.Plan, j *job.Job) (id string, err error) {
	it := &item{spec: in.spec(queue, false, plan), job: j, receipt: &Receipt{}, scope: "refused", alone: true}
	it.spec.Agent = agent
	if err := it.fits(); err != nil {
		return "", err
	}
	if err = in.put(ctx, []*item{it}, false); err == nil && !it.receipt.Duplicate {
		observe.Accepted(it.spec, j)
	}
	return it.receipt.ID, err
}

// Rereader is a trigger that keeps refused events as jobs. Such a job hands its event in again by an
// `emit` of the agent's TriggerName.
type Rereader interface {
	Reread(cfg *config.Config, a *config.Agent, first job.Event, data []byte, contentType string) (Submission, error)
}

// emitted is the submission for an `emit` step.
func (in *Intake) emitted(emission interp.Emission) (Submission, error) {
	cfg := in.config.Get()
	data, contentType := wire.Write(emission.Body)
	// The step's key grows with each generation, and its digest doesn't.
	key := job.Digest(emission.Key)
	_, name, _ := strings.Cut(emission.Message, "/")
	if a := cfg.Agents[name]; a != nil && a.TriggerName() == emission.Message {
		if trigger, ok := a.Trigger.(Rereader); ok {
			sub, err := trigger.Reread(cfg, a, emission.From.Event, data, contentType)
			if err == nil {
				sub.Arrivals[0].Key = key
			}
			return sub, err
		}
	}
	return in.message(emission.Message, data, contentType, key)
}
