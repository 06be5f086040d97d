package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
	"github.com/undercover/undercover/starter"
)

const keysConfig = `
agents:
  add: {id: "${ input.key }", output: "${ input.n + 1 }"}
  other: {id: "${ input.key }", output: 1}
`

// crowd sends so many events with keys of their own that they share workflows. The first few have the lines given.
func crowd(t *testing.T, hub *hubtest.Hub, agent string, lines ...string) []starter.Receipt {
	t.Helper()
	wanted := len(lines)
	for range 200 {
		lines = append(lines, fmt.Sprintf(`{"key":"%d","n":0}`, rand.Uint64()))
	}
	response := hub.Post("/events/"+agent, strings.Join(lines, "\n"), "Content-Type", "application/x-ndjson")
	require.Len(t, response.Jobs(), len(lines), response.Body)
	require.True(t, job.IsMember(response.Jobs()[wanted].ID))
	return response.Jobs()[:wanted]
}

func requireDuplicate(t *testing.T, id string, receipt starter.Receipt) {
	t.Helper()
	require.Equal(t, id, receipt.ID)
	require.True(t, receipt.Duplicate)
}

func TestKeysAreExactWhereverTheirJobsAre(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, keysConfig)
	const alone, shared = `{"key":"alone","n":1}`, `{"key":"shared","n":2}`
	own := hub.Send("add", alone)
	first := crowd(t, hub, "add", shared, alone, `{"key":"shared","n":9}`)
	require.False(t, job.IsMember(own))
	require.False(t, first[0].Duplicate)
	requireDuplicate(t, own, first[1])
	requireDuplicate(t, first[0].ID, first[2])
	require.Equal(t, "3", outputOf(hub, first[0].ID))

	hub.Restart()
	requireDuplicate(t, first[0].ID, crowd(t, hub, "add", shared)[0])
	answer := hub.Post("/events/add?wait=1m", shared).Jobs()[0]
	requireDuplicate(t, first[0].ID, answer)
	require.Equal(t, "3", string(answer.Output))

	t.Run("for a Go program too", func(t *testing.T) {
		receipts, err := newStarter(t, hub.Client(), keysConfig, starter.Options{}).Send(t.Context(), starter.Event{Message: "add", Body: json.RawMessage(shared)})
		require.NoError(t, err)
		requireDuplicate(t, first[0].ID, receipts[0])
	})

	t.Run("a list finds them", func(t *testing.T) {
		other := crowd(t, hub, "other", shared)[0]
		require.False(t, other.Duplicate)
		hub.Await(other.ID, job.Done)
		ids := func(query string) (ids []string) {
			for _, j := range hub.Jobs(query) {
				ids = append(ids, j.ID)
			}
			return ids
		}
		require.Equal(t, []string{other.ID, first[0].ID}, ids("key=shared"))
		require.Equal(t, []string{first[0].ID}, ids("key=shared&agent=add&status=done"))
		require.Empty(t, ids("key=shared&status=broken"))
		require.Contains(t, hub.Run("jobs", "list", "--key", "shared"), other.ID)

		var page starter.JobPage
		for _, want := range []string{other.ID, first[0].ID} {
			hub.Must(http.MethodGet, "/jobs?key=shared&limit=1&next="+page.Next, "", &page)
			require.Len(t, page.Jobs, 1)
			require.Equal(t, want, page.Jobs[0].ID)
		}
	})
}

func TestAKeyLastsAsLongAsItsJob(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, keysConfig, "UNDERCOVER_RETENTION", "2s")
	const breaks, passes, passesToo = `{"key":"a","n":"none"}`, `{"key":"b","n":1}`, `{"key":"c","n":1}`
	first := crowd(t, hub, "add", breaks, passes, passesToo)
	hub.Await(first[0].ID, job.Broken)
	hubtest.Eventually(t, "the done job to go", func() bool {
		return hub.Operate(http.MethodGet, "/jobs/"+first[1].ID, "").Status == http.StatusNotFound
	})

	require.False(t, hub.Post("/events/add", passesToo).Jobs()[0].Duplicate)
	again := crowd(t, hub, "add", breaks, passes)
	requireDuplicate(t, first[0].ID, again[0])
	require.False(t, again[1].Duplicate)
	require.Equal(t, first[0].ID, hub.AwaitJobs("key=a", 1)[0].ID)
}

func TestWithoutATableAKeyGetsAWorkflowOfItsOwn(t *testing.T) {
	t.Parallel()
	server := hubtest.New(t, keysConfig)
	_, port, _ := strings.Cut(server.Temporal, ":")
	hubtest.Launch(t, hubtest.Command(server.Dir, nil, hubtest.Need(t, "temporal"), "server", "start-dev", "--headless", "--port", port)).AwaitOutput(t, "Server:")
	hub := server.Join("--only", "api")
	var lines []string
	for n := range 150 {
		lines = append(lines, fmt.Sprintf(`{"key":%d}`, n%149))
	}
	receipts := hub.Post("/events/other", strings.Join(lines, "\n"), "Content-Type", "application/x-ndjson").Jobs()
	require.False(t, slices.ContainsFunc(receipts, func(r starter.Receipt) bool { return job.IsMember(r.ID) }))
	requireDuplicate(t, receipts[0].ID, receipts[149])
	require.Equal(t, receipts[7].ID, hub.AwaitJobs("key=7", 1)[0].ID)
}
