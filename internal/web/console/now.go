package console

import (
	"context"
	"net/url"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/admin"
)

// figure is a number on the first page.
type figure struct {
	Status job.Status
	Count  int
}

type nowPage struct {
	Findings []finding
	// Figures and Latest are left out while Temporal can't be reached.
	Figures []figure
	Latest  jobList
	Chart   chart
}

// now draws what is wrong. It counts and lists only jobs that haven't ended, however many have.
func (c *Console) now(ctx context.Context, query url.Values) (page, error) {
	p := nowPage{Findings: c.reloadFindings(), Chart: newChart(query.Get("span"))}
	unready := c.Ready(ctx)
	if unready != nil {
		p.Findings = append(p.Findings, finding{Level: grave, Stamp: "down", Title: "Events can't be accepted", Advice: unready.Error()})
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, pageTimeout/10)
		defer cancel()
	}
	if err := c.survey(ctx, &p); err != nil && unready == nil {
		return page{}, err
	}
	order := []level{grave, passing, chosen}
	slices.SortStableFunc(p.Findings, func(a, b finding) int { return slices.Index(order, a.Level) - slices.Index(order, b.Level) })
	return page{"Now", "now", p}, nil
}

// survey adds what Temporal knows to the page, or nothing if any of it can't be read.
func (c *Console) survey(ctx context.Context, p *nowPage) error {
	var workers, broken, retrying, queued, schedules, orphans []finding
	var latest jobList
	figures := []figure{{Status: job.Broken}, {Status: job.Retrying}, {Status: job.Waiting}, {Status: job.Queued}}
	waiting := admin.Filter{Status: job.Waiting}
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { workers, err = c.workerFindings(ctx); return err })
	reads.Go(func() (err error) { broken, figures[0].Count, err = c.troubles(ctx, job.Broken); return err })
	reads.Go(func() (err error) { retrying, figures[1].Count, err = c.troubles(ctx, job.Retrying); return err })
	reads.Go(func() (err error) { figures[2].Count, err = c.Hub.Count(ctx, waiting); return err })
	reads.Go(func() (err error) { queued, figures[3].Count, err = c.queueFindings(ctx); return err })
	reads.Go(func() (err error) { schedules, err = c.scheduleFindings(ctx); return err })
	reads.Go(func() (err error) { orphans, err = c.orphanFindings(ctx); return err })
	reads.Go(func() (err error) { latest.Jobs, err = c.Hub.JustEnded(ctx, jobsInBrief); return err })
	if err := reads.Wait(); err != nil {
		return err
	}
	p.Findings = slices.Concat(p.Findings, workers, broken, retrying, queued, schedules, orphans)
	p.Figures, p.Latest = figures, latest
	return nil
}

// Level is that of the worst finding, or empty.
func (p nowPage) Level() level {
	if len(p.Findings) == 0 {
		return ""
	}
	return p.Findings[0].Level
}

// Verdict is the page's headline.
func (p nowPage) Verdict() string {
	graves := 0
	for _, f := range p.Findings {
		if f.Level == grave {
			graves++
		}
	}
	switch {
	case graves == 1:
		return "One thing needs you."
	case graves > 1:
		return number(graves) + " things need you."
	case p.Level() == passing:
		return "Some work is delayed."
	}
	return "All quiet."
}
