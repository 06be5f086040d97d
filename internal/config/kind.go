package config

import (
	"reflect"
	"slices"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/expression"
)

// A kind of connector or trigger lives in a package of its own, and registers here what a config may say
// of it. Its keys are the tagged fields of its own structs, as for the types in this package.

// ConnectorKind is a kind of connector, as far as a config is concerned.
type ConnectorKind struct {
	// Name is the key that gives a connector's address, and so its kind.
	Name string
	// Settings makes an empty struct for a connector's keys, and Keys one for those of a call to it.
	Settings func() ConnectorSettings
	Keys     func() CallKeys
	// Takes lists the keys of any step that a call to it may have too: format, accept and args.
	Takes []string
	// Results lists the fields of a call's result.
	Results []string
	// Statuses describes those of its answers. It is nil if they have none.
	Statuses *StatusRange
}

// StatusRange is the numbers that `accept` and `retry.on` may list. What names one, as in "an exit code".
type StatusRange struct {
	What            string
	Lowest, Highest int
}

// ConnectorSettings are the keys that are particular to a kind of connector.
type ConnectorSettings interface {
	// Check reports faults, fills in defaults, and tells c.Secrets of the credentials.
	Check(c *Checker, connector *Connector)
}

// CallKeys are the keys of a call that are particular to a kind of connector. Jobs store them, as JSON, with their step.
type CallKeys interface {
	Check(c *Checker, step *Step, connector *Connector)
	// Fill evaluates them into a call.
	Fill(call *job.Call, step *Step, scope expression.Scope, event *job.Event) error
}

// Trigger is what starts an agent. Its struct has one key, which is the name of its kind.
type Trigger interface {
	// Check reports faults, and lists the agent under the names by which events find it.
	Check(c *Checker, a *Agent)
	// Describe says it in a few words.
	Describe() string
}

// RequestTrigger is a trigger that senders reach through the inbound listener.
type RequestTrigger interface {
	Endpoint() Endpoint
}

// Endpoint is where requests for an agent go. Match is what else they must have, if anything.
type Endpoint struct{ Method, Path, Match string }

var (
	connectorKinds = map[string]ConnectorKind{}
	triggerKinds   = map[string]func() Trigger{}
)

// RegisterConnector adds a kind. Call it from an init function.
func RegisterConnector(kind ConnectorKind) { connectorKinds[kind.Name] = kind }

// RegisterTrigger adds a kind. Call it from an init function.
func RegisterTrigger(name string, settings func() Trigger) { triggerKinds[name] = settings }

// kindFields lists the keys that kinds add to one of this package's structs, each once, with the kinds that have it.
func kindFields(t reflect.Type) (fields []Field) {
	add := func(kind string, keys any) {
		for _, f := range ownFields(reflect.TypeOf(keys).Elem()) {
			i := slices.IndexFunc(fields, func(other Field) bool { return other.Key == f.Key })
			if i < 0 {
				i, fields = len(fields), append(fields, f)
			}
			fields[i].of = append(fields[i].of, kind)
		}
	}
	switch t {
	case reflect.TypeFor[Connector]():
		for _, kind := range Sorted(connectorKinds) {
			add(kind.Name, kind.Settings())
		}
	case reflect.TypeFor[Step]():
		for _, kind := range Sorted(connectorKinds) {
			add(kind.Name, kind.Keys())
		}
	case reflect.TypeFor[Agent]():
		for _, name := range Names(triggerKinds) {
			add(name, triggerKinds[name]())
		}
	}
	for i := range fields {
		fields[i].inCall = t == reflect.TypeFor[Step]()
	}
	return fields
}

// decodeKind fills a kind's struct from those keys of a connector, step or agent that it has.
func (c *Checker) decodeKind(at Source, keys any, withEnv bool) {
	d, target := c.decoder, reflect.ValueOf(keys).Elem()
	d.file, d.withEnv = at.file, withEnv
	for _, f := range ownFields(target.Type()) {
		if at.Has(f.Key) {
			d.field(at.At(f.Key).node, target, f)
		}
	}
	d.withEnv = false
}
