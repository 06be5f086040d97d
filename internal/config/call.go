package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/core/job"
)

func (c *Checker) call(step *Step, s scope, owner string) {
	c.args(step)
	connector := Lookup(c, step.At("call"), owner, "connector", step.Call, c.Connectors)
	if connector == nil || connector.Kind == "" {
		return
	}
	c.keysFor(step.Source, reflect.TypeFor[Step](), connector)
	c.statuses(step.At("accept"), step.Accept, connector)
	// What a connector says about how its calls are made belongs to a job's steps.
	if connector.queues(step) {
		step.Mode, step.Outbox = QueueMode, &connector.Outbox
	}
	step.Via, step.Keys = connector.Kind, connectorKinds[connector.Kind].Keys()
	c.decodeKind(step.Source, step.Keys, false)
	c.templates(step.Source, step.Keys, s)
	step.Keys.Check(c, step, connector)
	step.StoredKeys = job.Marshal(step.Keys)
}

// readKeys gives the calls among some stored steps their Keys.
func readKeys(steps []*Step) error {
	for _, step := range steps {
		if err := readKeys(step.Steps); err != nil {
			return err
		}
		if step.Via == "" {
			continue
		}
		kind, known := connectorKinds[step.Via]
		if !known {
			return fmt.Errorf("this version has no %q connector", step.Via)
		}
		step.Keys = kind.Keys()
		if step.StoredKeys != nil {
			if err := job.Unmarshal(step.StoredKeys, step.Keys); err != nil {
				return err
			}
		}
	}
	return nil
}

// keysFor reports the keys of a step, or of an integration's target, that its kind of connector doesn't take.
func (c *Checker) keysFor(at Source, keys reflect.Type, connector *Connector) {
	for _, f := range Fields(keys) {
		kinds := f.Connectors()
		if kinds != nil && at.Has(f.Key) && !slices.Contains(kinds, connector.Kind) {
			c.Note(at.At(f.Key), "`%s` is for `%s` connectors, and %q is `%s`.", f.Key, strings.Join(kinds, "` and `"), connector.Name, connector.Kind)
		}
	}
}

// FormatOf is the format that a content type calls for, if it isn't the default.
func FormatOf(contentType string) job.Format {
	media, _, _ := strings.Cut(contentType, ";")
	media = strings.ToLower(strings.TrimSpace(media))
	switch {
	case media == "application/x-www-form-urlencoded":
		return job.FormFormat
	case strings.HasSuffix(media, "/xml") || strings.HasSuffix(media, "+xml"):
		return job.XMLFormat
	}
	return ""
}
