package e2e

import (
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

const clusterConfig = receiverConfig + `
agents:
  free:
    steps:
      - {call: out, path: /first, body: "${ input.n }"}
      - {call: out, path: /second, body: "${ input.n }"}
  keyed:
    id: ${ input.n }
    steps: [{call: out, path: /keyed, body: "${ input.n }"}]
  ordered:
    id: ${ input.n }
    queue: SYNC_QUEUE_1
    steps: [{call: out, path: /ordered, body: "${ input.n }"}]
`

// cluster is a Temporal server of its own, on PostgreSQL.
type cluster struct {
	*hubtest.Process
	t    *testing.T
	args []string
}

func newCluster(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{t: t, args: []string{hubtest.Postgres(t)}}
	for range 4 {
		c.args = append(c.args, hubtest.FreeAddress(t))
	}
	c.serve()
	return c
}

func (c *cluster) serve() {
	// The server gives up on a start that takes 15 s, as it may on a busy machine.
	for tries := 0; tries < 3; tries++ {
		c.Process = hubtest.Launch(c.t, hubtest.Command("", nil, hubtest.Build(c.t, "./internal/engine/testcluster"), c.args...))
		if c.Prints(c.t, "Temporal is running") {
			return
		}
	}
	c.t.Fatal("the server didn't start")
}

// hub prepares a process that uses a namespace of the cluster.
func (c *cluster) hub(namespace, receiver string) *hubtest.Hub {
	hub := hubtest.New(c.t, clusterConfig, "RECEIVER", receiver, "TEMPORAL_ADDRESS", c.args[1], "TEMPORAL_NAMESPACE", namespace)
	hub.Temporal = c.args[1]
	return hub
}

func (c *cluster) addNamespace(name string) {
	service := c.hub(name, "").Client().WorkflowService()
	_, err := service.RegisterNamespace(c.t.Context(), &workflowservice.RegisterNamespaceRequest{
		Namespace: name, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	})
	require.NoError(c.t, err)
	hubtest.Eventually(c.t, "the namespace", func() bool {
		_, err := service.CountWorkflowExecutions(c.t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Namespace: name})
		return err == nil
	})
}

// gate stands before the cluster as a hosted one's front door does: it speaks TLS, wants an API
// key, and gives no operator rights. It returns the variables that lead a hub through it.
func (c *cluster) gate() map[string]string {
	key := rand.Text()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: c.args[1]})
	transport := &http.Transport{Protocols: &http.Protocols{}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	proxy.Transport = transport
	proxy.FlushInterval = 0
	proxy.ErrorLog = log.New(&hubtest.Output{}, "", 0)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key || strings.Contains(r.URL.Path, "OperatorService") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		// A gRPC error is one frame of headers, which the proxy would otherwise send in two.
		proxy.ServeHTTP(unflushed{w}, r)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, proxy.ErrorLog
	server.StartTLS()
	c.t.Cleanup(func() { _ = server.Config.Close() })
	authority := filepath.Join(c.t.TempDir(), "ca.pem")
	require.NoError(c.t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return map[string]string{"TEMPORAL_ADDRESS": server.Listener.Addr().String(), "TEMPORAL_API_KEY": key, "TEMPORAL_TLS_SERVER_CA_CERT_PATH": authority}
}

type unflushed struct{ http.ResponseWriter }

// clusterSender sends events as a careful partner does: to either API, until one acknowledges.
type clusterSender struct {
	t     *testing.T
	apis  []string
	jobs  sync.Map // the id of each acknowledged job, to its agent
	acked atomic.Int64
}

func (s *clusterSender) send(agent string, n int) {
	for try, pause := n, time.Tick(100*time.Millisecond); s.t.Context().Err() == nil; try++ {
		response, _ := hubtest.Do(http.MethodPost, s.apis[try%2]+"/events/"+agent, fmt.Sprintf(`{"n":%d}`, n))
		if response.Status == http.StatusAccepted {
			s.jobs.Store(response.Jobs()[0].ID, agent)
			s.acked.Add(1)
			return
		}
		<-pause
	}
}

func (s *clusterSender) awaitMore() {
	enough := s.acked.Load() + int64(hubtest.Scale(6, 120))
	hubtest.Eventually(s.t, "more acknowledgments", func() bool { return s.acked.Load() >= enough })
}

func TestClusterLosesNothingWhenEachProcessIsKilled(t *testing.T) {
	t.Parallel()
	receiver, temporal := hubtest.NewReceiver(t, nil), newCluster(t)
	gate := temporal.gate()
	temporal.addNamespace("hub")

	var hubs []*hubtest.Hub
	for i, part := range []string{"api", "worker", "api", "worker"} {
		hub := temporal.hub("hub", receiver.URL)
		if i == 0 {
			clusterRefusals(t, temporal, gate)
		} else if i >= 2 {
			maps.Copy(hub.Env, gate)
		}
		hubs = append(hubs, hub.Serve("--only", part))
	}

	sender := &clusterSender{t: t, apis: []string{hubs[0].Events, hubs[2].Events}}
	stopLoose := hubtest.Steady(t, hubtest.Scale(6, 30), func(n int) { sender.send([]string{"free", "keyed"}[n%2], n/2) })
	var order sync.Mutex
	ordered := 0
	stopOrdered := hubtest.Steady(t, hubtest.Scale(1, 2), func(int) {
		order.Lock()
		defer order.Unlock()
		sender.send("ordered", ordered)
		ordered++
	})
	for _, hub := range hubs {
		sender.awaitMore()
		hub.Kill()
		sender.awaitMore()
		hub.Serve()
	}
	temporal.Kill()
	unready, code := hubs[0].Try("ready")
	require.Equal(t, 1, code, unready)
	temporal.serve()
	sender.awaitMore()
	loose, _ := stopLoose(), stopOrdered()

	for id := range sender.jobs.Range {
		hubs[2].Await(id.(string), job.Done)
	}
	delivered := map[string][]int{}
	for _, call := range receiver.Calls() {
		n, _ := strconv.Atoi(call.Body)
		delivered[call.URI] = append(delivered[call.URI], n)
	}
	require.True(t, slices.IsSorted(delivered["/ordered"]), "%v", delivered["/ordered"])
	wanted := 0
	for path, count := range map[string]int{"/first": (loose + 1) / 2, "/second": (loose + 1) / 2, "/keyed": loose / 2, "/ordered": ordered} {
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(delivered[path]))), count, path)
		wanted += count
	}
	hubs[0].AwaitJobs("agent=keyed", loose/2)
	t.Logf("%d events, %d calls, of which %d were repeats", sender.acked.Load(), len(receiver.Calls()), len(receiver.Calls())-wanted)
}

// clusterRefusals needs a namespace in which no hub has yet registered its search attributes.
func clusterRefusals(t *testing.T, temporal *cluster, gate map[string]string) {
	t.Helper()
	for _, c := range []struct{ variable, text, want string }{
		{"TEMPORAL_NAMESPACE", "hub", "run: temporal operator search-attribute create --namespace hub --name UndercoverAgent --type Keyword"},
		{"TEMPORAL_NAMESPACE", "missing", `reading the namespace "missing"`},
		{"TEMPORAL_API_KEY", "a-wrong-key", "403"},
	} {
		hub := temporal.hub("hub", "http://127.0.0.1:1")
		maps.Copy(hub.Env, gate)
		hub.Env[c.variable] = c.text
		output, code := hub.Try("serve")
		require.Equal(t, 1, code)
		require.Contains(t, output, c.want)
		require.NotContains(t, output, hub.Env["TEMPORAL_API_KEY"])
	}
}
