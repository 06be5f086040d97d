package e2e

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/connector/amqp/broker"
	"github.com/undercover/undercover/internal/test/hubtest"
)

func TestAMessageThatIsTooLargeOutlastsTheBrokersDeliveryLimit(t *testing.T) {
	t.Parallel()
	definitions := filepath.Join(t.TempDir(), "definitions.json")
	require.NoError(t, os.WriteFile(definitions, []byte(`{
		"vhosts": [{"name": "/"}],
		"users": [{"name": "hub", "password": "`+hubtest.BrokerPassword+`", "tags": []}],
		"permissions": [{"user": "hub", "vhost": "/", "configure": ".*", "read": ".*", "write": ".*"}],
		"queues": [{"name": "large", "vhost": "/", "durable": true, "arguments": {"x-queue-type": "quorum", "x-delivery-limit": 3}}]
	}`), 0o600))
	b := hubtest.RabbitMQ(t, "load_definitions = "+definitions)
	publish(t, b, "/queues/large", brokerMessage("large-1", noiseMessage(3<<20)))
	config := func(n int) string {
		return fmt.Sprintf(`
connectors: {broker: {amqp: "${ env.BROKER }", timeout: %ds}}
agents: {large: {consume: {connector: broker, address: /queues/large}, output: 1}}`, n+1)
	}
	hub := hubtest.Start(t, config(0), "BROKER", b.URL)
	id := hub.AwaitJobs("status=broken", 1)[0].ID
	require.Contains(t, hub.Job(id).Error.Message, "stays at the broker")

	// Each change of the connector makes a new connection, on which the message is delivered again.
	for n := 1; n <= 6; n++ {
		hub.WriteFile("undercover.yaml", config(n))
		hubtest.Eventually(t, "a new connection", func() bool { return strings.Count(hub.Output.String(), "msg=consuming") > n })
		publish(t, b, "/queues/large", brokerMessage(fmt.Sprint("behind-", n), "{}"))
		hub.AwaitJobs("status=done", n)
	}
	require.Zero(t, hub.Signal(os.Interrupt))

	address, err := url.Parse(b.URL)
	require.NoError(t, err)
	connection, err := broker.Dial(t.Context(), address, nil)
	require.NoError(t, err)
	defer connection.Close()
	receiver, err := connection.Receiver(t.Context(), "/queues/large")
	require.NoError(t, err)
	publish(t, b, "/queues/large", brokerMessage("last", "{}"))
	require.NoError(t, receiver.IssueCredit(1))
	first, err := receiver.Receive(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, "large-1", first.Properties.MessageID)
}
