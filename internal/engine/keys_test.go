package engine

import (
	"cmp"
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc/metadata"

	"github.com/undercover/undercover/internal/core/keys"
)

// gateRig is a keyGate on a real table, before a server whose answers a test gives.
type gateRig struct {
	*keyGate
	t *testing.T
}

func newGateRig(t *testing.T) gateRig {
	f, err := openFolder(t.Context(), t.TempDir(), func(err error) { t.Error(err) })
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.close()) })
	require.NoError(t, ensureNamespace(t.Context(), f.main.config, Options{Retention: time.Hour}))
	table, err := openKeyTable(t.Context(), f.main.db)
	require.NoError(t, err)
	gate := &keyGate{table: table, direct: new(atomic.Bool), inFlight: map[string]chan struct{}{}}
	gate.direct.Store(true)
	return gateRig{gate, t}
}

func claim(name, id string) keys.Claim {
	return keys.Claim{Digest: keys.Digest(name), Name: name, Job: id}
}

func incoming(claims []keys.Claim) context.Context {
	sent, _ := metadata.FromOutgoingContext(keys.With(context.Background(), claims))
	return metadata.NewIncomingContext(context.Background(), sent)
}

func (r gateRig) write(handle func() error, claims ...keys.Claim) error {
	_, err := r.intercept(incoming(claims), &workflowservice.SignalWorkflowExecutionRequest{Namespace: Namespace}, nil,
		func(context.Context, any) (any, error) { return nil, handle() })
	return err
}

func lands() error { return nil }

func (r gateRig) holder(name string) (holder keys.Holder) {
	holders, err := r.table.holders([]keys.Claim{claim(name, "")})
	require.NoError(r.t, err)
	if len(holders) > 0 {
		holder = holders[0]
	}
	return holder
}

func (r gateRig) addWorkflow(id string) {
	_, err := r.table.db.Exec(`INSERT INTO current_executions (shard_id, namespace_id, workflow_id, run_id, create_request_id, state, status, last_write_version, data)
		VALUES (1, ?, ?, '', '', 0, 0, 0, '')`, r.table.namespace, id)
	require.NoError(r.t, err)
}

func TestClaimsAreGrantedAllOrNone(t *testing.T) {
	r := newGateRig(t)
	r.addWorkflow("own")
	require.NoError(t, r.write(lands, claim("a", "w~0")))
	for _, taken := range []keys.Claim{claim("a", "x~1"), claim("a", "a"), claim("own", "x~1")} {
		require.True(t, keys.Taken(r.write(lands, claim("b", "x~0"), taken)))
		require.Empty(t, r.holder("b"))
	}
	require.Equal(t, keys.Holder{Name: "own", Job: "own"}, r.holder("own"))
}

func TestOnlyOneReplacesAHolder(t *testing.T) {
	r := newGateRig(t)
	require.Error(t, r.write(func() error { return context.DeadlineExceeded }, claim("a", "w~0")))
	first, second := claim("a", "x~0"), claim("a", "y~0")
	first.Replaces, second.Replaces = r.holder("a").Claimed, r.holder("a").Claimed
	require.NoError(t, r.write(lands, first))
	require.True(t, keys.Taken(r.write(lands, second)))
	require.True(t, keys.Taken(r.write(lands, claim("a", "w~0"))), "the request that had failed is tried again")
}

func TestARequestThatLandsOnItsSecondTryKeepsItsKey(t *testing.T) {
	r := newGateRig(t)
	require.Error(t, r.write(func() error { return context.DeadlineExceeded }, claim("a", "w~0")))
	rival := claim("a", "x~0")
	rival.Replaces = r.holder("a").Claimed // it has looked, and found no job
	require.NoError(t, r.write(lands, claim("a", "w~0")))
	require.True(t, keys.Taken(r.write(lands, rival)))
}

func TestAJoinToAnEndedWorkflowLeavesOnlyEarlierRows(t *testing.T) {
	r := newGateRig(t)
	require.NoError(t, r.write(lands, claim("a", "w~2"))) // its answer is lost
	require.Error(t, r.write(func() error { return serviceerror.NewNotFound("ended") }, claim("a", "w~2"), claim("b", "w~3")))
	require.Equal(t, "w~2", r.holder("a").Job)
	require.Empty(t, r.holder("b"))
}

func TestNobodyHearsOfAKeyWhileItIsInFlight(t *testing.T) {
	r := newGateRig(t)
	synctest.Test(t, func(t *testing.T) {
		land := make(chan error)
		go func() { _ = r.write(func() error { return <-land }, claim("a", "a")) }()
		synctest.Wait()
		answers := make(chan error, 2)
		go func() { answers <- r.write(lands, claim("a", "w~0")) }()
		go func() {
			_, err := r.intercept(incoming([]keys.Claim{claim("a", "")}), &workflowservice.DescribeWorkflowExecutionRequest{
				Namespace: Namespace, Execution: &commonpb.WorkflowExecution{WorkflowId: keys.TableID},
			}, nil, nil)
			answers <- err
		}()
		require.NoError(t, r.write(lands, claim("b", "x~0")))
		synctest.Wait()
		require.Empty(t, answers)

		r.addWorkflow("a")
		land <- nil
		require.True(t, keys.Taken(cmp.Or(<-answers, <-answers)))
	})
}

func TestASweepTakesOnlyOldRowsWithoutAJob(t *testing.T) {
	r := newGateRig(t)
	r.addWorkflow("home")
	r.addWorkflow("gone~1")
	require.NoError(t, r.write(lands, claim("at home", "home~0"), claim("gone", "gone~0"), claim("moved", "gone~1")))
	require.NoError(t, r.write(lands, claim("young", "new~0")))
	before := time.Unix(0, r.holder("young").Claimed)
	for slice := range keySlices {
		require.NoError(t, r.table.sweep(slice, before))
	}
	for name, kept := range map[string]bool{"at home": true, "gone": false, "moved": true, "young": true} {
		require.Equal(t, kept, r.holder(name).Job != "", name)
	}
}
