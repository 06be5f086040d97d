package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/store"
)

// Orphans are jobs that haven't ended, and that name something which the config no longer has.
type Orphans struct {
	// Kind is agent, queue or connector, each a filter for listing jobs. Or it is wait, for jobs
	// that wait for a message of the agent Name; or task_queue, for tasks that wait for the user's own worker.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Jobs counts them, a shared workflow as one. Job is one of them, or the workflow that they share.
	Jobs int    `json:"jobs"`
	Job  string `json:"job"`
	// Message says what becomes of them, and what a person can do.
	Message string `json:"message"`
}

var orphanMessages = map[string]string{
	"agent":      "The agent %q has left the config. Its jobs go on with their own steps; a broken one can be requeued but not restarted.",
	"queue":      "The queue %q has left the config. Its jobs go on under its last rules; if it was paused, they wait until it is resumed.",
	"connector":  "The connector %q has left the config. Its queued calls break; put it back and requeue them, or remove them.",
	"task_queue": unpolledMessage,
	"wait":       "Jobs wait for a message of the agent %q, which has left the config or lost `correlate`. Put it back, or restart or remove them.",
}

func newOrphans(kind, name, sample string, count int) Orphans {
	return Orphans{Kind: kind, Name: name, Job: sample, Jobs: count, Message: fmt.Sprintf(orphanMessages[kind], name)}
}

// Orphans lists the jobs whose agent, queue or connector has left the config. Like every list, it
// follows changes by a moment.
func (ad *Admin) Orphans(ctx context.Context) ([]Orphans, error) {
	cfg := ad.config.Get()
	var all []Orphans
	for _, part := range []struct {
		kind      string
		attribute temporal.SearchAttributeKeyKeyword
		known     []string
	}{
		// An integration's runs and failed records have its name as their agent.
		{"agent", job.AgentAttribute, slices.Concat(config.Names(cfg.Agents), config.Names(cfg.Integrations))},
		{"queue", job.QueueAttribute, config.Names(cfg.Queues)},
		{"connector", job.ConnectorAttribute, config.Names(cfg.Connectors)},
	} {
		query := ad.ofThisHub()
		groups, err := ad.openJobsBy(ctx, query, part.attribute, part.known)
		if err != nil {
			return nil, err
		}
		for _, g := range groups {
			all = append(all, newOrphans(part.kind, g.name, g.sample, g.count))
		}
	}
	waits, errWaits := ad.unheardWaits(ctx, cfg)
	tasks, errTasks := ad.unpolledTaskQueues(ctx, cfg)
	return slices.Concat(all, waits, tasks), cmp.Or(errWaits, errTasks)
}

// SyncQueuesInUse names the queues, beside those served, whose own task
// queue has jobs that haven't ended.
func (ad *Admin) SyncQueuesInUse(ctx context.Context, served []string) (queues []string, err error) {
	groups, err := ad.openJobsBy(ctx, ad.onSyncTaskQueue(), job.QueueAttribute, served)
	for _, g := range groups {
		queues = append(queues, g.name)
	}
	return queues, err
}

func (ad *Admin) onSyncTaskQueue() string {
	return fmt.Sprintf("TaskQueue STARTS_WITH '%s'", ad.store.Hub.SyncTaskQueue(""))
}

// openJobs is the jobs that have one value of a search attribute.
type openJobs struct {
	name, sample string
	count        int
}

// openJobsBy groups the jobs that haven't ended by an attribute, but for its known values. Temporal
// can't group by it, so each value is found by one job and then left out of the next query.
func (ad *Admin) openJobsBy(ctx context.Context, query string, key temporal.SearchAttributeKeyKeyword, known []string) (groups []openJobs, err error) {
	c, attribute := ad.store.Client, key.GetName()
	// The status has an index, which keeps the ended jobs from being scanned.
	open := append(job.SharedStatuses(job.Running), job.Queued, job.Running, job.Retrying, job.Waiting, job.Broken)
	query += fmt.Sprintf(" AND %s AND %s AND %s IS NOT NULL", statusIn(open...), isOpen, attribute)
	for known = slices.Clone(known); ; {
		rest := fmt.Sprintf("%s AND %s NOT IN ('%s')", query, attribute, strings.Join(known, "', '"))
		counted, err := c.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: rest})
		if err != nil || counted.GetCount() == 0 {
			return groups, err
		}
		first, err := c.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: rest, PageSize: 1})
		if err != nil || len(first.GetExecutions()) == 0 {
			return groups, err
		}
		row := first.GetExecutions()[0]
		name := store.Keyword(row.GetSearchAttributes(), key)
		counted, err = c.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: fmt.Sprintf("%s AND %s = '%s'", query, attribute, name)})
		if err != nil || slices.Contains(known, name) {
			return groups, err
		}
		known, groups = append(known, name), append(groups, openJobs{name, row.GetExecution().GetWorkflowId(), int(counted.GetCount())})
	}
}

// unheardFor is how long a look at the waiting jobs holds. It reads each one's history.
const unheardFor = time.Minute

// unheard is the last look for jobs that wait for a message which nothing can send.
type unheard struct {
	sync.Mutex
	// senders is the agents with `correlate` at that look.
	senders []string
	at      time.Time
	found   []Orphans
}

// unheardWaits looks at the newest page of waiting jobs.
func (ad *Admin) unheardWaits(ctx context.Context, cfg *config.Config) ([]Orphans, error) {
	senders := slices.DeleteFunc(config.Names(cfg.Agents), func(name string) bool { return cfg.Agents[name].Correlate == nil })
	last := &ad.unheard
	last.Lock()
	defer last.Unlock()
	if slices.Equal(last.senders, senders) && time.Since(last.at) < unheardFor {
		return last.found, nil
	}
	page, err := ad.Jobs(ctx, Filter{Status: job.Waiting, Limit: maxLimit})
	if err != nil {
		return nil, err
	}
	byAgent := map[string]Orphans{}
	for _, listed := range page.Jobs {
		if listed.WorkflowID != listed.ID {
			continue // in a shared workflow, it sleeps
		}
		record, j, err := ad.store.Find(ctx, listed.ID)
		if errors.Is(err, store.ErrNoJob) {
			continue
		} else if err != nil {
			return nil, err
		}
		if await := j.State.Lead().Await; await != nil && await.Message != nil && record.Run.Spec.Hub == ad.store.Hub {
			if agent := await.Message.Address.Agent; !slices.Contains(senders, agent) {
				byAgent[agent] = newOrphans("wait", agent, j.ID, byAgent[agent].Jobs+1)
			}
		}
	}
	last.senders, last.at, last.found = senders, time.Now(), config.Sorted(byAgent)
	return last.found, nil
}
