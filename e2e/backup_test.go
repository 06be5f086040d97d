package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
	"github.com/undercover/undercover/starter"
)

const backupConfig = receiverConfig + `
agents:
  breaks: {steps: [call: out]}
  waits: {steps: [{id: news, wait: news, correlate: all}], output: "${ steps.news.body }"}
  ends: {output: ended}
  news: {correlate: all}
`

func TestBackupUnderLoadRestoresWithBrokenAndWaitingJobs(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, _ hubtest.Call) {
		if !mended.Load() {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	hub := hubtest.Start(t, backupConfig, "RECEIVER", receiver.URL)
	agents := []string{"breaks", "waits", "ends"}
	statuses := map[string]starter.Status{"breaks": job.Broken, "waits": job.Waiting, "ends": job.Done}

	var mu sync.Mutex
	var accepted []starter.Receipt
	acceptedSoFar := func() []starter.Receipt {
		mu.Lock()
		defer mu.Unlock()
		return accepted
	}
	stop := hubtest.Steady(t, hubtest.Scale(25, 150), func(n int) {
		response, err := hubtest.Do(http.MethodPost, hub.Events+"/events/"+agents[n%3], fmt.Sprintf(`{"n":%d}`, n))
		if assert.NoError(t, err) && assert.Len(t, response.Jobs(), 1, response.Body) {
			mu.Lock()
			defer mu.Unlock()
			accepted = append(accepted, response.Jobs()...)
		}
	})
	hubtest.Eventually(t, "some load", func() bool { return len(acceptedSoFar()) >= hubtest.Scale(30, 900) })
	before := acceptedSoFar()
	backup := filepath.Join(t.TempDir(), "a backup")
	report := hub.Run("backup", backup)
	t.Logf("%d events were accepted before the backup and %d in all. %s", len(before), stop(), report)

	refusal, _ := hub.Try("backup", backup)
	require.Contains(t, refusal, "isn't empty, and was left as it is")
	refusal, _ = hub.Try("restore", backup)
	require.Contains(t, refusal, ".undercover isn't empty, and was left as it is")
	hub.Kill()

	restored := hubtest.New(t, backupConfig, "RECEIVER", receiver.URL)
	refusal, _ = restored.Try("restore", filepath.Join(hub.Dir, ".undercover"))
	require.Contains(t, refusal, "a data folder that a hub has used")
	backupRefusesDamage(t, restored, backup)
	restored.Run("restore", backup)
	restored.Serve().Run("ready")

	for _, receipt := range before {
		restored.Await(receipt.ID, statuses[receipt.Agent])
	}
	// Listing must agree with the jobs themselves, also for those that came while the backup was taken.
	expected := map[starter.Status][]string{}
	for _, receipt := range acceptedSoFar() {
		if status := statuses[receipt.Agent]; restored.Operate(http.MethodGet, "/jobs/"+receipt.ID, "").Status != http.StatusNotFound {
			expected[status] = append(expected[status], restored.Await(receipt.ID, status).ID)
		}
	}
	for status, ids := range expected {
		for _, listed := range restored.AwaitJobs("status="+string(status), len(ids)) {
			require.Contains(t, ids, listed.ID)
		}
	}

	mended.Store(true)
	restored.Must(http.MethodPost, "/jobs/requeue", "", nil)
	restored.Send("news", `{"good":true}`)
	for _, id := range expected[job.Broken] {
		hubtest.Eventually(t, id+" to be done", func() bool { return restored.Job(id).Status == job.Done })
	}
	for _, id := range expected[job.Waiting] {
		require.JSONEq(t, `{"good":true}`, string(restored.Await(id, job.Done).Output))
	}
}

func backupRefusesDamage(t *testing.T, hub *hubtest.Hub, backup string) {
	t.Helper()
	for _, size := range []int64{0, 64 << 10} {
		damaged := t.TempDir()
		require.NoError(t, os.CopyFS(damaged, os.DirFS(backup)))
		require.NoError(t, os.Truncate(filepath.Join(damaged, "temporal.db"), size))
		refusal, code := hub.Try("restore", damaged)
		require.Equal(t, 1, code)
		require.Contains(t, refusal, "temporal.db is damaged")
	}
}
