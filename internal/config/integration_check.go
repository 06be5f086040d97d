package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/value"
)

// defaultBatch is how many records go in one request.
const defaultBatch = 500

// runScope is what all of an integration's expressions see. Its input is that of the job that runs it.
var runScope = scope{"input": nil, "job": {"id"}}

func (c *Checker) integration(in *Integration) {
	owner := label("integration", in.Name)
	if !in.Has("from") || !in.Has("to") {
		c.Fail(in.Source, "%s needs `from` and `to`.", owner)
		return
	}
	in.Dir = in.Absolute(".")
	in.Queue = cmp.Or(in.Queue, DefaultQueue)
	Lookup(c, in.At("queue"), owner, "queue", in.Queue, c.Queues)
	c.from(&in.From, owner)
	c.uses(in.At("map"), in.Map, runScope.with("record", nil))
	if fields, _ := in.Map.Source().(*value.Object); in.Map != nil && in.Map.Constant() && fields.Len() == 0 {
		c.Fail(in.At("map"), "`map` must be a set of `field: value` lines.")
	}
	c.to(in, owner)
}

func (c *Checker) from(f *From, owner string) {
	c.templates(f.Source, f, runScope)
	c.notation(f.Source, &f.Delimiter, f.Decimal, f.Types)
	switch c.kind(f.Source, f, "`from`", "") {
	case "file":
		f.Format = c.fileFormat(f.Source, f.File, f.Format)
		if _, err := htmlindex.Get(f.Encoding); f.Encoding != "" && err != nil {
			c.Fail(f.At("encoding"), "there is no encoding %q. Usual ones are utf-8, windows-1252, utf-16le and shift_jis.", f.Encoding)
		}
	case "connector":
		connector := c.connectorOf(f.At("connector"), owner, f.Connector, "sql")
		if f.Query == nil && f.Table == "" {
			c.Fail(f.Source, "`from` needs a `query` or a `table`.")
		} else if f.Query != nil && connector != nil {
			connector.Settings.(QueryChecker).CheckQuery(c, f.At("query"), f.Query)
		}
	}
}

// connectorOf looks up a connector that must be of one of some kinds.
func (c *Checker) connectorOf(at Source, owner, name string, kinds ...string) *Connector {
	connector := Lookup(c, at, owner, "connector", name, c.Connectors)
	if connector == nil || connector.Kind == "" {
		return nil
	}
	if !slices.Contains(kinds, connector.Kind) {
		c.Fail(at, "this must be a `%s` connector, and %q is `%s`.", strings.Join(kinds, "` or `"), name, connector.Kind)
		return nil
	}
	return connector
}

func (c *Checker) fileFormat(at Source, file *Template, written records.Format) records.Format {
	literals := file.Literals()
	format := cmp.Or(written, records.FormatOf(literals[len(literals)-1]))
	path, _ := file.Source().(string)
	switch {
	case path == "":
		c.Fail(at.At("file"), "`file` must be a path.")
	case format == "":
		c.Fail(at.At("file"), "the file's name doesn't show its format. Set `format` to csv, tsv, json, jsonl, xml or tririga.")
	case format == FormRecords || format == QueryRecords:
		c.Fail(at.At("format"), "`format: %s` is for a request, not for a file.", format)
	}
	return format
}

// notation checks the keys that `from` and `to` both have.
func (c *Checker) notation(at Source, delimiter *string, decimal string, types map[string]*FieldType) {
	if *delimiter == `\t` || *delimiter == "tab" {
		*delimiter = "\t"
	}
	if len(*delimiter) > 1 || strings.ContainsAny(*delimiter, "\" \r\n") {
		c.Fail(at.At("delimiter"), "`delimiter` must be one character, such as \";\" or \"|\", or the word tab.")
	}
	if decimal != "" && decimal != "." && decimal != "," {
		c.Fail(at.At("decimal"), "`decimal` must be \".\" or \",\".")
	}
	for name, t := range types {
		if t.Type == records.Untyped && t.Format != nil {
			t.Type = records.AnyDate
		}
		if t.Type == records.Untyped {
			c.Fail(t.Source, "the field %q needs a `type`.", name)
		} else if t.Format != nil && t.Type != records.AnyDate {
			c.Fail(t.At("format"), "`format` goes with `type: date`.")
		}
	}
}

func (c *Checker) to(in *Integration, owner string) {
	t := &in.To
	c.templates(t.Source, t, runScope.with("record", nil), "file", "response")
	c.uses(t.At("file"), t.File, runScope)
	c.uses(t.At("response"), t.Response, runScope.with("record", nil).with("response", []string{"status", "headers", "body"}))
	c.notation(t.Source, &t.Delimiter, t.Decimal, t.Types)
	for name := range t.Types {
		c.mapped(in, t.At("types").At(name), name)
	}
	switch c.kind(t.Source, t, "`to`", "") {
	case "file":
		t.Format = c.fileFormat(t.Source, t.File, t.Format)
	case "connector":
		if connector := c.connectorOf(t.At("connector"), owner, t.Connector, "sql", "http"); connector != nil {
			c.toConnector(in, connector)
		}
	}
}

// mapped checks that a field of the target is one that the map fills.
func (c *Checker) mapped(in *Integration, at Source, name string) {
	fields, listed := in.Map.Source().(*value.Object)
	filled := records.Fields{Names: fields.Keys()}
	place, _ := filled.Find(name)
	if listed && place < 0 {
		c.Fail(at, "`map` has no field %q.", name)
	}
}

// recordFormats gives the default for a connector with a format of its own.
var recordFormats = map[job.Format]records.Format{job.FormFormat: FormRecords, job.XMLFormat: records.XML}

func (c *Checker) toConnector(in *Integration, connector *Connector) {
	t := &in.To
	c.keysFor(t.Source, reflect.TypeFor[To](), connector)
	if connector.Kind == "http" {
		t.Format = cmp.Or(t.Format, recordFormats[connector.Format], records.JSONList)
		c.toHTTP(in)
		return
	}
	if t.Table == "" {
		c.Fail(t.Source, "`to` needs the `table` to write to.")
	}
	for _, name := range t.Key {
		c.mapped(in, t.At("key"), name)
	}
}

func (c *Checker) toHTTP(in *Integration) {
	t := &in.To
	c.Keyed(t.At("query"), t.Query)
	c.Keyed(t.At("headers"), t.Headers)
	single := t.Response != nil || t.Format == FormRecords || t.Format == QueryRecords ||
		slices.ContainsFunc(t.Request(), func(part *Template) bool { return part.Uses("record") })
	switch {
	case t.Has("batch") && (t.Batch == 0 || t.Batch > 10_000):
		c.Fail(t.At("batch"), "`batch` must be from 1 to 10000.")
	case single && t.Batch > 1:
		c.Fail(t.At("batch"), "each record needs a request of its own, as the request depends on it or `response` writes back to it.")
	case single:
		t.Batch = 1
	}
	t.Batch = cmp.Or(t.Batch, defaultBatch)
	if fields, _ := t.Response.Source().(*value.Object); t.Response != nil && fields.Len() == 0 {
		c.Fail(t.At("response"), "`response` must be a set of `column: value` lines.")
	} else if t.Response != nil && (in.From.Table == "" || in.From.Key == "") {
		c.Fail(t.At("response"), "`response` writes to the record's row, so `from` needs its `table` and `key`.")
	}
}

func (c *Checker) integrate(step *Step, _ scope, owner string) {
	in := Lookup(c, step.At("integrate"), owner, "integration", step.Integrate, c.Integrations)
	if step.IDs == nil {
		return
	}
	if _, isList := step.IDs.Source().([]any); !isList && step.IDs.Constant() {
		c.Fail(step.At("ids"), "`ids` takes a list, such as ${ map(steps.people.rows, .id) }.")
	}
	if in != nil && in.From.Key == "" {
		c.Fail(step.At("ids"), "`ids` needs a `key` under the integration's `from`, to filter on.")
	}
}

// QueryChecker is the settings of a connector that an integration can read from.
type QueryChecker interface {
	CheckQuery(c *Checker, at Source, query *Template)
}
