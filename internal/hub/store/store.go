// Package store reads and writes the hub's workflows through Temporal's client.
//
// It reads jobs and queues from their histories, never by queries, so it needs no worker.
package store

import (
	"context"
	"errors"
	"iter"
	"strings"
	"sync"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/undercover/undercover/internal/core/job"
)

// RequestTimeout limits one request to Temporal, with the client's own retries.
const RequestTimeout = 15 * time.Second

// Store is one hub's view of a Temporal namespace.
type Store struct {
	Client    client.Client
	Namespace string
	Hub       job.Hub
	// Converter is the client's, whose codec has encoded what is in the histories.
	Converter converter.DataConverter
	// Rules gives the rules for a queue whose workflow must be started.
	Rules func(queue string) job.Rules

	// Limit is what MeasureLimit has found.
	Limit job.Limit

	gates sync.Map // a queue's name to its *gate

	mu      sync.Mutex
	watches map[string]*watch
}

// NotFound reports whether an error says that a workflow doesn't exist, or has ended.
func NotFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

// SignalsFull reports whether an error says that a workflow has taken as many signals as it can.
func SignalsFull(err error) bool {
	return err != nil && strings.Contains(err.Error(), "limit for signal")
}

// AlreadyStarted reports whether an error says that a workflow id is taken.
func AlreadyStarted(err error) bool {
	_, ok := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err)
	return ok
}

// pages yields the history of a workflow's latest run, in as few pieces as the server allows. With
// follow, it waits for more until the run ends.
func (s *Store) pages(ctx context.Context, id string, follow bool) iter.Seq2[[]*historypb.HistoryEvent, error] {
	return func(yield func([]*historypb.HistoryEvent, error) bool) {
		request := &workflowservice.GetWorkflowExecutionHistoryRequest{
			Namespace: s.Namespace, Execution: &commonpb.WorkflowExecution{WorkflowId: id},
			WaitNewEvent: follow, SkipArchival: true, MaximumPageSize: 256,
		}
		for {
			call, cancel := context.WithTimeout(ctx, time.Minute)
			response, err := s.Client.WorkflowService().GetWorkflowExecutionHistory(call, request)
			cancel()
			request.NextPageToken = response.GetNextPageToken()
			if !yield(response.GetHistory().GetEvents(), err) || len(request.GetNextPageToken()) == 0 {
				return
			}
		}
	}
}

// events yields the events of a workflow's latest run so far.
func (s *Store) events(ctx context.Context, id string) iter.Seq2[*historypb.HistoryEvent, error] {
	return func(yield func(*historypb.HistoryEvent, error) bool) {
		for page, err := range s.pages(ctx, id, false) {
			if err != nil {
				yield(nil, err)
			}
			for _, event := range page {
				if !yield(event, nil) {
					return
				}
			}
		}
	}
}

// Memo reads the summary that a workflow keeps in its memo.
func Memo[T any](s *Store, memo *commonpb.Memo) (v T, err error) {
	if field := memo.GetFields()[job.SummaryMemo]; field != nil {
		return job.Decode[T](s.Converter, &commonpb.Payloads{Payloads: []*commonpb.Payload{field}})
	}
	return v, nil
}

// Keyword reads a search attribute.
func Keyword(attributes *commonpb.SearchAttributes, key interface{ GetName() string }) (text string) {
	if field := attributes.GetIndexedFields()[key.GetName()]; field != nil {
		_ = converter.GetDefaultDataConverter().FromPayload(field, &text) // one of another type reads as ""
	}
	return text
}
