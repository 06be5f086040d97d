package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/keys"
)

// keyGate is the engine's side of package keys.
type keyGate struct {
	table *keyTable
	// direct is set while the server's calls to itself are function calls. Only then can a
	// request's write no longer land once its handler has returned.
	direct *atomic.Bool

	mu sync.Mutex
	// inFlight has, for the name of each key that a request is claiming, a channel that is closed when it has ended.
	inFlight map[string]chan struct{}
}

// intercept sees to the claims of a request, and answers those who ask for their holders.
func (g *keyGate) intercept(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	var asks bool
	switch r := request.(type) {
	case *workflowservice.StartWorkflowExecutionRequest, *workflowservice.SignalWorkflowExecutionRequest:
	case *workflowservice.DescribeWorkflowExecutionRequest:
		asks = r.GetExecution().GetWorkflowId() == keys.TableID
	default:
		return next(ctx, request)
	}
	claims, err := keys.From(ctx)
	switch {
	case err != nil:
		return nil, serviceerror.NewInvalidArgumentf("the claims can't be read: %v", err)
	case len(claims) == 0 && !asks, request.(interface{ GetNamespace() string }).GetNamespace() != Namespace:
		return next(ctx, request)
	case !g.direct.Load():
		return nil, serviceerror.NewUnavailable("the engine is starting or stopping")
	}
	release, err := g.hold(ctx, claims)
	if err != nil {
		return nil, err
	}
	defer release()
	if asks {
		return g.describe(claims)
	}

	added, err := g.table.claim(claims)
	if err != nil {
		return nil, err
	}
	response, err := next(ctx, request)
	if _, ended := errors.AsType[*serviceerror.NotFound](err); ended {
		_ = g.table.remove(added) // a row that stays only costs its next claimant a look
	}
	return response, err
}

// hold waits until no other request has any of the keys in flight, and keeps it so until release is called.
func (g *keyGate) hold(ctx context.Context, claims []keys.Claim) (release func(), err error) {
	ended := make(chan struct{})
	for other := g.tryHold(claims, ended); other != nil; other = g.tryHold(claims, ended) {
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		for _, claim := range claims {
			delete(g.inFlight, claim.Name)
		}
		close(ended)
	}, nil
}

func (g *keyGate) tryHold(claims []keys.Claim, ended chan struct{}) (other chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, claim := range claims {
		if other := g.inFlight[claim.Name]; other != nil {
			return other
		}
	}
	for _, claim := range claims {
		g.inFlight[claim.Name] = ended
	}
	return nil
}

func (g *keyGate) describe(claims []keys.Claim) (any, error) {
	holders, err := g.table.holders(claims)
	memo := &commonpb.Memo{Fields: map[string]*commonpb.Payload{keys.TableID: {Data: job.Marshal(holders)}}}
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: &workflowpb.WorkflowExecutionInfo{Memo: memo}}, err
}
