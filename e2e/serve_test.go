package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

func TestFirstFiveMinutes(t *testing.T) {
	t.Parallel()
	hub := hubtest.New(t, "")
	require.NoError(t, os.Remove(filepath.Join(hub.Dir, "undercover.yaml")))
	fails := func(h *hubtest.Hub, want string, args ...string) {
		t.Helper()
		output, code := h.Try(args...)
		require.Equal(t, 1, code, output)
		require.Contains(t, output, want)
		require.Equal(t, 1, strings.Count(output, "\n"), "the error takes one line: %s", output)
	}
	fails(hub, "undercover init", "serve")
	hub.Run("init")
	fails(hub, "exists already", "init")
	require.Contains(t, hub.Run("check"), "is fine: 1 agent")
	fails(hub, "is `undercover serve` running?", "send", "hello")

	hub.Serve()
	curl := regexp.MustCompile(`curl '([^']+)' -d '([^']+)'`).FindStringSubmatch(hub.Output.String())
	require.NotNil(t, curl, hub.Output.String())
	response, err := hubtest.Do(http.MethodPost, curl[1], curl[2], "Content-Type", "application/x-www-form-urlencoded")
	require.NoError(t, err)
	require.JSONEq(t, `{"greeting":"Hello, world"}`, string(response.Jobs()[0].Output))
	require.Contains(t, hub.Run("send", "hello", `{"name":"Ada"}`, "--wait"), `{"greeting":"Hello, Ada"}`)
	require.Contains(t, hub.Run("agents", "run", "hello", "--wait", "--json"), `"status":"done"`)
	require.Regexp(t, `hello +message hello +async +enabled`, hub.Run("agents", "list"))
	hub.AwaitJobs("status=done&since=1h", 3)
	require.Regexp(t, `hello-\S+ +hello +async +done`, hub.Run("jobs", "list"))
	require.Regexp(t, `SYNC_QUEUE_1 +1 at once +open`, hub.Run("queues"))

	second := hubtest.New(t, "agents: {a: {output: 1}}", "UNDERCOVER_DATA", filepath.Join(hub.Dir, ".undercover"))
	fails(second, "is in use by another process", "serve")
	second.Env["UNDERCOVER_DATA"] = "own"
	for _, variable := range []string{"UNDERCOVER_LISTEN", "UNDERCOVER_ADMIN_LISTEN", "UNDERCOVER_ENGINE_LISTEN", "UNDERCOVER_UI_LISTEN"} {
		own := second.Env[variable]
		second.Env[variable] = hub.Env[variable]
		fails(second, "can't listen on "+hub.Env[variable], "serve")
		second.Env[variable] = own
	}

	require.Zero(t, hub.Signal(os.Interrupt), hub.Output.String())
	require.NotContains(t, hub.Output.String(), "level=WARN")
	require.NotContains(t, hub.Output.String(), "level=ERROR")
}

func TestStoppingLetsCallsFinish(t *testing.T) {
	t.Parallel()
	finish := make(chan struct{})
	receiver := hubtest.NewReceiver(t, func(http.ResponseWriter, hubtest.Call) { <-finish })
	hub := hubtest.Start(t, receiverConfig+`
agents:
  plain: {steps: [{call: out}]}
  serial: {queue: SYNC_QUEUE_1, steps: [{call: out}]}
`, "RECEIVER", receiver.URL)
	ids := []string{hub.Send("plain", ""), hub.Send("serial", "")}
	receiver.Await(2)
	require.NoError(t, hub.Cmd.Process.Signal(syscall.SIGTERM))
	hub.AwaitOutput(t, "stopping")
	close(finish)
	<-hub.Exited
	require.Zero(t, hub.Cmd.ProcessState.ExitCode())

	hub.Serve()
	for _, id := range ids {
		hub.Await(id, job.Done)
	}
	require.Len(t, receiver.Calls(), 2)
}

func TestAFolderOfAnotherFormatIsLeftAlone(t *testing.T) {
	t.Parallel()
	hub := hubtest.New(t, "agents: {a: {output: 1}}")
	hub.WriteFile(".undercover/FORMAT", "undercover 2, temporal 9.9, visibility 9.9\n")
	output, code := hub.Try("serve")
	require.Equal(t, 1, code)
	require.Contains(t, output, `has the format "undercover 2`)
	entries, err := os.ReadDir(filepath.Join(hub.Dir, ".undercover"))
	require.NoError(t, err)
	require.Len(t, entries, 1)
}
