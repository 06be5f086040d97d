// Package e2e tests the built binary from outside, as senders, receivers and operators meet it.
package e2e

import (
	"os"
	"testing"

	"github.com/undercover/undercover/internal/test/hubtest"
)

func TestMain(m *testing.M) { os.Exit(hubtest.Main(m)) }

// receiverConfig begins a config with the connector `out`, which retries quickly.
const receiverConfig = `
connectors:
  out:
    http: ${ env.RECEIVER }
    retry: {delay: 20ms, max_delay: 100ms}
`
