package interp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/wire"
)

// benchmark admits an event and runs its job, again and again.
func benchmark(b *testing.B, keys, body string) {
	agent := load(b, b.TempDir(), keys)
	for b.Loop() {
		parsed, err := wire.Read(wire.JSONType, []byte(body))
		require.NoError(b, err)
		j, err := interp.Admit(agent, &interp.Arrival{Event: job.Event{Raw: job.NewRaw([]byte(body))}, Body: parsed})
		require.NoError(b, err)
		runToEnd(b, agent.Plan, j)
		require.Nil(b, j.State.Failure())
	}
}

func BenchmarkJob(b *testing.B) {
	benchmark(b, `if: "${ input.amount > 0 }", id: "order-${ input.id }", order_by: "${ input.customer.id }",
  steps: [{id: save, call: out, path: "/orders/${ input.id }", body: {name: "${ input.customer.name }", total: "${ input.amount * 2 }"}}],
  output: "${ steps.save.body }"`, `{"id":4711,"amount":19.90,"customer":{"id":"c-7","name":"Ada"}}`)
}

// The time should grow in step with the number of items.
func BenchmarkForEach(b *testing.B) {
	for _, items := range []int{10_000, 40_000} {
		b.Run(fmt.Sprint(items, " items"), func(b *testing.B) {
			benchmark(b, `steps: [{id: before, set: "${ input.items }"}, {id: all, for_each: "${ input.items }", steps: [
  {id: one, set: {id: "${ item.id }", same: "${ steps.before[index].id }", of: "${ len(input.items) }"}},
  {call: out, body: "${ steps.one }"}]}]`, `{"items":[`+strings.Repeat(`{"id":7},`, items-1)+`{"id":7}]}`)
		})
	}
}
