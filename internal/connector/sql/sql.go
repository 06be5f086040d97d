// Package sql is the connector to databases.
package sql

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/sqltext"
	"github.com/undercover/undercover/internal/data/value"
)

const kind = "sql"

func init() {
	connector.Register(connector.Kind{
		ConnectorKind: config.ConnectorKind{
			Name: kind, Results: []string{"rows", "affected"},
			Settings: func() config.ConnectorSettings { return &Settings{} }, Keys: func() config.CallKeys { return &Keys{} },
		},
		Open: open, Describe: describe,
		Mock: func(_ *config.Connector, _ *config.Secrets, _ job.Call, mock *config.Mock) (any, error) {
			rows, _ := mock.Rows.Value().([]any)
			return value.NewObject("rows", append([]any{}, rows...), "affected", mock.Affected), nil
		},
	})
}

// Settings are a connector's keys.
type Settings struct {
	Address string `json:"sql" kind:"true" doc:"A database: postgres://, mysql:// or sqlite:PATH."`
}

// statementsAtOnce is how many connections one process takes for a database's calls, by default.
const statementsAtOnce = 10

// Keys are a call's.
type Keys struct {
	SQL []*config.Template `json:"sql,omitempty" doc:"A statement, or a list of them for one transaction. Values in it are bound."`
}

// Check implements config.ConnectorSettings. Its messages leave the text out, as that may hold a password.
func (s *Settings) Check(c *config.Checker, to *config.Connector) {
	to.Concurrency = cmp.Or(to.Concurrency, statementsAtOnce)
	at, dialect := to.At("sql"), sqltext.DialectOf(s.Address)
	if dialect == sqltext.SQLite {
		path := strings.TrimPrefix(strings.TrimPrefix(s.Address, "sqlite:"), "//")
		if path == "" || path == ":memory:" {
			c.Fail(at, "sqlite: needs the path of a file after it, as in sqlite:people.db.")
		}
		s.Address = "sqlite:" + to.Absolute(path)
		return
	}
	address, err := url.Parse(s.Address)
	switch {
	case dialect == "" || err == nil && address.Opaque != "":
		c.Fail(at, "the address must start with postgres://, mysql:// or sqlite:.")
	case err != nil || hasAt(address.Path) || address.Fragment != "" || slices.ContainsFunc(config.Names(address.Query()), hasAt):
		c.Fail(at, "the address isn't a valid URL. In a password, write / as %%2F, ? as %%3F, # as %%23, @ as %%40 and %% as %%25.")
	default:
		c.Secrets.AddURL(address)
	}
}

func hasAt(text string) bool { return strings.Contains(text, "@") }

// Check implements config.CallKeys.
func (k *Keys) Check(c *config.Checker, step *config.Step, to *config.Connector) {
	if len(k.SQL) == 0 {
		c.Fail(step.Source, "a call to a database needs `sql`, its statement.")
	}
	if step.Has("body") {
		c.Fail(step.At("body"), "a call to a database has no `body`. Put the values in its `sql`, as ${ input.name }.")
	}
	for _, statement := range k.SQL {
		to.Settings.(*Settings).checkStatement(c, step.At("sql"), statement)
	}
}

// checkStatement checks that each value stands where it can be bound, and returns the statement's outline.
func (s *Settings) checkStatement(c *config.Checker, at config.Source, t *config.Template) sqltext.Outline {
	const mark = "\x00"
	dialect, literals := sqltext.DialectOf(s.Address), t.Literals()
	text := dialect.Trim(strings.Join(literals, mark))
	code, outline := dialect.Code(text), dialect.Outline(text)
	_, isText := t.Source().(string)
	verb := outline.Verb()
	switch {
	case !isText || strings.Trim(code, mark+" \t\r\n") == "":
		c.Fail(at, "a statement must be written out as SQL. Only its values can be expressions.")
	case strings.Count(code, mark) < len(literals)-1:
		c.Fail(at, "a value can't stand inside quotes or a comment, as it is bound and not pasted in. "+
			`Write name = ${ input.name }, or name like ${ "%%" + input.name + "%%" }.`)
	case strings.Contains(code, ";") && (verb != "create" || !outline.Has("begin") || len(literals) > 1):
		c.Fail(at, "this is more than one statement. A step's `sql` takes a list, which runs as one transaction.")
	case slices.Contains([]string{"begin", "start", "commit", "rollback", "savepoint"}, verb):
		c.Fail(at, "a transaction can't span steps. Write its statements as a list, without %s.", verb)
	}
	return outline
}

// CheckQuery implements config.QueryChecker.
func (s *Settings) CheckQuery(c *config.Checker, at config.Source, query *config.Template) {
	if s.checkStatement(c, at, query).Changes() {
		c.Fail(at, "the query may be run more than once, so it can't change rows. Use `response`, or a `call` step.")
	}
}

// part is the part of a call that is particular to SQL.
type part struct {
	// Statements run in one transaction.
	Statements []job.Statement `json:"statements"`
}

// Fill implements config.CallKeys.
func (k *Keys) Fill(call *job.Call, _ *config.Step, scope expression.Scope, _ *job.Event) error {
	var p part
	for _, t := range k.SQL {
		statement, err := interp.MakeStatement(t, scope)
		if err != nil {
			return err
		}
		p.Statements = append(p.Statements, *statement)
	}
	call.SetPart(kind, p)
	return nil
}

func describe(call job.Call, description *value.Object) {
	texts, bound := []string{}, []any{}
	for _, statement := range job.PartOf[part](call, kind).Statements {
		texts = append(texts, strings.Join(statement.Text, "?"))
		for _, stored := range statement.Values {
			bound = append(bound, stored.Value())
		}
	}
	description.Set("sql", strings.Join(texts, "; "))
	description.Set("args", bound)
}
