package console

import (
	"context"
	"net/url"
	"strings"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/admin"
)

type jobPage struct {
	*admin.Job
	Actions                  []action
	Given, Result, ErrorBody *listing
	// Edit is the request that takes a new input, if the job can.
	Edit string
	// Workflow is the job's address in Temporal's Web UI, if that is known.
	Workflow string
	Children jobList
}

func (c *Console) job(ctx context.Context, id string) (page, error) {
	j, err := c.Hub.Job(ctx, id)
	if err != nil {
		return page{}, err
	}
	p := jobPage{Job: j, Actions: jobActions(id, j.Status), Given: newListing(j.Input), Result: newListing(j.Output), Workflow: c.workflowLink(j)}
	if j.Error != nil && string(j.Error.Body) != "null" {
		p.ErrorBody = newListing(j.Error.Body)
	}
	if j.Status.Allows(job.Restart) && !p.Given.Clipped {
		p.Edit = requeueCall(id)
	}
	p.Children, err = c.brief(ctx, admin.Filter{Parent: id}, "parent", id)
	return page{id, "job", p}, err
}

func (c *Console) workflowLink(j *admin.Job) string {
	if c.UI == "" {
		return ""
	}
	return strings.TrimSuffix(c.UI, "/") + "/namespaces/" + url.PathEscape(c.Hub.Store.Namespace) +
		"/workflows/" + url.PathEscape(j.WorkflowID) + "/" + url.PathEscape(j.RunID) + "/history"
}
