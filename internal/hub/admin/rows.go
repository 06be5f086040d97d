package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
)

// Temporal lists open workflows by their start and then closed ones by their end, so one that ends between
// two pages comes twice. So the workflows that were open when a list began are put in the order of their start
// here, whatever has become of them, and the rest follow as Temporal has them.

// lag is how long after its end a workflow may still be listed as open.
const lag = 3 * time.Second

// fewestRows is asked for however few are wanted.
const fewestRows = 20

// cursor is a place in a list of workflows, or inside a shared one.
type cursor struct {
	// Began is when the first page was asked for.
	Began time.Time `json:"b"`
	// Closed is set once the list has come to the workflows that had ended by then, and Done after those.
	Closed bool `json:"c,omitzero"`
	Done   bool `json:"d,omitzero"`
	// Time is the start of the last workflow, or its end if Closed. Runs are those so far that have that time.
	Time time.Time `json:"t,omitzero"`
	Runs []string  `json:"r,omitempty"`
	// Workflow has jobs left, from the one before Index down.
	Workflow string `json:"w,omitzero"`
	Index    int    `json:"i,omitzero"`
	// Keyed counts the jobs from the table of keys that have been listed. They come first.
	Keyed int `json:"k,omitzero"`
}

func (c *cursor) valid() bool { return c.Index >= 0 && c.Keyed >= 0 && len(c.Runs) < maxLimit }

type row = *workflowpb.WorkflowExecutionInfo

// rows goes through the workflows that a query picks.
type rows struct {
	*Admin
	query string
	since time.Time
	// openOnly is set if the query picks no closed workflow.
	openOnly bool
	at       cursor
	// ahead are the next rows, and last is set if there are no more.
	ahead []row
	last  bool
}

func (ad *Admin) rows(query string, f Filter) rows {
	return rows{Admin: ad, query: query, since: f.Since, openOnly: f.Status != "" && !f.Status.Ended(), at: cursor{Began: time.Now()}}
}

func (r *rows) cut() time.Time { return r.at.Began.Add(-lag).Truncate(time.Millisecond) }

func (r *rows) wasOpen(w row) bool {
	return w.GetCloseTime() == nil || w.GetCloseTime().AsTime().After(r.cut())
}

// next returns nil at the end. wanted is about how many more will be asked for.
func (r *rows) next(ctx context.Context, wanted int) (row, error) {
	for !r.at.Done {
		if len(r.ahead) == 0 {
			if err := r.read(ctx, min(max(wanted+1, fewestRows)+len(r.at.Runs), maxLimit)); err != nil {
				return nil, err
			}
		}
		var w row
		if len(r.ahead) > 0 {
			w, r.ahead = r.ahead[0], r.ahead[1:]
		}
		over := w.GetCloseTime() != nil && !r.wasOpen(w) && w.GetCloseTime().AsTime().Before(r.since)
		r.at.Done = over || r.last && len(r.ahead) == 0
		if w != nil && r.pass(w) && !w.GetStartTime().AsTime().Before(r.since) {
			return w, nil
		}
	}
	return nil, nil
}

// pass moves the cursor past a row, unless it has been there.
func (r *rows) pass(w row) bool {
	closed, at, run := !r.wasOpen(w), w.GetStartTime().AsTime(), w.GetExecution().GetRunId()
	if closed {
		at = w.GetCloseTime().AsTime()
	}
	if closed != r.at.Closed || !at.Equal(r.at.Time) {
		r.at.Closed, r.at.Time, r.at.Runs = closed, at, nil
	} else if slices.Contains(r.at.Runs, run) {
		return false
	}
	r.at.Runs = append(r.at.Runs, run)
	return true
}

func (r *rows) read(ctx context.Context, size int) (err error) {
	if r.at.Closed {
		r.ahead, r.last, err = r.list(ctx, size, "CloseTime <= "+quoted(r.at.Time))
		return err
	}
	// Rows that had ended follow: without one to find, the store would look through all that it has.
	started := func(relation string, at time.Time) string {
		return fmt.Sprintf("(StartTime %s %s OR CloseTime <= %s)", relation, quoted(at), quoted(r.cut()))
	}
	for from := r.since; ; {
		var terms []string
		if !r.at.Time.IsZero() {
			terms = append(terms, started("<=", r.at.Time))
		}
		if !from.IsZero() {
			terms = append(terms, started(">=", from))
		}
		r.ahead, r.last, err = r.list(ctx, size, terms...)
		open := slices.IndexFunc(r.ahead, func(w row) bool { return !r.wasOpen(w) })
		whole := r.last || open >= 0
		if open < 0 {
			open = len(r.ahead)
		}
		slices.SortStableFunc(r.ahead[:open], func(a, b row) int { return b.GetStartTime().AsTime().Compare(a.GetStartTime().AsTime()) })
		if whole && from.After(r.since) {
			r.ahead, r.last = r.ahead[:open], false
		}
		if err != nil || whole || r.openOnly {
			return err
		}
		// Newer ones may be among those that weren't read, so this asks for a shorter stretch of time, and all of it.
		from, size = r.ahead[min(open, maxLimit/2)-1].GetStartTime().AsTime(), maxLimit
	}
}

// list reads the first rows that also match some terms.
func (r *rows) list(ctx context.Context, size int, terms ...string) (found []row, last bool, err error) {
	query := strings.Join(append([]string{r.query}, terms...), " AND ")
	response, err := r.store.Client.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query, PageSize: int32(size)})
	return response.GetExecutions(), len(response.GetNextPageToken()) == 0, err
}
