package admin

import (
	"fmt"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/hub/refusal"
)

const isOpen = "ExecutionStatus = 'Running'"

// query picks the workflows that may have jobs which match a filter, but for its Since.
func (ad *Admin) query(f Filter) (string, error) {
	terms, statuses := ad.terms(f), append(job.SharedStatuses(f.Status), f.Status)
	switch f.Status {
	case "":
		terms = append(terms, "ExecutionStatus != 'ContinuedAsNew'")
	case job.Queued, job.Running, job.Retrying, job.Waiting, job.Broken:
		terms = append(terms, statusIn(statuses...), isOpen)
	case job.Done:
		terms = append(terms, statusIn(statuses...), "ExecutionStatus != 'ContinuedAsNew'")
	case job.Removed:
		terms = append(terms, fmt.Sprintf("(%s AND ExecutionStatus != 'ContinuedAsNew' OR ExecutionStatus = 'Terminated')", statusIn(statuses...)))
	default:
		return "", refusal.New(refusal.Unreadable, "There is no status %q.%s", f.Status, suggest.Hint(string(f.Status), texts(job.Statuses)))
	}
	return strings.Join(terms, " AND "), nil
}

// terms are those for a filter's names.
func (ad *Admin) terms(f Filter) []string {
	terms := []string{fmt.Sprintf("WorkflowType = '%s'", job.RunWorkflow), ad.ofThisHub()}
	for _, term := range []struct {
		key  interface{ GetName() string }
		text string
	}{
		{job.AgentAttribute, f.Agent}, {job.QueueAttribute, f.Queue}, {job.ConnectorAttribute, f.Connector}, {job.KeyAttribute, f.Key},
	} {
		if term.text != "" {
			terms = append(terms, fmt.Sprintf("%s = '%s'", term.key.GetName(), job.Keyword(term.text)))
		}
	}
	if f.Parent != "" {
		terms = append(terms, fmt.Sprintf("%s IN ('%s', '%s')", job.ParentAttribute.GetName(), job.Keyword(f.Parent), job.Keyword(job.Home(f.Parent))))
	}
	return terms
}

// ofThisHub is the term that leaves out the jobs of other hubs in the namespace.
func (ad *Admin) ofThisHub() string {
	return fmt.Sprintf("(TaskQueue = '%s' OR %s)", string(ad.store.Hub), ad.onSyncTaskQueue())
}

func statusIn(statuses ...job.Status) string {
	return fmt.Sprintf("%s IN ('%s')", job.StatusAttribute.GetName(), strings.Join(texts(statuses), "', '"))
}

func texts(statuses []job.Status) (names []string) {
	for _, status := range statuses {
		names = append(names, string(status))
	}
	return names
}

func quoted(t time.Time) string { return "'" + t.UTC().Format(time.RFC3339Nano) + "'" }
