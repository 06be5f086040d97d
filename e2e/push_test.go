package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

func TestPushReachesAReceiverThatFailsTwice(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		if call.Number <= 2 {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = io.WriteString(w, `{"deployment":7}`)
	})
	hub := hubtest.Example(t, "github-push", "DEPLOY_URL", receiver.URL).Serve()
	push, err := os.ReadFile(filepath.Join(hub.Dir, "push.json"))
	require.NoError(t, err)

	id := hub.Send("push", string(push), "X-GitHub-Delivery", "72d3162e")
	require.Contains(t, id, "push-72d3162e-")
	retrying := hub.Await(id, job.Retrying)
	require.NotNil(t, retrying.NextAttempt)
	require.Equal(t, "deploy answered 502 Bad Gateway", retrying.Error.Message)

	done := hub.Await(id, job.Done)
	require.Equal(t, 3, done.Attempts)
	require.JSONEq(t, `{"deployment":7}`, string(done.Output))
	calls := receiver.Calls()
	require.Len(t, calls, 3)
	for _, call := range calls {
		require.Equal(t, "/repositories/1296269/deployments", call.URI)
		require.Equal(t, id+".2", call.Key())
		require.JSONEq(t, `{"repository":"example/shop","commit":"6113728f27ae82c7b1a177c8d03f9e96e0adf246","changes":["Round totals once"]}`, call.Body)
	}
	require.Regexp(t, `(?s)summary: set +done.*deploy: call deploy +done +3 +200.*attempt 1 +failed.*502.*attempt 2 +failed.*log +done`, hub.Run("jobs", "show", id))
	require.Equal(t, id, hub.AwaitJobs("status=done&agent=push&queue=async&key=72d3162e", 1)[0].ID)

	require.Empty(t, hub.Post("/events/push", `{"ref":"refs/heads/other"}`).Jobs())
}
