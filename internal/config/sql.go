package config

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/data/sqltext"
)

// statementsAtOnce is how many connections one process takes for a database's calls, by default.
const statementsAtOnce = 10

// SQLStep is the keys of a call to a database.
type SQLStep struct {
	SQL []*Template `json:"sql,omitempty" for:"call" to:"sql" doc:"A statement, or a list of them for one transaction. Values in it are bound."`
}

// sqlConnector checks an address. Its messages leave the text out, as that may hold a password.
func (c *checker) sqlConnector(connector *Connector) {
	connector.Concurrency = cmp.Or(connector.Concurrency, statementsAtOnce)
	at, dialect := connector.At("sql"), sqltext.DialectOf(connector.SQL)
	if dialect == sqltext.SQLite {
		path := strings.TrimPrefix(strings.TrimPrefix(connector.SQL, "sqlite:"), "//")
		if path == "" || path == ":memory:" {
			c.fail(at, "sqlite: needs the path of a file after it, as in sqlite:people.db.")
		}
		connector.SQL = "sqlite:" + absolute(connector.Resolve(path))
		return
	}
	address, err := url.Parse(connector.SQL)
	switch {
	case dialect == "" || err == nil && address.Opaque != "":
		c.fail(at, "the address must start with postgres://, mysql:// or sqlite:.")
	case err != nil || hasAt(address.Path) || address.Fragment != "" || slices.ContainsFunc(Names(address.Query()), hasAt):
		c.fail(at, "the address isn't a valid URL. In a password, write / as %%2F, ? as %%3F, # as %%23, @ as %%40 and %% as %%25.")
	default:
		connector.URL = address
		c.Secrets.addURL(address)
	}
}

func hasAt(text string) bool { return strings.Contains(text, "@") }

func absolute(path string) string {
	full, _ := filepath.Abs(path) // without a working folder, the path stays as it is
	return cmp.Or(full, path)
}

func (c *checker) sqlCall(step *Step, connector *Connector) {
	if connector.Kind != "sql" {
		return
	}
	if len(step.SQL) == 0 {
		c.fail(step.Source, "a call to a database needs `sql`, its statement.")
	}
	if step.Has("body") {
		c.fail(step.At("body"), "a call to a database has no `body`. Put the values in its `sql`, as ${ input.name }.")
	}
	for _, statement := range step.SQL {
		c.statement(step.At("sql"), statement, connector)
	}
}

// statement checks that each value stands where it can be bound, and returns the statement's outline.
func (c *checker) statement(at Source, t *Template, connector *Connector) sqltext.Outline {
	const mark = "\x00"
	dialect, literals := sqltext.DialectOf(connector.SQL), t.Literals()
	text := dialect.Trim(strings.Join(literals, mark))
	code, outline := dialect.Code(text), dialect.Outline(text)
	_, isText := t.Source().(string)
	verb := outline.Verb()
	switch {
	case !isText || strings.Trim(code, mark+" \t\r\n") == "":
		c.fail(at, "a statement must be written out as SQL. Only its values can be expressions.")
	case strings.Count(code, mark) < len(literals)-1:
		c.fail(at, "a value can't stand inside quotes or a comment, as it is bound and not pasted in. "+
			`Write name = ${ input.name }, or name like ${ "%%" + input.name + "%%" }.`)
	case strings.Contains(code, ";") && (verb != "create" || !outline.Has("begin") || len(literals) > 1):
		c.fail(at, "this is more than one statement. A step's `sql` takes a list, which runs as one transaction.")
	case slices.Contains([]string{"begin", "start", "commit", "rollback", "savepoint"}, verb):
		c.fail(at, "a transaction can't span steps. Write its statements as a list, without %s.", verb)
	}
	return outline
}
