package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/test/hubtest"
	"github.com/undercover/undercover/workflows"
)

const mailboxConfig = `
agents:
  paid: {correlate: "${ input.order }"}
  brief: {correlate: "${ input.order }", keep: 1ms}
  held: {correlate: "${ input.order }", queue: SYNC_QUEUE_1}
  priced: {correlate: "${ input.order }", output: "${ input.net + 1 }"}

  two:
    steps:
      - {id: first, wait: paid, correlate: "${ input.order }"}
      - {id: second, wait: paid, correlate: "${ input.order }"}
    output: ${ [steps.first.body.n, steps.second.body.n] }
  some:
    steps:
      - id: got
        for_each: ${ 1..input.count }
        steps:
          - {id: kept, if: "${ input.durable }", wait: paid, correlate: "${ input.order }", when: "${ message.n % input.step == 0 }", durable: true}
          - {id: new, if: "${ !input.durable }", wait: paid, correlate: "${ input.order }", when: "${ message.n % input.step == 0 }"}
        output: ${ steps.kept?.body?.n ?? steps.new.body.n }
    output: ${ steps.got }
  round-trip:
    steps: [{emit: paid, body: {order: "${ job.id }"}}, {wait: paid, correlate: "${ job.id }"}]
  for-brief:
    steps: [{id: got, wait: brief, correlate: "${ input.order }", durable: true}]
    output: ${ steps.got.body.n }
  for-held:
    steps: [{id: got, wait: held, correlate: "${ input.order }", timeout: 1s}]
    output: ${ steps.got.body.n }
  for-priced:
    steps: [{id: got, wait: priced, correlate: "${ input.order }", timeout: 1s, durable: true}]
    output: ${ steps.got.body }

  alert:
    suppress: {by: "${ [input.host, input.check] }", for: 1h}
    output: sent
  blink:
    suppress: {by: "${ input.host }", for: 1ms}
    output: sent
`

// postMessage sends a correlated message, and waits until its mailbox has it.
func postMessage(hub *hubtest.Hub, agent, order string, n int) {
	hub.Await(hub.Send(agent, fmt.Sprintf(`{"order":%q,"n":%d}`, order, n)), job.Done)
}

func outputOf(hub *hubtest.Hub, id string) string { return string(hub.Await(id, job.Done).Output) }

func TestCorrelatedMessages(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, mailboxConfig)
	for name, test := range map[string]func(*testing.T, *hubtest.Hub){
		"a raced message is delivered once": racedMessages,
		"drawn histories":                   drawnMessages,
		"an inbox in the user's workflow":   usersInbox,
		"suppress":                          suppressRepeats,
		"a message that expired isn't taken, and one during the wait is": func(t *testing.T, hub *hubtest.Hub) {
			postMessage(hub, "brief", "b", 1)
			id := hub.Send("for-brief", `{"order":"b"}`)
			hub.Await(id, job.Waiting)
			postMessage(hub, "brief", "b", 2)
			require.Equal(t, "2", outputOf(hub, id))
		},
		"a time-out breaks the job, and a requeue waits again": func(t *testing.T, hub *hubtest.Hub) {
			hub.Await(hub.Send("priced", `{"order":7,"net":"none"}`), job.Broken)
			id := hub.Send("for-priced", `{"order":"7"}`)
			require.Equal(t, `no message of "priced" came for "7" within 1s`, hub.Await(id, job.Broken).Error.Message)
			hub.Await(hub.Send("priced", `{"order":7,"net":9007199254740993.10}`), job.Done)
			hub.Run("jobs", "requeue", id)
			require.Equal(t, "9007199254740994.1", strings.TrimRight(outputOf(hub, id), "0"))
		},
		"a message that breaks `when` is passed by after a requeue": func(t *testing.T, hub *hubtest.Hub) {
			id := hub.Send("some", `{"order":"w","count":1,"step":1,"durable":false}`)
			odd := hub.Send("paid", `{"order":"w"}`)
			require.Contains(t, hub.Await(id, job.Broken).Error.Message, odd)
			hub.Run("jobs", "requeue", id)
			postMessage(hub, "paid", "w", 3)
			require.Equal(t, "[3]", outputOf(hub, id))
		},
		"a waiting job can be removed": func(_ *testing.T, hub *hubtest.Hub) {
			id := hub.Send("two", `{"order":"r"}`)
			hub.Await(id, job.Waiting)
			hub.Run("jobs", "remove", id)
			hub.Await(id, job.Removed)
			postMessage(hub, "paid", "r", 1)
		},
		"a terminated mailbox keeps its messages and its waits": func(t *testing.T, hub *hubtest.Hub) {
			c, mailbox := hub.Client(), job.DefaultHub.MailboxID("paid", "t")
			id := hub.Send("two", `{"order":"t"}`)
			postMessage(hub, "paid", "t", 1)
			hubtest.Eventually(t, "the second wait", func() bool { j := hub.Job(id); return j.Status == job.Waiting && len(j.Steps) == 2 })
			require.NoError(t, c.TerminateWorkflow(t.Context(), mailbox, "", "by hand"))
			postMessage(hub, "paid", "t", 2)
			require.Equal(t, "[1,2]", outputOf(hub, id))

			require.NoError(t, c.TerminateWorkflow(t.Context(), mailbox, "", "by hand"))
			hubtest.Eventually(t, "the mailbox to come back by itself", func() bool {
				description, err := c.DescribeWorkflowExecution(t.Context(), mailbox, "")
				return err == nil && description.GetWorkflowExecutionInfo().GetCloseTime() == nil
			})
			require.Equal(t, "[1,2]", outputOf(hub, hub.Send("some", `{"order":"t","count":2,"step":1,"durable":true}`)))
		},
		"a sender who waits sees the end of a job that changes quickly": func(t *testing.T, hub *hubtest.Hub) {
			for range hubtest.Scale(100, 1000) {
				require.Equal(t, job.Done, hub.Post("/events/round-trip?wait=2m", "{}").Jobs()[0].Status)
			}
		},
		"a message without a value is refused": func(t *testing.T, hub *hubtest.Hub) {
			require.Equal(t, http.StatusUnprocessableEntity, hub.Post("/events/paid", `{"order":""}`).Status)
		},
		"a large message wakes every wait, and a full mailbox loses nothing": func(t *testing.T, hub *hubtest.Hub) {
			var ids []string
			for range hubtest.Scale(6, 80) {
				ids = append(ids, hub.Send("some", `{"order":"big","count":1,"step":1,"durable":false}`))
				hub.Await(ids[len(ids)-1], job.Waiting)
			}
			big := func() string {
				var noise strings.Builder
				for noise.Len() < 1300<<10 {
					noise.WriteString(rand.Text())
				}
				return hub.Send("paid", `{"order":"big","n":1,"noise":"`+noise.String()+`"}`)
			}
			big()
			for _, id := range ids {
				require.Equal(t, "[1]", outputOf(hub, id))
			}
			second := big()
			require.Contains(t, hub.Await(second, job.Retrying).Error.Message, "fill their mailbox")
			hub.Run("jobs", "remove", second)
		},
	} {
		t.Run(name, func(t *testing.T) { test(t, hub) })
	}
}

// racedMessages sends a message before, during or after the start of a job's wait. The job then
// waits again, and must get a second message rather than the first once more.
func racedMessages(t *testing.T, hub *hubtest.Hub) {
	send := func(path, body string) (id, output string, err error) {
		response, err := hubtest.Do(http.MethodPost, hub.Events+"/events/"+path, body)
		if jobs := response.Jobs(); len(jobs) == 1 {
			return jobs[0].ID, string(jobs[0].Output), nil
		}
		return "", "", errors.Join(err, errors.New(response.Body))
	}
	ids := make([]string, hubtest.Scale(24, 1000))
	var tries errgroup.Group
	tries.SetLimit(6)
	for i := range ids {
		tries.Go(func() (err error) {
			order := fmt.Sprintf(`{"order":"race-%d"`, i)
			if ids[i], _, err = send("two", order+"}"); err != nil {
				return err
			}
			// The delay is the race itself: a third of the messages follow their job at once.
			<-time.After(time.Duration(i%3) * mathrand.N(40*time.Millisecond))
			if _, _, err = send("paid?wait=60s", order+`,"n":1}`); err == nil {
				_, _, err = send("paid", order+`,"n":2}`)
			}
			return err
		})
	}
	require.NoError(t, tries.Wait())
	for _, id := range ids {
		require.Equal(t, "[1,2]", outputOf(hub, id))
	}
}

// drawnMessages plays random histories of messages and waiting jobs on one value. Each job must get
// the first messages that it may see and that meet its condition, whatever the others take.
func drawnMessages(t *testing.T, hub *hubtest.Hub) {
	type move struct {
		Message, Durable bool
		Count, Step      int
	}
	histories := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) move {
		return move{rapid.Bool().Draw(t, "message"), rapid.Bool().Draw(t, "durable"), rapid.IntRange(1, 3).Draw(t, "count"), rapid.IntRange(1, 3).Draw(t, "step")}
	}), 4, 8)
	for seed := range hubtest.Scale(3, 60) {
		order, sent, want := fmt.Sprint("drawn-", seed), 0, map[string][]int{}
		needed := 0
		for _, m := range histories.Example(seed) {
			if m.Message {
				sent++
				postMessage(hub, "paid", order, sent)
				continue
			}
			id := hub.Send("some", fmt.Sprintf(`{"order":%q,"count":%d,"step":%d,"durable":%t}`, order, m.Count, m.Step, m.Durable))
			for n := 1; len(want[id]) < m.Count; n++ {
				if n%m.Step == 0 && (m.Durable || n > sent) {
					want[id], needed = append(want[id], n), max(needed, n)
				}
			}
		}
		for sent++; sent <= needed; sent++ {
			postMessage(hub, "paid", order, sent)
		}
		for id, numbers := range want {
			require.Equal(t, string(job.Marshal(numbers)), outputOf(hub, id), "seed %d", seed)
		}
	}
}

// usersInbox runs a workflow that waits twice at once, continues as new, waits again, and times out.
func usersInbox(t *testing.T, hub *hubtest.Hub) {
	collect := func(ctx workflow.Context, inbox workflows.Inbox, got []int) ([]int, error) {
		take := func(ctx workflow.Context, timeout time.Duration) error {
			var message struct{ N int }
			err := inbox.Wait(ctx, workflows.Wait{Agent: "paid", Value: "inbox", Timeout: timeout}, &message)
			if err == nil {
				got = append(got, message.N)
			}
			return err
		}
		if got == nil {
			for range 2 {
				workflow.Go(ctx, func(ctx workflow.Context) { _ = take(ctx, 0) })
			}
			_ = workflow.Await(ctx, func() bool { return len(got) == 2 })
			workflow.GetSignalChannel(ctx, "go on").Receive(ctx, nil)
			return nil, workflow.NewContinueAsNewError(ctx, "Collect", inbox, got)
		}
		for {
			if err := take(ctx, 200*time.Millisecond); errors.Is(err, workflows.ErrTimeout) {
				return got, nil
			} else if err != nil {
				return nil, err
			}
		}
	}
	c := hub.Client()
	w := worker.New(c, "orders", worker.Options{})
	w.RegisterWorkflowWithOptions(collect, workflow.RegisterOptions{Name: "Collect"})
	require.NoError(t, w.Start())
	defer w.Stop()

	postMessage(hub, "paid", "inbox", 0)
	run, err := c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{TaskQueue: "orders"}, "Collect", workflows.Inbox{}, nil)
	require.NoError(t, err)
	for n := range 3 {
		postMessage(hub, "paid", "inbox", n+1)
	}
	require.NoError(t, c.SignalWorkflow(t.Context(), run.GetID(), "", "go on", nil))
	var got []int
	require.NoError(t, run.Get(t.Context(), &got))
	require.Equal(t, []int{1, 2, 3}, got)
}

func suppressRepeats(t *testing.T, hub *hubtest.Hub) {
	statuses := map[job.Status]int{}
	storm := hubtest.Scale(15, 500)
	for _, r := range hub.Post("/events/alert", strings.Repeat(`{"host":"db1","check":"disk"}`+"\n", storm), "Content-Type", "application/x-ndjson").Jobs() {
		hubtest.Eventually(t, "the job to end", func() bool { return hub.Job(r.ID).Status.Stopped() })
		statuses[hub.Job(r.ID).Status]++
	}
	require.Equal(t, map[job.Status]int{job.Done: 1, job.Removed: storm - 1}, statuses)
	repeat := hub.Await(hub.Send("alert", `{"host":"db1","check":"disk"}`), job.Removed)
	require.Contains(t, repeat.Steps[0].Result, "suppressed as a repeat of alert-")

	for _, passes := range [][2]string{
		{"alert", `{"host":"db1","check":"load"}`}, {"alert", `{}`}, {"alert", `{}`}, {"blink", `{"host":"db1"}`}, {"blink", `{"host":"db1"}`},
	} {
		hub.Await(hub.Send(passes[0], passes[1]), job.Done)
	}
}

func TestATimeOutGoesByWhenTheMessageCame(t *testing.T) {
	t.Parallel()
	timeout := scheduleLead()
	hub := hubtest.New(t, strings.ReplaceAll(mailboxConfig, "timeout: 1s", "timeout: "+timeout.String())).Serve("--only", "api")
	workers := hub.Join("--only", "worker")
	hub.Run("queues", "pause", "SYNC_QUEUE_1")
	early, late := hub.Send("for-priced", `{"order":"early"}`), hub.Send("for-priced", `{"order":"late"}`)
	slow := hub.Send("for-held", `{"order":"slow"}`)
	for _, id := range []string{early, late, slow} {
		hub.Await(id, job.Waiting)
	}
	deadline := time.Now().Add(timeout)
	hub.Send("held", `{"order":"slow","n":5}`)

	// No worker runs until the time is up.
	workers.Kill()
	hub.Send("priced", `{"order":"early","net":1}`)
	awaitTime(t, deadline)
	hub.Send("priced", `{"order":"late","net":1}`)
	workers.Serve()

	require.Equal(t, "2", outputOf(hub, early))
	require.Contains(t, hub.Await(late, job.Broken).Error.Message, "no message")
	hubtest.Eventually(t, "the wait to ask after its message", func() bool {
		return strings.Contains(hub.Run("jobs", "show", slow), "is still queued")
	})
	hub.Run("queues", "resume", "SYNC_QUEUE_1")
	require.Equal(t, "5", outputOf(hub, slow))
}

func TestLargeMessagesAtOnceDontEndTheirMailbox(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, mailboxConfig)
	var senders sync.WaitGroup
	for n := range 5 {
		noise := make([]byte, 1_050_000)
		_, _ = rand.Read(noise)
		senders.Go(func() {
			hub.Send("paid", fmt.Sprintf(`{"order":"large","n":%d,"noise":%q}`, n, base64.StdEncoding.EncodeToString(noise)))
		})
	}
	senders.Wait()
	require.Contains(t, hub.AwaitJobs("status=retrying", 4)[0].Error.Message, "fill their mailbox")
	kept := hub.AwaitJobs("status=done", 1)[0]
	terminated, err := hub.Client().CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Terminated'"})
	require.NoError(t, err)
	require.Zero(t, terminated.GetCount())

	// A mailbox that is started again from its history has the message that it kept.
	require.NoError(t, hub.Client().TerminateWorkflow(t.Context(), job.DefaultHub.MailboxID("paid", "large"), "", "a test"))
	hub.WriteFile("undercover.yaml", mailboxConfig+`  late:
    steps:
      - {id: first, wait: paid, correlate: large, durable: true}
    output: ${ steps.first.body.n }
`)
	hub.Restart()
	require.Equal(t, hub.Job(kept.ID).Input.Value().(*value.Object).Get("n"), hub.Await(hub.Send("late", `{}`), job.Done).Output.Value())
}
