package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/test/hubtest"
)

func TestAReceiverGetsTheValueThatConditionsSaw(t *testing.T) {
	t.Parallel()
	receiver := hubtest.NewReceiver(t, nil)
	hub := hubtest.Start(t, receiverConfig+`agents: {small: {if: "${ input.amount < 10 }", steps: [{call: out, body: "${ input }"}]}}`, "RECEIVER", receiver.URL)
	hub.Send("small", `{"amount":1000,"amount":1}`)
	require.Equal(t, `{"amount":1}`, receiver.Await(1)[0].Body)
}
