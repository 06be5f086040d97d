package config

import (
	"cmp"
	"strings"

	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/value"
)

// Integration is a mapped export or import of records.
type Integration struct {
	Named
	From  From      `json:"from" doc:"Where the records come from: a database or a file."`
	Map   *Template `json:"map,omitzero" doc:"The target's fields by name, as constants or expressions that see record. Default: the record as it is."`
	To    To        `json:"to" doc:"Where they go: a file, a table or an HTTP connector."`
	Queue string    `json:"queue,omitzero" doc:"The queue of runs that the API or the command starts. Default async."`

	// Dir is the folder that its files are relative to.
	Dir string `json:"dir" doc:"-"`
	// Plans are what a job carries that runs only this.
	Plans struct{ All, ByIDs, Record *Plan } `json:"-"`
}

// From is an integration's source.
type From struct {
	Source    `json:"-"`
	Connector string    `json:"connector,omitzero" kind:"true" doc:"A sql connector."`
	Query     *Template `json:"query,omitzero" for:"connector" doc:"The statement that gives the records. Values in it are bound."`
	Table     string    `json:"table,omitzero" for:"connector" doc:"The table to read if there is no query, and the one that response writes to."`

	File      *Template      `json:"file,omitzero" kind:"true" doc:"A file's path. Values in it can't change the folder."`
	Format    records.Format `json:"format,omitzero" for:"file" enum:"csv,tsv,json,jsonl,xml,tririga" doc:"Default: by the file's extension."`
	Encoding  string         `json:"encoding,omitzero" for:"file" doc:"Such as windows-1252. Default: UTF-8, or what a byte-order mark says."`
	Delimiter string         `json:"delimiter,omitzero" for:"file" doc:"What stands between the fields of CSV. Default: whichever of , ; | and tab fits."`
	Columns   []string       `json:"columns,omitempty" for:"file" doc:"The names of the columns, for CSV that has no header."`
	Records   string         `json:"records,omitzero" for:"file" doc:"In JSON, the field that holds the list (default data); in XML, a record's element (default: any child of the root)."`

	Key        string                `json:"key,omitzero" doc:"The field that ids filters on, and by which a query goes on after a crash."`
	Types      map[string]*FieldType `json:"types,omitempty" doc:"Types by field name, for text that the map or the target should get as numbers, booleans or dates."`
	Decimal    string                `json:"decimal,omitzero" doc:"The mark before decimals: a point or a comma. Without it, ambiguous numbers are refused."`
	DateFormat *records.DateFormat   `json:"date_format,omitzero" doc:"How dates are written, such as dd/MM/yyyy. Without it, ambiguous dates are refused."`
}

// To is an integration's target.
type To struct {
	Source    `json:"-"`
	File      *Template `json:"file,omitzero" kind:"true" doc:"A file's path. Values in it can't change the folder."`
	Connector string    `json:"connector,omitzero" kind:"true" doc:"A sql or http connector."`

	Table string   `json:"table,omitzero" for:"connector" to:"sql" doc:"The table to write to."`
	Key   []string `json:"key,omitempty" for:"connector" to:"sql" doc:"The column or columns by which a record updates its row. Without it, each record adds one."`

	Method   *Template `json:"method,omitzero" for:"connector" to:"http" doc:"The HTTP method. Default POST."`
	Path     *Template `json:"path,omitzero" for:"connector" to:"http" doc:"Added to the connector's URL. It sees record."`
	Query    *Template `json:"query,omitzero" for:"connector" to:"http" doc:"Query parameters, by name. They see record."`
	Headers  *Template `json:"headers,omitzero" for:"connector" to:"http" doc:"Headers, by name. They see record."`
	Batch    int       `json:"batch,omitzero" for:"connector" to:"http" doc:"Records to a request; with 1, the body is the record itself. Default 500, or 1 if the request depends on its record."`
	Response *Template `json:"response,omitzero" for:"connector" to:"http" doc:"Values by column, to write back to the record's row. They see response and record."`

	Format         records.Format        `json:"format,omitzero" to:"file,http" enum:"csv,tsv,json,jsonl,xml,tririga,form,query" doc:"Default: by the file's extension, or JSON for a request."`
	Delimiter      string                `json:"delimiter,omitzero" to:"file,http" doc:"What stands between the fields of CSV. Default a comma."`
	Decimal        string                `json:"decimal,omitzero" to:"file,http" doc:"The mark before decimals in CSV: a point (the default) or a comma."`
	BOM            bool                  `json:"bom,omitzero" to:"file,http" doc:"Begins CSV with a byte-order mark, by which Excel knows UTF-8."`
	EscapeFormulas *bool                 `json:"escape_formulas,omitzero" to:"file,http" doc:"Puts an apostrophe before text in CSV that a spreadsheet would run. Default true."`
	Root           string                `json:"root,omitzero" to:"file,http" doc:"The name of XML's root. Default records."`
	Records        string                `json:"records,omitzero" to:"file,http" doc:"In XML, a record's element (default record); in JSON, a field to put the list in."`
	Types          map[string]*FieldType `json:"types,omitempty" doc:"Types and date formats, by the target's field names."`
}

// The formats that only a request has: a record's fields as a form, or as the URL's parameters.
const (
	FormRecords  records.Format = "form"
	QueryRecords records.Format = "query"
)

// FieldType says what one field of a record holds.
type FieldType struct {
	Source `json:"-"`
	Type   records.Type        `json:"type" enum:"string,integer,decimal,boolean,date" doc:"May stand alone: amount: decimal."`
	Format *records.DateFormat `json:"format,omitzero" doc:"How a date is written, such as dd/MM/yyyy HH:mm."`
}

// ShorthandKey names the key that a single value stands for.
func (*FieldType) ShorthandKey() string { return "type" }

// IntegrateStep is the keys of an `integrate` step.
type IntegrateStep struct {
	Integrate string    `json:"integrate,omitzero" kind:"true" doc:"Runs an integration, and waits for it."`
	IDs       *Template `json:"ids,omitzero" for:"integrate" doc:"A list of keys: only those records are taken. An empty list is none."`
	// OneRecord is set in the plan of a failed record, which is the job's input.
	OneRecord bool `json:"one_record,omitzero" doc:"-"`
}

// Describe says in a few words what the source is.
func (f *From) Describe() string { return describeEnd(f.File, f.Connector, f.Table) }

// Describe says in a few words what the target is.
func (t *To) Describe() string { return describeEnd(t.File, t.Connector, t.Table) }

func describeEnd(file *Template, connector, table string) string {
	return cmp.Or(value.Text(file.Source()), strings.TrimSpace(connector+" "+table))
}

// Request returns the templates that make a request, beside its body.
func (t *To) Request() []*Template { return []*Template{t.Method, t.Path, t.Query, t.Headers} }

var (
	givenIDs  = mustCompile("${ input.ids }")
	runResult = mustCompile("${ steps.run }")
)

func (in *Integration) plan() {
	in.Plans.All = in.planOf(IntegrateStep{Integrate: in.Name})
	in.Plans.ByIDs = in.planOf(IntegrateStep{Integrate: in.Name, IDs: givenIDs})
	in.Plans.Record = in.RecordPlan(in.Name)
}

// RecordPlan returns the plan for a failed record. It takes the name, as an integration that a job carries has none.
func (in *Integration) RecordPlan(name string) *Plan {
	return in.planOf(IntegrateStep{Integrate: name, OneRecord: true})
}

func (in *Integration) planOf(step IntegrateStep) *Plan {
	alone := &Config{Integrations: map[string]*Integration{step.Integrate: in}}
	return alone.NewPlan(Body{Steps: []*Step{{Kind: "integrate", ID: "run", IntegrateStep: step}}, Output: runResult})
}

// Integrators names the agents that have a step which runs an integration.
func (c *Config) Integrators(integration string) (names []string) {
	for _, a := range Sorted(c.Agents) {
		if a.Plan.Integrations[integration] != nil {
			names = append(names, a.Name)
		}
	}
	return names
}
