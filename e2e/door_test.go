package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

func TestAKeyThatNamedOtherEventsStartsNothing(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, `agents: {a: {output: 1}}`)
	send := func(key string, lines int) hubtest.Response {
		return hub.Post("/events/a", strings.Repeat("{}\n", lines), "Content-Type", "application/x-ndjson", "Idempotency-Key", key)
	}
	for key, sizes := range map[string][2]int{"more": {256, 512}, "fewer": {512, 256}, "a few more": {300, 600}} {
		require.Len(t, send(key, sizes[0]).Jobs(), sizes[0])
		require.Equal(t, http.StatusConflict, send(key, sizes[1]).Status, key)
		for _, again := range send(key, sizes[0]).Jobs() {
			require.True(t, again.Duplicate)
		}
	}
	hub.Await(hub.Send("a", ""), job.Done)
	hub.AwaitJobs("status=done", 256+512+300+1)
}

func TestStrangersCannotUseUpACallersRoom(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, `
callers:
  wms: {token: wms-token-1, roles: [sender]}
  shop: {signature: hmac, secret: shop-secret-1, roles: [sender]}
agents: {a: {roles: [sender], output: 1}}
`)
	// More than there is room for, so a refusal shows that it is full.
	answers := make(chan string, 60)
	for range cap(answers) {
		stall(t, hub, strings.Replace(requestHead(2<<20), "\r\n\r\n", "\r\nX-Signature: 00\r\n\r\n", 1)+strings.Repeat(" ", 1<<20), answers)
	}
	require.Contains(t, <-answers, "429")

	body := `"` + strings.Repeat("x", 3<<20) + `"`
	mac := hmac.New(sha256.New, []byte("shop-secret-1"))
	mac.Write([]byte(body))
	hub.Send("a", body, "Authorization", "Bearer wms-token-1")
	hub.Send("a", body, "X-Signature", hex.EncodeToString(mac.Sum(nil)))
}

func TestNoReloadTurnsTheLoginOff(t *testing.T) {
	t.Parallel()
	const agent = "\nagents: {a: {public: true, output: 1}}"
	hub := hubtest.Start(t, "callers: {ops: {token: ops-token-1, roles: [admin]}}"+agent)
	hub.WriteFile("undercover.yaml", "callers: {ops: {token: ops-token-1}}"+agent)
	hubtest.Eventually(t, "the reload", func() bool { return strings.Contains(hub.Output.String(), `msg="config re`) })
	require.Equal(t, http.StatusUnauthorized, hub.Operate(http.MethodGet, "/jobs", "").Status)
	require.Contains(t, hub.Output.String(), "would turn the login off")
}

func TestAnyVariableThatNamesAClusterKeepsTheEngineOff(t *testing.T) {
	t.Parallel()
	const config = `agents: {a: {output: 1}}`
	cluster := hubtest.Start(t, config)
	hub := hubtest.New(t, config, "TEMPORAL_CONFIG_FILE", "temporal.toml")
	hub.WriteFile("temporal.toml", fmt.Sprintf("[profile.default]\naddress = %q\n", cluster.Temporal))
	cluster.Await(hub.Serve().Send("a", ""), job.Done)
	require.NoDirExists(t, filepath.Join(hub.Dir, ".undercover"))

	for _, variable := range []string{"TEMPORAL_CONFIG_FILE", "TEMPORAL_API_KEY"} {
		output, code := hubtest.New(t, config, variable, "no-such").Try("serve")
		require.NotZero(t, code)
		require.Contains(t, output, variable)
	}
}

func TestCronDaysAreAsInACrontab(t *testing.T) {
	t.Parallel()
	days := map[string][]int{"*/2 * 1": {3, 17, 31}, "1,2 * 1": {1, 2, 3, 10, 17, 24, 31}, "1-7 * */7": {2}, "* * 7-7": {2, 9, 16, 23, 30}, "1 * 4-7/3": {1, 2, 6, 9, 13, 16, 20, 23, 27, 30}}
	config := "agents:\n"
	for fields := range days {
		config += fmt.Sprintf("  %s: {schedule: '0 0 %s', output: 1}\n", job.Digest(fields), fields)
	}
	hub := hubtest.Start(t, config)
	for fields, want := range days {
		var got []int
		for _, receipt := range hub.Operate(http.MethodPost, "/agents/"+job.Digest(fields)+"/backfill?from=2022-01-01&to=2022-01-31", "").Jobs() {
			got = append(got, hub.Job(receipt.ID).Accepted.Day())
		}
		require.Equal(t, want, got, fields)
	}
}
