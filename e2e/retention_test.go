package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

func TestABrokenJobOutlivesRetentionAndADoneOneDoesNot(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, `agents: {add: {output: "${ input.n + 1 }"}}`, "UNDERCOVER_RETENTION", "2s")
	broken := hub.Send("add", `{"n":"none"}`)
	hub.Await(broken, job.Broken)
	done := hub.Send("add", `{"n":1}`)
	hubtest.Eventually(t, "the done job to go", func() bool { return hub.Operate(http.MethodGet, "/jobs/"+done, "").Status == http.StatusNotFound })

	kept := hub.Await(broken, job.Broken)
	require.JSONEq(t, `{"n":"none"}`, string(kept.Input))
	require.Contains(t, kept.Error.Message, "input.n + 1")
	require.Equal(t, broken, hub.AwaitJobs("agent=add", 1)[0].ID)
}
