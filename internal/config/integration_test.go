package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func loadText(t *testing.T, text string) error {
	t.Helper()
	path := filepath.Join(t.TempDir(), "undercover.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	_, err := Load(path)
	return err
}

func TestStatementsAndAddresses(t *testing.T) {
	const postgres, mysql = "postgres://h/d", "mysql://h/d"
	for _, c := range []struct{ address, statement, want string }{
		{postgres, "select 'it''s;', $f$ ' $f$, e'\\'', ${ input.a }; -- it's the end", ""},
		{mysql, `select 'a\'b', ${ input.a } # it's the end`, ""},
		{"sqlite:a.db", "create trigger t after insert on a begin delete from b; end;", ""},
		{postgres, "select 1 where a like '%${ input.a }%'", "can't stand inside quotes"},
		{postgres, `select "${ input.a }"`, "can't stand inside quotes"},
		{postgres, "select 1 -- ${ input.a }", "can't stand inside quotes or a comment"},
		{postgres, "${ input.a }", "must be written out"},
		{postgres, "delete from a; delete from b", "more than one statement"},
		{postgres, "begin", "can't span steps"},
		{postgres, "select ${ inptu.a }", `there is no "inptu"`},
		{"oracle://h", "select 1", "must start with postgres://"},
		{"postgres://u:123/hunter@h/d", "select 1", "write / as %2F"},
		{"mysql://u:hunter#2@h/d", "select 1", "write / as %2F"},
		{"sqlite::memory:", "select 1", "needs the path of a file"},
	} {
		err := loadText(t, "connectors: {db: {sql: '"+c.address+"'}}\nagents:\n a:\n  steps:\n  - call: db\n    sql: |\n     "+c.statement)
		if c.want == "" {
			require.NoError(t, err)
			continue
		}
		require.ErrorContains(t, err, c.want)
		require.NotContains(t, err.Error(), "hunter")
	}
}

func TestIntegrationProblems(t *testing.T) {
	const file, rows = "from: {file: a.csv}, ", "from: {connector: db, table: t}, "
	for integration, want := range map[string]string{
		"from: {file: a.csv}":                                                        "needs `from` and `to`",
		"from: {file: a.xlsx}, to: {file: b.csv}":                                    "doesn't show its format",
		"from: {connector: web, table: t}, to: {file: b.csv}":                        "must be a `sql` connector",
		"from: {connector: db}, to: {file: b.csv}":                                   "needs a `query` or a `table`",
		"from: {file: a.csv, encoding: ansi}, to: {file: b.csv}":                     `no encoding "ansi"`,
		"from: {file: a.csv, date_format: dd/mm/yyyy}, to: {file: b.csv}":            "mm is minutes",
		"from: {connector: db, query: delete from t returning a}, to: {file: b.csv}": "can't change rows",
		file + "map: {a: '${ row.a }'}, to: {file: b.csv}":                           `there is no "row"`,
		file + "to: {file: '${ record.a }.csv'}":                                     `there is no "record"`,
		file + "to: {connector: db}":                                                 "needs the `table`",
		file + "to: {connector: db, table: t, batch: 5}":                             "`batch` is for `http` connectors, and \"db\" is `sql`",
		file + "map: {a: 1}, to: {connector: db, table: t, key: id}":                 "`map` has no field \"id\"",
		file + "to: {connector: web, path: '/${ record.id }', batch: 5}":             "a request of its own",
		rows + "to: {connector: web, response: {a: '${ response.body }'}}":           "needs its `table` and `key`",
	} {
		err := loadText(t, "connectors: {db: {sql: 'sqlite:a.db'}, web: {http: 'https://h'}}\nintegrations: {i: {"+integration+"}}")
		require.ErrorContains(t, err, want)
		require.Len(t, err, 1)
	}
	err := loadText(t, "integrations: {i: {"+file+"to: {file: b.csv}}}\nagents: {a: {steps: [{integrate: i, ids: null}]}}")
	require.ErrorContains(t, err, "`ids` takes a list")
}
