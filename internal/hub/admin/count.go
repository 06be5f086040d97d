package admin

import (
	"context"
	"fmt"
	"strings"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/store"
)

// Count counts the jobs that match a filter. Unless its status is retrying, waiting or broken, a shared workflow counts as one.
func (ad *Admin) Count(ctx context.Context, filter Filter) (int, error) {
	query, err := ad.query(filter)
	if err != nil {
		return 0, err
	}
	keyed, err := ad.sharingWithKey(ctx, filter)
	if err != nil {
		return 0, err
	}
	count := len(keyed)
	if !filter.Since.IsZero() {
		query += " AND StartTime >= " + quoted(filter.Since)
	}
	if filter.Status == job.Retrying || filter.Status == job.Waiting {
		resting, err := ad.countResting(ctx, query+" AND "+statusIn(job.SharedStatuses(filter.Status)...), filter)
		if err != nil {
			return 0, err
		}
		count, query = count+resting, query+" AND "+statusIn(filter.Status)
	}
	response, err := ad.store.Client.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: query})
	return count + int(response.GetCount()), err
}

// countResting adds up the shared workflows that a query picks. Only their jobs know their parents.
func (ad *Admin) countResting(ctx context.Context, query string, filter Filter) (count int, _ error) {
	l := ad.lister(filter, query)
	for {
		w, err := l.next(ctx, maxLimit)
		if w != nil && filter.Parent != "" {
			l.jobs, l.limit = nil, job.SharedJobs
			err = l.add(ctx, w)
			count += len(l.jobs)
		} else if w != nil {
			resting, _ := ad.summary(w).Tally.Of(filter.Status)
			count += resting
		}
		if w == nil || err != nil {
			return count, err
		}
	}
}

// trouble is the jobs of one queue that are retrying, or broken.
type trouble struct {
	queue  string
	status job.Status
}

// troubles counts those of all queues, mostly with one request: a stock server allows ten a second.
func (ad *Admin) troubles(ctx context.Context) (map[trouble]int, error) {
	terms := append(ad.terms(Filter{}), statusIn(append(job.SharedStatuses(job.Retrying), job.Retrying, job.Broken)...), isOpen)
	counts := map[trouble]int{}
	for {
		listed, many, err := ad.listTroubles(ctx, strings.Join(terms, " AND "))
		if err != nil || many == nil {
			for t, count := range listed {
				counts[t] += count
			}
			return counts, err
		}
		queue, status := job.QueueAttribute.GetName(), job.StatusAttribute.GetName()
		only := fmt.Sprintf("%s = '%s' AND %s = '%s'", queue, many.queue, status, many.status)
		response, err := ad.store.Client.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: strings.Join(append(terms, only), " AND ")})
		if err != nil {
			return nil, err
		}
		counts[*many], terms = int(response.GetCount()), append(terms, fmt.Sprintf("(%s != '%s' OR %s != '%s')", queue, many.queue, status, many.status))
	}
}

// listTroubles counts by listing. It gives up on finding so many workflows with one trouble that Temporal had better count them.
func (ad *Admin) listTroubles(ctx context.Context, query string) (counts map[trouble]int, many *trouble, _ error) {
	counts = map[trouble]int{}
	own, r := map[trouble]int{}, ad.rows(query, Filter{Status: job.Retrying})
	for {
		w, err := r.next(ctx, maxLimit)
		if w == nil {
			return counts, nil, err
		}
		t := trouble{store.Keyword(w.GetSearchAttributes(), job.QueueAttribute), job.Status(store.Keyword(w.GetSearchAttributes(), job.StatusAttribute))}
		if t.status != job.Retrying && t.status != job.Broken {
			resting, _ := ad.summary(w).Tally.Of(job.Retrying)
			counts[trouble{t.queue, job.Retrying}] += resting
			continue
		}
		counts[t]++
		own[t]++
		if own[t] > maxLimit/2 && !r.last {
			return nil, &t, nil
		}
	}
}
