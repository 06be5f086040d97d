package upgrade

import (
	"cmp"

	"github.com/undercover/undercover/internal/data/value"
)

// kindsByKey tells the kind of an old call's connector from its keys. A call with none of these is evaluated as for HTTP.
var kindsByKey = map[string]string{"address": "amqp", "sql": "sql", "args": "command", "operation": "soap", "action": "soap", "soap_header": "soap"}

// currentPlan returns a plan in which each call has `via`, the kind of its connector.
func currentPlan(stored value.Doc) value.Doc {
	plan, _ := stored.Value().(*value.Object)
	addKinds(plan)
	services, _ := plan.Get("services").(*value.Object)
	for _, service := range services.All() {
		addKinds(service)
	}
	return value.Store(plan)
}

// addKinds sees to the steps of a service or a loop.
func addKinds(parent any) {
	fields, _ := parent.(*value.Object)
	steps, _ := fields.Get("steps").([]any)
	for _, item := range steps {
		addKinds(item)
		step, _ := item.(*value.Object)
		if step.Get("kind") != "call" || step.Get("via") != nil {
			continue
		}
		via := "http"
		for _, key := range step.Keys() {
			via = cmp.Or(kindsByKey[key], via)
		}
		step.Set("via", via)
	}
}
