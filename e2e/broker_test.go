package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/connector/amqp/broker"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/test/hubtest"
)

const brokerConfig = `
connectors:
  out:
    http: ${ env.RECEIVER }
  broker:
    amqp: ${ env.BROKER }
    retry: {delay: 50ms, max_delay: 200ms}
  secure:
    amqp: ${ env.SECURE }
    tls: {ca: cert.pem}
  locked-out:
    amqp: ${ env.LOCKED_OUT }
    retry: {attempts: 1}

callers:
  jms: {token: jms-token, roles: [sender]}
  other: {token: other-token, roles: [other]}

agents:
  listener:
    consume: {connector: broker, address: eventqueue, format: eventmsg, caller: jms}
  bulk:
    roles: [sender]
    steps: [{call: out, path: /bulk, body: "${ input.n }"}]
  ordered:
    roles: [sender]
    queue: SYNC_QUEUE_1
    steps: [{call: out, path: /ordered, body: "${ input.n }"}]
  guarded:
    roles: [other]
    output: 1

  publish:
    public: true
    steps:
      - {call: secure, address: orders, subject: new, properties: {Region: EU}, body: "${ input }"}
  publish-later:
    public: true
    steps:
      - {id: c, call: broker, mode: queue, address: orders, subject: late, properties: {Region: US, Api-Key: sent-key}, body: "${ input }"}
    output: ${ steps.c.job }
  line:
    consume: {connector: broker, address: line}
    order_by: all
    steps: [{call: out, path: /line, body: "${ input }"}]
  misaddressed:
    public: true
    steps: [{call: broker, address: "/queues/${ input.queue }"}]
  orders:
    consume: {connector: secure, address: orders}
    output: ${ [input, event.subject, event.headers.region] }
  locked-out:
    consume: {connector: locked-out, address: orders}
    steps: [{call: locked-out, address: orders}]
`

// eventMessage is a JMS TextMessage for an even n, and a BytesMessage for an odd one.
func eventMessage(name string, n int) *amqp.Message {
	text := fmt.Sprintf(`<eventmsg><event processApp="HR">%s</event><parameters><parameter><key>n</key><value>%d</value></parameter></parameters></eventmsg>`, name, n)
	if n%2 == 0 {
		return brokerMessage(name+strconv.Itoa(n), text)
	}
	m := brokerMessage(name+strconv.Itoa(n), nil)
	m.Data = [][]byte{[]byte(text)}
	return m
}

func brokerMessage(id string, body any) *amqp.Message {
	return &amqp.Message{Header: &amqp.MessageHeader{Durable: true}, Properties: &amqp.MessageProperties{MessageID: id}, Value: body}
}

// noiseMessage is JSON of about a size, which hardly compresses.
func noiseMessage(size int) string {
	noise := make([]byte, size/4*3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return string(value.JSON(value.Bytes(noise)))
}

// publish returns once the broker has confirmed the messages.
func publish(t *testing.T, b *hubtest.Broker, address string, messages ...*amqp.Message) {
	location, err := url.Parse(b.URL)
	require.NoError(t, err)
	connection, err := broker.Dial(t.Context(), location, nil)
	require.NoError(t, err)
	defer connection.Close()
	sender, err := connection.Sender(t.Context(), address)
	require.NoError(t, err)
	receipts := make([]amqp.SendReceipt, len(messages))
	for i, m := range messages {
		receipts[i], err = sender.SendWithReceipt(t.Context(), m, nil)
		require.NoError(t, err)
	}
	for _, receipt := range receipts {
		state, err := receipt.Wait(t.Context())
		require.NoError(t, err)
		require.IsType(t, &amqp.StateAccepted{}, state)
	}
}

// firstArrivals lists the bodies that came to a path, without the repeats that a crash may cause.
func firstArrivals(r *hubtest.Receiver, uri string) (bodies []string) {
	seen := map[string]bool{}
	for _, call := range r.Calls() {
		if call.URI == uri && !seen[call.Key()] {
			seen[call.Key()], bodies = true, append(bodies, call.Body)
		}
	}
	return bodies
}

func TestBroker(t *testing.T) {
	t.Parallel()
	receiver, secure := hubtest.NewReceiver(t, nil), hubtest.FreeAddress(t)
	hub := hubtest.New(t, brokerConfig, "RECEIVER", receiver.URL)
	issueListenerCertificate(t, hub, "localhost")
	rabbit := hubtest.RabbitMQ(t, "listeners.ssl.1 = "+secure, "ssl_options.verify = verify_none",
		"ssl_options.certfile = "+filepath.Join(hub.Dir, "cert.pem"), "ssl_options.keyfile = "+filepath.Join(hub.Dir, "key.pem"))
	hub.Env["BROKER"], hub.Env["LOCKED_OUT"] = rabbit.URL, strings.Replace(rabbit.URL, "9f3a", "wrong", 1)
	hub.Env["SECURE"] = "amqps://hub:" + hubtest.BrokerPassword + "@" + strings.Replace(secure, "127.0.0.1", "localhost", 1) + "/%2F"

	t.Run("each message makes one job, whatever stops on the way", func(t *testing.T) {
		total, messages := hubtest.Scale(300, 10_000), []*amqp.Message{}
		var ordered []string
		for n := range total {
			name := "bulk"
			if n%10 == 0 {
				name, ordered = "ordered", append(ordered, strconv.Itoa(n))
			}
			messages = append(messages, eventMessage(name, n))
		}
		messages = slices.Insert(messages, 5, brokerMessage("malformed", "<eventmsg><event"), eventMessage("bulk", 1))
		publish(t, rabbit, "eventqueue", messages[:total/2]...)
		hub.Serve()
		receiver.Await(total / 10)
		hub.Kill()
		publish(t, rabbit, "eventqueue", messages[total/2:]...)
		hub.Serve()
		receiver.Await(total / 3)
		rabbit.Signal(syscall.SIGTERM)
		rabbit.Serve()

		for part := range 10 {
			receiver.Await(total * (part + 1) / 10)
		}
		hub.AwaitJobs("agent=ordered&status=done", len(ordered))
		hub.AwaitJobs("agent=bulk&status=done", total-len(ordered))
		require.Len(t, hub.Jobs(""), total+1)
		require.Equal(t, ordered, firstArrivals(receiver, "/ordered"))
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(firstArrivals(receiver, "/bulk")))), total-len(ordered))
	})

	t.Run("a malformed message is a broken job that can be corrected", func(t *testing.T) {
		broken := hub.Job(hub.AwaitJobs("agent=listener&status=broken", 1)[0].ID)
		require.Equal(t, "<eventmsg><event", broken.Input.Value())
		require.Contains(t, broken.Error.Message, "isn't valid XML")
		hub.Must(http.MethodPost, "/jobs/"+broken.ID+"/requeue", value.Text(value.NewObject("input", eventMessage("bulk", -2).Value)), nil)
		hub.AwaitJobs("agent=bulk&status=done&parent="+broken.ID, 1)
	})

	t.Run("a message needs its agent's role, and is kept until that is given", func(t *testing.T) {
		publish(t, rabbit, "eventqueue", eventMessage("guarded", 0))
		refused := hub.Job(hub.AwaitJobs("status=broken&key=guarded0", 1)[0].ID)
		require.Contains(t, refused.Error.Message, "no role")
		hub.WriteFile("undercover.yaml", strings.NewReplacer("roles: [other]\n", "roles: [sender]\n", "eventqueue", "moved").Replace(brokerConfig))
		hub.AwaitOutput(t, "address=moved")
		hub.Must(http.MethodPost, "/jobs/"+refused.ID+"/requeue", "", nil)
		publish(t, rabbit, "moved", eventMessage("guarded", 1))
		hub.AwaitJobs("agent=guarded&status=done", 2)
	})

	t.Run("JSON goes out and comes in", func(t *testing.T) {
		publish(t, rabbit, "orders", brokerMessage("huge", noiseMessage(4<<20)), brokerMessage("cut", `{"id":`))
		sent := hub.Await(hub.Send("publish", `{"id":9007199254740993,"price":19.990}`), job.Done)
		got := hub.Job(hub.AwaitJobs("agent=orders&status=done", 1)[0].ID)
		require.Equal(t, sent.ID+".1", got.Key)
		require.Equal(t, `[{"id":9007199254740993,"price":19.990},"new","EU"]`, string(got.Output))

		broken := hub.AwaitJobs("agent=orders&status=broken", 2)
		require.Contains(t, hub.Job(broken[0].ID).Error.Message+hub.Job(broken[1].ID).Error.Message, "stays at the broker")
		cut := hub.AwaitJobs("key=cut", 1)[0].ID
		require.Contains(t, hub.Operate(http.MethodPost, "/jobs/"+cut+"/requeue", `{"restart":true}`).Body, "isn't valid JSON")
		require.Contains(t, hub.Await(hub.Send("misaddressed", `{"queue":"a/b"}`), job.Broken).Error.Message, "/queues/a%2Fb: amqp:not-found")
	})

	t.Run("a message can be queued", func(t *testing.T) {
		sent := hub.Await(queuedBy(hub, hub.Send("publish-later", `{"price":19.990}`)), job.Done)
		key := value.Text(sent.Output.Value().(*value.Object).Get("message_id"))
		got := hub.Job(hub.AwaitJobs("agent=orders&status=done&key="+key, 1)[0].ID)
		require.Equal(t, `[{"price":19.990},"late","US"]`, string(got.Output))
		requireNowhere(t, hub, got.ID, "sent-key")
	})

	t.Run("messages that are too large stop no others, and don't fill memory", func(t *testing.T) {
		// More than the consumer asks for ahead.
		count, huge := hubtest.Scale(10, 100), noiseMessage(hubtest.Scale(5<<19, 15<<20))
		before := memoryOf(hub, "VmHWM")
		for n := range count {
			publish(t, rabbit, "orders", brokerMessage(fmt.Sprint("huge", n), huge))
		}
		publish(t, rabbit, "orders", brokerMessage("behind", `{}`))
		hub.AwaitJobs("key=behind&status=done", 1)
		hub.AwaitJobs("agent=orders&status=broken", 2+count)
		if !hubtest.Race {
			require.Less(t, memoryOf(hub, "VmHWM")-before, 600)
		}
	})

	t.Run("two processes keep the order, and one takes over from the other", func(t *testing.T) {
		var want []string
		sendMore := func() {
			var messages []*amqp.Message
			for range 30 {
				want = append(want, strconv.Itoa(len(want)))
				messages = append(messages, brokerMessage(want[len(want)-1], want[len(want)-1]))
			}
			publish(t, rabbit, "line", messages...)
			hubtest.Eventually(t, "the calls", func() bool { return len(firstArrivals(receiver, "/line")) == len(want) })
			require.Equal(t, want, firstArrivals(receiver, "/line"))
		}
		const consuming = "agent=line address=line"
		hub.AwaitOutput(t, consuming)
		config, err := os.ReadFile(filepath.Join(hub.Dir, "undercover.yaml"))
		require.NoError(t, err)
		hub.WriteFile("other.yaml", string(config))
		other := hub.Join("--only", "api", "-c", "other.yaml")
		other.AwaitOutput(t, "agent=orders address=orders")
		sendMore()

		reloading(t, hub, "config reloaded", func() {
			reloadByRename(t, hub, strings.Replace(string(config), "order_by: all", "enabled: false", 1))
		})
		sendMore()
		require.Contains(t, other.Output.String(), consuming)
	})

	t.Run("a password that fails is told nowhere", func(t *testing.T) {
		id := hub.Operate(http.MethodPost, "/agents/locked-out/run", "").Jobs()[0].ID
		failed := hub.Await(id, job.Broken)
		require.Contains(t, failed.Error.Message, "locked-out can't be reached")
		hub.AwaitOutput(t, "agent=locked-out error=")
		requireNowhere(t, hub, id, "broker-password")
	})
}
