package e2e

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/store"
	"github.com/undercover/undercover/internal/test/hubtest"
	"github.com/undercover/undercover/starter"
	"github.com/undercover/undercover/worker"
)

// ownProgram is a user's program that has the plugin, with the config in a hub's folder. Its task queue is not that hub's.
func ownProgram(t *testing.T, server *hubtest.Hub, config string, codecs ...converter.PayloadCodec) *starter.Starter {
	payloads := converter.NewCodecDataConverter(converter.GetDefaultDataConverter(), codecs...)
	quiet := slog.New(slog.DiscardHandler)
	temporal, err := client.Dial(client.Options{HostPort: server.Temporal, DataConverter: payloads, Logger: log.NewStructuredLogger(quiet)})
	require.NoError(t, err)
	t.Cleanup(temporal.Close)
	hub := newStarter(t, temporal, config, starter.Options{TaskQueue: "own", DataConverter: payloads, Logger: quiet})
	w := sdkworker.New(temporal, hub.TaskQueue(), sdkworker.Options{Plugins: []sdkworker.Plugin{worker.NewPlugin(hub)}})
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	return hub
}

func newStarter(t testing.TB, temporal client.Client, config string, options starter.Options) *starter.Starter {
	path := filepath.Join(t.TempDir(), "undercover.yaml")
	require.NoError(t, os.WriteFile(path, []byte(config), 0o600))
	cfg, err := starter.LoadConfig(path)
	require.NoError(t, err)
	hub, err := starter.New(t.Context(), temporal, cfg, options)
	require.NoError(t, err)
	t.Cleanup(hub.Close)
	return hub
}

func TestAClientChangesNothing(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, `
queues: {async: {concurrency: 3}}
agents:
  nightly: {schedule: {every: 3650d}, output: 1}
  plain: {output: 1}
`)
	id := hub.Await(hub.Send("plain", ""), job.Done).ID
	hub.AwaitJobs("", 1)
	temporal := hub.Client()
	awaitSchedule(t, temporal, "undercover/nightly", scheduleExists)

	lister := newStarter(t, temporal, "agents: {other: {schedule: {every: 3650d}, output: 1}}", starter.Options{})
	page, err := lister.Jobs(t.Context(), starter.Filter{})
	require.NoError(t, err)
	require.Equal(t, id, page.Jobs[0].ID)
	lister.Close()

	_, err = temporal.ScheduleClient().GetHandle(t.Context(), "undercover/nightly").Describe(t.Context())
	require.NoError(t, err)
	_, err = temporal.ScheduleClient().GetHandle(t.Context(), "undercover/other").Describe(t.Context())
	require.True(t, store.NotFound(err), err)
	for _, event := range historyOf(t, temporal, job.DefaultHub.QueueID("async"), "") {
		if signal := event.GetWorkflowExecutionSignaledEventAttributes(); signal != nil {
			notice, err := job.Decode[job.Notice](converter.GetDefaultDataConverter(), signal.GetInput())
			require.NoError(t, err)
			require.True(t, notice.Rules == nil || notice.Rules.Concurrency == 3, "the queue got other rules")
		}
	}
}

func TestAProgramWithThePluginConsumesAndKeepsSchedules(t *testing.T) {
	t.Parallel()
	receiver, rabbit := hubtest.NewReceiver(t, nil), hubtest.RabbitMQ(t)
	publish(t, rabbit, "orders", brokerMessage("first", `{"n":1}`))
	ownProgram(t, hubtest.Start(t, "agents: {idle: {output: 1}}"), fmt.Sprintf(`
connectors: {out: {http: %q}, broker: {amqp: %q}}
agents:
  orders: {consume: {connector: broker, address: orders}, steps: [{call: out, path: /order, body: "${ input.n }"}]}
  ticking: {schedule: {every: 1s}, steps: [{call: out, path: /tick}]}
`, receiver.URL, rabbit.URL))
	hubtest.Eventually(t, "the message and a tick", func() bool { return len(callsTo(receiver, "/order")) > 0 && len(callsTo(receiver, "/tick")) > 0 })
	require.Equal(t, "1", callsTo(receiver, "/order")[0].Body)
}

// hexCodec doubles the size of each payload.
type hexCodec struct{}

func (hexCodec) Encode(payloads []*commonpb.Payload) (encoded []*commonpb.Payload, _ error) {
	for _, payload := range payloads {
		data, err := payload.Marshal()
		if err != nil {
			return nil, err
		}
		encoded = append(encoded, &commonpb.Payload{Metadata: map[string][]byte{converter.MetadataEncoding: []byte("hex")}, Data: hex.AppendEncode(nil, data)})
	}
	return encoded, nil
}

func (hexCodec) Decode(payloads []*commonpb.Payload) (decoded []*commonpb.Payload, _ error) {
	for _, payload := range payloads {
		if string(payload.GetMetadata()[converter.MetadataEncoding]) == "hex" {
			data, err := hex.AppendDecode(nil, payload.GetData())
			payload = &commonpb.Payload{}
			if err = errors.Join(err, payload.Unmarshal(data)); err != nil {
				return nil, err
			}
		}
		decoded = append(decoded, payload)
	}
	return decoded, nil
}

func TestAResultThatTemporalWontStoreBreaksItsJob(t *testing.T) {
	t.Parallel()
	for name, setUp := range map[string]func(*testing.T, string) *starter.Starter{
		"a codec that grows payloads": func(t *testing.T, config string) *starter.Starter {
			return ownProgram(t, hubtest.Start(t, "agents: {idle: {output: 1}}"), config, hexCodec{})
		},
		"a lower limit": func(t *testing.T, config string) *starter.Starter {
			server := hubtest.New(t, "")
			_, port, _ := strings.Cut(server.Temporal, ":")
			hubtest.Launch(t, hubtest.Command(server.Dir, nil, hubtest.Need(t, "temporal"), "server", "start-dev", "--headless", "--port", port,
				"--dynamic-config-value", "limit.blobSize.error=1000000")).AwaitOutput(t, "Server:")
			return ownProgram(t, server, config)
		},
	} {
		t.Run(name, func(t *testing.T) {
			receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, _ hubtest.Call) {
				w.Header().Set("Content-Type", "application/json")
				_, _ = io.WriteString(w, noiseMessage(1700<<10))
			})
			hub := setUp(t, fmt.Sprintf(`
connectors: {out: {http: %q}}
agents:
  first: {steps: [{id: a, call: out, path: /first}, {call: out, path: /never}], output: "${ steps.a.body }"}
  looped: {steps: [{id: a, for_each: [1, 2], steps: [{call: out, path: /looped}]}], output: "${ steps.a }"}
`, receiver.URL))
			ctx, cancel := context.WithTimeout(t.Context(), hubtest.Patience)
			defer cancel()
			for _, agent := range []string{"first", "looped"} {
				receipts, err := hub.Send(ctx, starter.Event{Message: agent})
				require.NoError(t, err)
				require.NoError(t, hub.Wait(ctx, receipts))
				require.Equal(t, job.Broken, receipts[0].Status)
				require.Contains(t, receipts[0].Error.Message, "the job has no room for 1700 KiB more")
				require.Len(t, callsTo(receiver, "/"+agent), 1)
			}
			require.Empty(t, callsTo(receiver, "/never"))
		})
	}
}
