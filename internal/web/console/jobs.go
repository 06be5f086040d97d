package console

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/admin"
)

const (
	jobsOnAPage = 50
	// jobsInBrief is how many jobs a page about something else lists.
	jobsInBrief = 8
)

// jobsLink is the address of the list of jobs, with filters' names and values in turn.
func jobsLink(filters ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(filters, 2) {
		query.Set(pair[0], pair[1])
	}
	return listLink(query)
}

func listLink(query url.Values) string {
	return strings.TrimSuffix(Prefix+"/jobs?"+query.Encode(), "?")
}

// changed returns the address of the list with one filter set, or taken away by an empty text.
func changed(query url.Values, name, text string) string {
	query = maps.Clone(query)
	if text == "" {
		query.Del(name)
	} else {
		query.Set(name, text)
	}
	return listLink(query)
}

// source is what made a job: an agent, an integration, or a queued call to a connector.
type source struct {
	// Kind is the name of the filter that picks its jobs.
	Kind, Name string
}

func sourceOf(j admin.JobSummary) source {
	if j.Connector != "" {
		return source{"connector", j.Connector}
	}
	return source{"agent", j.Agent}
}

func (s source) String() string {
	if s.Kind == "connector" {
		return "call to " + s.Name
	}
	return s.Name
}

// jobList is a table of jobs. Selectable ones have check boxes.
type jobList struct {
	Jobs       []admin.JobSummary
	Selectable bool
	// Seen is when the jobs were listed.
	Seen time.Time
	// More is the address of the rest, if there are more.
	More string
}

// brief lists the first few jobs that match filters, given as for jobsLink.
func (c *Console) brief(ctx context.Context, filter admin.Filter, filters ...string) (list jobList, err error) {
	filter.Limit = jobsInBrief
	found, err := c.Hub.Jobs(ctx, filter)
	list.Jobs = found.Jobs
	if found.Next != "" {
		list.More = jobsLink(filters...)
	}
	return list, err
}

// choice is one of a row of links, or one option of a menu.
type choice struct {
	Label, Value string
	Current      bool
}

type menu struct {
	Name, Label string
	Options     []choice
}

func newMenu(query url.Values, name, label string, values []string) menu {
	current := query.Get(name)
	if current != "" && !slices.Contains(values, current) {
		values = append(values, current) // it may have left the config
	}
	m := menu{Name: name, Label: label}
	for _, text := range values {
		m.Options = append(m.Options, choice{text, text, text == current})
	}
	return m
}

type jobsPage struct {
	List     jobList
	Query    url.Values
	Statuses []choice
	Menus    []menu
	Bulk     []action
	// Filter says in words which jobs are listed, unless that is all.
	Filter string
	// First is the address of the first page, on a later one.
	First string
}

func (c *Console) jobs(ctx context.Context, query url.Values) (page, error) {
	maps.DeleteFunc(query, func(_ string, values []string) bool { return len(values) == 1 && values[0] == "" })
	filter, err := admin.ParseFilter(query)
	if err != nil {
		return page{}, err
	}
	filter.Limit = cmp.Or(filter.Limit, jobsOnAPage)
	seen := time.Now()
	found, err := c.Hub.Jobs(ctx, filter)
	query.Del("next")
	query.Del("limit")
	cfg := c.Hub.Config()
	p := jobsPage{
		Query: query, Statuses: statusChoices(query),
		List: jobList{Jobs: found.Jobs, Seen: seen, Selectable: slices.ContainsFunc(found.Jobs, func(j admin.JobSummary) bool { return !j.Status.Ended() })},
		Menus: []menu{
			newMenu(query, "agent", "Agent", slices.Concat(config.Names(cfg.Agents), config.Names(cfg.Integrations))),
			newMenu(query, "queue", "Queue", config.Names(cfg.Queues)),
			newMenu(query, "connector", "Queued call to", config.Names(cfg.Connectors)),
			newMenu(query, "since", "In the last", []string{"15m", "1h", "12h", "1d", "7d"}),
		},
	}
	if len(query) > 0 {
		p.Filter = describeQuery(query, "jobs")
	}
	if filter.Status != "" && !filter.Status.Ended() && err == nil {
		count := exactly(len(found.Jobs))
		if found.Next != "" || filter.Next != "" {
			count, err = c.tally(ctx, filter)
		}
		p.Bulk = bulkActions(query, count)
	}
	if found.Next != "" {
		p.List.More = changed(query, "next", found.Next)
	}
	if filter.Next != "" {
		p.First = listLink(query)
	}
	return page{"Jobs", "jobs", p}, err
}

// mostCounted is how far jobs are counted that may share workflows, which takes listing them.
const mostCounted = 1000

// tally counts the jobs that match a filter with a status.
func (c *Console) tally(ctx context.Context, filter admin.Filter) (tally, error) {
	if filter.Status != job.Queued && filter.Status != job.Running {
		count, err := c.Hub.Count(ctx, filter)
		return exactly(count), err
	}
	filter.Limit, filter.Next = mostCounted, ""
	found, err := c.Hub.Jobs(ctx, filter)
	return tally{len(found.Jobs), found.Next != ""}, err
}

func statusChoices(query url.Values) (choices []choice) {
	for _, status := range []job.Status{"", job.Broken, job.Retrying, job.Waiting, job.Queued, job.Running, job.Done, job.Removed} {
		text := string(status)
		choices = append(choices, choice{cmp.Or(text, "all"), changed(query, "status", text), text == query.Get("status")})
	}
	return choices
}

// find returns the address of the job with an id, or else of the jobs with that key.
func (c *Console) find(ctx context.Context, text string) string {
	if _, err := c.Hub.Job(ctx, text); err == nil {
		return link("jobs", text)
	}
	return changed(url.Values{}, "key", text)
}
