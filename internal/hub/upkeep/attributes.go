package upkeep

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/undercover/undercover/internal/core/job"
)

const (
	// attributesDelay is how long the server's caches may take to learn of a new search attribute.
	attributesDelay = 90 * time.Second
	// attributesPoll keeps within the rate at which a cluster lets a namespace be listed.
	attributesPoll = time.Second
)

// EnsureAttributes registers the search attributes, without which workflows would stall.
func (u *Upkeep) EnsureAttributes(ctx context.Context) error {
	missing, err := u.missingAttributes(ctx)
	if err != nil || len(missing) == 0 {
		return err
	}
	st := u.store
	request := &operatorservice.AddSearchAttributesRequest{Namespace: st.Namespace, SearchAttributes: map[string]enumspb.IndexedValueType{}}
	command := "temporal operator search-attribute create --namespace " + st.Namespace
	for _, name := range missing {
		request.SearchAttributes[name] = enumspb.INDEXED_VALUE_TYPE_KEYWORD
		command += " --name " + name + " --type Keyword"
	}
	_, refusal := st.Client.OperatorService().AddSearchAttributes(ctx, request)
	patience, why := attributesDelay, errors.New("the server took them, but can't search by them yet")
	if refusal != nil {
		patience, why = 3*time.Second, refusal // another process may have been first
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(attributesPoll) {
		if missing, err = u.missingAttributes(ctx); err != nil || len(missing) == 0 {
			return err
		}
	}
	return fmt.Errorf("the namespace lacks the hub's search attributes, and registering them failed (%w). "+
		"On Temporal Cloud, add %s as keywords in the namespace's settings. Elsewhere, run: %s", why, strings.Join(missing, ", "), command)
}

// missingAttributes asks by using them, which needs no operator rights and so works on Temporal Cloud.
func (u *Upkeep) missingAttributes(ctx context.Context) (missing []string, err error) {
	st := u.store
	for _, name := range job.Attributes() {
		_, err := st.Client.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: name + " = '-' AND ExecutionStatus = 'Running'", PageSize: 1})
		if err != nil && strings.Contains(err.Error(), name) {
			missing = append(missing, name)
		} else if err != nil {
			return nil, fmt.Errorf("reading the namespace %q: %w", st.Namespace, err)
		}
	}
	return missing, nil
}
