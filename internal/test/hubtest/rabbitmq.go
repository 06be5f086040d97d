package hubtest

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// BrokerPassword is that of the user hub at a test's broker.
const BrokerPassword = "broker-password-9f3a"

// Broker is a RabbitMQ server.
type Broker struct {
	*Process
	// URL outlasts restarts.
	URL string

	tb  testing.TB
	dir string
	env []string
}

// RabbitMQ starts an empty broker. settings are further lines of its rabbitmq.conf.
func RabbitMQ(tb testing.TB, settings ...string) *Broker {
	tb.Helper()
	Need(tb, "rabbitmq-server")
	dir, address := tb.TempDir(), FreeAddress(tb)
	port := func() string { _, port, _ := net.SplitHostPort(FreeAddress(tb)); return port }
	b := &Broker{URL: "amqp://hub:" + BrokerPassword + "@" + address, tb: tb, dir: dir, env: []string{
		"HOME=" + dir, "ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT=" + port(), "RABBITMQ_DIST_PORT=" + port(), "RABBITMQ_NODENAME=test@localhost",
		"RABBITMQ_CONFIG_FILE=" + filepath.Join(dir, "rabbitmq.conf"), "RABBITMQ_ENABLED_PLUGINS_FILE=" + filepath.Join(dir, "plugins"),
		"RABBITMQ_MNESIA_BASE=" + dir, "RABBITMQ_LOG_BASE=" + dir, "RABBITMQ_LOGS=-",
		// With this the script becomes the server, so that a signal reaches it.
		"RABBITMQ_ALLOW_INPUT=1",
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-noinput +S 1 +sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}",
	}}
	settings = append(settings, "listeners.tcp.1 = "+address, "default_user = hub", "default_pass = "+BrokerPassword, "")
	require.NoError(tb, os.WriteFile(filepath.Join(dir, "rabbitmq.conf"), []byte(strings.Join(settings, "\n")), 0o600))
	// Left to itself, Erlang would start a port mapper that outlives the test.
	Launch(tb, Command(dir, b.env, Need(tb, "epmd")))
	b.Serve()
	return b
}

// Serve starts the broker, again if it was stopped, and waits until it is ready.
func (b *Broker) Serve() {
	b.tb.Helper()
	b.Process = Launch(b.tb, Command(b.dir, b.env, Need(b.tb, "rabbitmq-server")))
	b.AwaitOutput(b.tb, "Server startup complete")
}
