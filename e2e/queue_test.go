package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

// turnstile is a receiver whose calls can be held, failed or refused by their body.
type turnstile struct {
	*hubtest.Receiver
	mu           sync.Mutex
	held         map[string]chan struct{}
	statuses     map[string][]int
	inside, most map[string]int // calls in flight, by path
}

func newTurnstile(t *testing.T) *turnstile {
	s := &turnstile{held: map[string]chan struct{}{}, statuses: map[string][]int{}, inside: map[string]int{}, most: map[string]int{}}
	s.Receiver = hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		s.mu.Lock()
		s.inside[call.URI]++
		s.most[call.URI] = max(s.most[call.URI], s.inside[call.URI])
		gate, statuses := s.held[call.Body], s.statuses[call.Body]
		if len(statuses) > 0 {
			w.WriteHeader(statuses[0])
			s.statuses[call.Body] = statuses[1:]
		}
		s.mu.Unlock()
		if gate != nil {
			<-gate
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.inside[call.URI]--
	})
	return s
}

// hold makes calls with a body wait until release is called.
func (s *turnstile) hold(body string) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	gate := make(chan struct{})
	s.held[body] = gate
	return func() { close(gate) }
}

// answer sets the statuses of the next calls with a body.
func (s *turnstile) answer(body string, statuses ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.statuses[body] = statuses
}

func (s *turnstile) mostAtOnce(uri string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.most[uri]
}

// arrived lists the bodies that came to a path, with spaces between.
func (s *turnstile) arrived(uri string) string {
	var bodies []string
	for _, call := range callsTo(s.Receiver, uri) {
		bodies = append(bodies, call.Body)
	}
	return strings.Join(bodies, " ")
}

func (s *turnstile) awaitBody(t *testing.T, body string) {
	t.Helper()
	hubtest.Eventually(t, "the call "+body, func() bool { return slices.Contains(s.Bodies(), body) })
}

// queueAgents makes an agent for each queue, with its name, that posts input.say to that path.
func queueAgents(queues ...string) string {
	config := "agents:\n"
	for _, queue := range queues {
		config += fmt.Sprintf("  %s: {queue: %[1]s, order_by: \"${ input.by }\", steps: [{call: out, path: /%[1]s, body: \"${ input.say }\", timeout: 5m}]}\n", queue)
	}
	return config
}

func say(text string) string { return fmt.Sprintf(`{"say":%q}`, text) }

func TestQueues(t *testing.T) {
	t.Parallel()
	receiver := newTurnstile(t)
	now := time.Now().UTC()
	hub := hubtest.Start(t, receiverConfig+fmt.Sprintf(`
queues:
  strict: {concurrency: 1, on_broken: stop}
  valued: {concurrency: 1}
  paced: {rate: 20/s}
  dark: {blackouts: [{from: %s, to: %s}]}
  brief: {blackouts: [{from: %[1]s, to: %[3]s}]}
`, now.Add(-time.Hour).Format(time.RFC3339), now.Add(time.Hour).Format(time.RFC3339), now.Add(8*time.Second).Format(time.RFC3339))+
		queueAgents("SYNC_QUEUE_1", "SYNC_QUEUE_2", "SYNC_QUEUE_3", "strict", "valued", "paced", "dark", "brief", "async")+
		"  plain: {steps: [{call: out, path: /plain, body: plain}]}", "RECEIVER", receiver.URL)
	brief := hub.Send("brief", say("brief"))

	t.Run("twenty in one request stay in order through retries", func(t *testing.T) {
		receiver.answer("n0", 500, 500)
		receipts := ndjson(t, hub, "SYNC_QUEUE_1", 20, func(n int) string { return say(fmt.Sprint("n", n)) })
		hub.Await(receipts[19].ID, job.Done)
		require.Equal(t, "n0 n0 n0 n1 n2 n3 n4 n5 n6 n7 n8 n9 n10 n11 n12 n13 n14 n15 n16 n17 n18 n19", receiver.arrived("/SYNC_QUEUE_1"))
		require.Equal(t, 1, receiver.mostAtOnce("/SYNC_QUEUE_1"))
	})

	t.Run("a sync queue goes on after a broken job", func(t *testing.T) {
		receiver.answer("c1", 400)
		broken := hub.Send("SYNC_QUEUE_2", say("c1"))
		hub.Await(hub.Send("SYNC_QUEUE_2", say("c2")), job.Done)
		hub.Must(http.MethodPost, "/jobs/"+broken+"/requeue", "", nil)
		hub.Await(broken, job.Done)
		require.Equal(t, "c1 c2 c1", receiver.arrived("/SYNC_QUEUE_2"))
	})

	t.Run("on_broken: stop waits for a person", func(t *testing.T) {
		receiver.answer("s1", 400)
		receiver.answer("s2", 400)
		receipts := ndjson(t, hub, "strict", 4, func(n int) string { return say(fmt.Sprint("s", n)) })
		hub.Await(receipts[1].ID, job.Broken)
		hubtest.Eventually(t, "the queue to stop", func() bool { q := hub.Queue("strict"); return q.Running == 0 && q.Depth == 2 })
		q := hub.Queue("strict")
		require.Equal(t, []string{receipts[1].ID}, q.BlockedBy)
		require.Equal(t, receipts[2].ID, q.OldestJob)
		require.Contains(t, hub.Run("queues", "list"), receipts[1].ID)

		hub.Run("jobs", "requeue", receipts[1].ID)
		hub.Await(receipts[2].ID, job.Broken)
		hub.Run("jobs", "remove", receipts[2].ID)
		hub.Await(receipts[3].ID, job.Done)
		require.Equal(t, "s0 s1 s1 s2 s3", receiver.arrived("/strict"))
	})

	for _, queue := range []string{"async", "valued"} {
		t.Run("a broken job stops its value alone on "+queue, func(t *testing.T) {
			receiver.answer(queue+"a0", 400)
			receipts := ndjson(t, hub, queue, 4, func(n int) string {
				return fmt.Sprintf(`{"by":"%c","say":"%s%[1]c%[3]d"}`, 'a'+n%2, queue, n/2)
			})
			hub.Await(receipts[3].ID, job.Done)
			hub.Await(receipts[0].ID, job.Broken)
			require.Equal(t, job.Queued, hub.Job(receipts[2].ID).Status)
			hub.Run("jobs", "requeue", receipts[0].ID)
			hub.Await(receipts[2].ID, job.Done)
			require.True(t, strings.HasSuffix(receiver.arrived("/"+queue), fmt.Sprintf("%sa0 %[1]sa1", queue)))
		})
	}

	t.Run("a value whose call hangs delays no other", func(t *testing.T) {
		release := receiver.hold("hx0")
		receipts := ndjson(t, hub, "async", 4, func(n int) string { return fmt.Sprintf(`{"by":"%c","say":"h%[1]c%d"}`, 'x'+n%2, n/2) })
		hub.Await(hub.Send("async", `{"by":"y","say":"hy2"}`), job.Done)
		require.NotContains(t, receiver.Bodies(), "hx1")
		release()
		hub.Await(receipts[2].ID, job.Done)
	})

	t.Run("pause lets a running job finish, and starts no other", func(t *testing.T) {
		release := receiver.hold("p0")
		receipts := ndjson(t, hub, "SYNC_QUEUE_3", 3, func(n int) string { return say(fmt.Sprint("p", n)) })
		receiver.awaitBody(t, "p0")
		hub.Run("queues", "pause", "SYNC_QUEUE_3")
		hub.Run("queues", "pause", "async")
		plain := hub.Send("plain", "")
		hub.Run("jobs", "remove", receipts[1].ID)
		release()
		hub.Await(receipts[0].ID, job.Done)
		hubtest.Eventually(t, "the queue to rest", func() bool { q := hub.Queue("SYNC_QUEUE_3"); return q.Paused && q.Running == 0 && q.Depth == 1 })
		require.Equal(t, "p0", receiver.arrived("/SYNC_QUEUE_3"))
		require.Equal(t, plain, hub.AwaitJobs("status=queued&queue=async", 1)[0].ID)

		hub.Run("queues", "resume", "SYNC_QUEUE_3")
		hub.Run("queues", "resume", "async")
		hub.Await(receipts[2].ID, job.Done)
		hub.Await(plain, job.Done)
		require.Equal(t, "p0 p2", receiver.arrived("/SYNC_QUEUE_3"))
		require.Equal(t, job.Removed, hub.Job(receipts[1].ID).Status)
	})

	t.Run("rate", func(t *testing.T) {
		sent := time.Now()
		for _, receipt := range ndjson(t, hub, "paced", 21, func(int) string { return say("r") }) {
			hub.Await(receipt.ID, job.Done)
		}
		for n, call := range callsTo(receiver.Receiver, "/paced") {
			require.False(t, call.Time.Before(sent.Add(time.Duration(n)*50*time.Millisecond)), "call %d came early", n)
		}
	})

	t.Run("blackouts", func(t *testing.T) {
		id := hub.Send("dark", say("dark"))
		hub.Await(brief, job.Done)
		require.False(t, callsTo(receiver.Receiver, "/brief")[0].Time.Before(now.Add(8*time.Second).Truncate(time.Second)))
		require.Equal(t, job.Queued, hub.Job(id).Status)
		require.Equal(t, now.Add(time.Hour).Truncate(time.Second), hub.Queue("dark").BlackoutUntil)
	})
}

func TestALimitHoldsThroughRemovalsAndARestart(t *testing.T) {
	t.Parallel()
	receiver := newTurnstile(t)
	hub := hubtest.Start(t, receiverConfig+"queues: {two: {concurrency: 2}}\n"+queueAgents("two"), "RECEIVER", receiver.URL)
	var ids []string
	var releases []func()
	for n := range 5 {
		releases = append(releases, receiver.hold(fmt.Sprint("j", n)))
		ids = append(ids, hub.Send("two", say(fmt.Sprint("j", n))))
	}
	receiver.Await(2)
	hub.Run("jobs", "remove", ids[2])
	hub.Run("jobs", "remove", ids[0])
	releases[0]()
	receiver.awaitBody(t, "j3")
	hub.Kill()
	releases[1]()
	releases[3]()
	hub.Serve()
	releases[4]()
	for _, n := range []int{1, 3, 4} {
		hub.Await(ids[n], job.Done)
	}
	require.Equal(t, 2, receiver.mostAtOnce("/two"))
	require.NotContains(t, receiver.Bodies(), "j2")
	require.Len(t, hub.AwaitJobs("status=removed", 2), 2)
}

func TestTerminatedWorkflowsDontWedgeAQueue(t *testing.T) {
	t.Parallel()
	hubtest.Need(t, "temporal")
	receiver := newTurnstile(t)
	hub := hubtest.Start(t, receiverConfig+queueAgents("SYNC_QUEUE_1", "SYNC_QUEUE_2", "SYNC_QUEUE_3"), "RECEIVER", receiver.URL)
	for queue, name := range map[string]string{"SYNC_QUEUE_1": "own", "SYNC_QUEUE_2": "shared", "SYNC_QUEUE_3": "queue"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			release := receiver.hold(name + "1")
			var ids []string
			if name == "shared" {
				for _, receipt := range ndjson(t, hub, queue, 4, func(n int) string { return say(fmt.Sprint(name, n)) }) {
					ids = append(ids, receipt.ID)
				}
			}
			for n := len(ids); n < 6; n++ {
				ids = append(ids, hub.Send(queue, say(fmt.Sprint(name, n))))
			}
			receiver.awaitBody(t, name+"1")
			victim, fate := hub.Job(ids[1]).WorkflowID, job.Removed
			if name == "queue" {
				victim, fate = "undercover/queue/"+queue+"/0", job.Done
			}
			hub.TemporalCLI("workflow", "terminate", "--workflow-id", victim)
			release()
			for n, id := range ids {
				hub.Await(id, map[bool]job.Status{true: fate, false: job.Done}[n == 1])
			}
			require.Equal(t, fmt.Sprintf("%s0 %[1]s1 %[1]s2 %[1]s3 %[1]s4 %[1]s5", name), receiver.arrived("/"+queue))
			require.Equal(t, 1, receiver.mostAtOnce("/"+queue))
		})
	}
}

// Jobs on a queue without rules don't go through it. These were stored before the pause, while no worker ran.
func TestAPauseHoldsJobsThatNeedNoGrant(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, nil)
	hub := hubtest.New(t, receiverConfig+"agents: {free: {steps: [{call: out}]}}", "RECEIVER", receiver.URL).Serve("--only", "api")
	ndjson(t, hub, "free", 200, func(int) string { return "{}" })
	hub.Run("queues", "pause", "async")
	stealWorkflowTask(t, hub.Client(), job.DefaultHub.QueueID("async")) // so that jobs get to run before their queue does
	hub.Join("--only", "worker")
	hubtest.Eventually(t, "the jobs to enter their queue", func() bool { return hub.Queue("async").Depth == 200 || len(receiver.Calls()) > 0 })
	require.Empty(t, receiver.Calls())
	hub.Run("queues", "resume", "async")
	receiver.Await(200)
}
