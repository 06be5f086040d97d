package transfer

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/test/hubtest"
)

func TestEachDatabase(t *testing.T) {
	for name, start := range map[string]func(testing.TB) string{
		"PostgreSQL": hubtest.Postgres, "MariaDB": hubtest.MariaDB,
		"SQLite": func(tb testing.TB) string { return "sqlite:" + filepath.Join(tb.TempDir(), "a b?.db") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := start(t)
			for name, test := range map[string]func(*testing.T, *bench){
				"values stay data": valuesStayData, "types come back from every format": roundTrip, "upsert": upsert,
				"each row once though every slice is repeated": importOnce, "an export goes on": exportResumes,
				"a source that changes": changingSource, "ids": byIDs, "a repeated key": repeatedKey, "a wrong header": wrongHeader,
			} {
				t.Run(name, func(t *testing.T) { test(t, newBench(t, address)) })
			}
		})
	}
}

func valuesStayData(t *testing.T, b *bench) {
	const hostile = `x'); drop table bound; -- \' $1 ?`
	run := func(statements ...job.Statement) (string, int, error) {
		result, err := b.db.Run(t.Context(), statements)
		return string(value.JSON(result.Rows)), result.Affected, err
	}
	statement := func(text string, values ...any) job.Statement {
		s := job.Statement{Text: strings.Split(text, "@")}
		for _, v := range values {
			s.Values = append(s.Values, value.Store(v))
		}
		return s
	}
	b.sql("create table bound (id bigint primary key, name varchar(50))")
	_, affected, err := run(statement("insert into bound values (@, @), (@, @);", 9007199254740993, hostile, 2, ""))
	require.NoError(t, err)
	require.Equal(t, 2, affected)
	for _, c := range []struct {
		job.Statement
		want string
	}{
		{statement("select id from bound where name = @ limit @", hostile, 5), `[{"id":9007199254740993}]`},
		{statement("select id from bound where name = @", 0), `[]`},
		{statement("select name from bound where id in (@)", []any{2, "3"}), `[{"name":""}]`},
		{statement("select id from bound where name in ( @ ) -- none", []any{}), `[]`},
		{statement("select count(*) as n from bound where id not in (@)", []any{}), `[{"n":2}]`},
	} {
		rows, _, err := run(c.Statement)
		require.NoError(t, err)
		require.Equal(t, c.want, rows, c.Text)
	}
	_, _, err = run(statement("insert into bound values (3, null)"), statement("insert into bound values (@, null)", 2))
	require.Error(t, err)
	require.Equal(t, `[]`, b.sql("select id from bound where id = 3"), "a list of statements is one transaction")
	_, _, err = run(statement("select * from nowhere"))
	require.ErrorContains(t, err, "nowhere")
}

func roundTrip(t *testing.T, b *bench) {
	special := map[string]string{"postgres": "at timestamp, data bytea", "mysql": "at datetime(6), data blob", "sqlite": "at datetime, data blob"}[b.dialect]
	columns := "(id bigint primary key, name text, price decimal(12,3), active boolean, born date, " + special + ")"
	const file = "id,name,price,active,born,at,data\n" +
		"1,\"'=a,\"\"b\"\"\n\\\t\",19.125,true,1999-12-31,2027-01-31T09:30:00.123456,/wBhYg==\n2,\"\",,false,,,\n9007199254740993, é,-0.001,,,,YWJj\n"
	b.write("typed.csv", file)
	b.sql("create table typed " + columns)
	b.run(3, 0, "from: {file: typed.csv}, to: {connector: db, table: typed}")
	require.Equal(t, `[{"name":"=a,\"b\"\n\\\t","price":19.125,"born":"1999-12-31","data":{"$base64":"/wBhYg=="}}]`,
		b.sql("select name, price, born, data from typed where id = 1"))
	want := b.sql("select * from typed order by id")
	for _, format := range []string{"csv", "tsv", "json", "jsonl", "xml"} {
		b.run(3, 0, "from: {connector: db, table: typed, key: id}, to: {file: copy."+format+"}")
		b.sql("delete from typed")
		b.run(3, 0, "from: {file: copy."+format+"}, to: {connector: db, table: typed, key: id}")
		require.Equal(t, want, b.sql("select * from typed order by id"), format)
	}
}

// numbered makes a file of count rows, in which change may replace some.
func numbered(count int, change map[int]string) string {
	lines := []string{"id,name"}
	for i := 1; i <= count; i++ {
		line, changed := change[i]
		if !changed {
			line = fmt.Sprintf("%d,n%d", i, i)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n") + "\n"
}

func upsert(t *testing.T, b *bench) {
	for table, constraint := range map[string]string{"indexed": "primary key", "unindexed": ""} {
		b.sql("create table "+table+" (id int "+constraint+", name varchar(20) not null check (name <> 'bad'), note varchar(9))",
			"insert into "+table+" values (5, 'old', 'kept'), (150, 'old', 'kept')")
		b.write("people.csv", numbered(400, map[int]string{7: "7,bad", 8: ",nameless", 160: "x,y", 300: "299,last", 301: "301,"}))
		b.run(396, 4, "from: {file: people.csv}, to: {connector: db, table: "+table+", key: id}")
		require.Equal(t, `[{"n":395}]`, b.sql("select count(*) as n from "+table))
		require.Equal(t, `[{"name":"n5","note":"kept"},{"name":"n150","note":"kept"},{"name":"last","note":null}]`,
			b.sql("select name, note from "+table+" where id in (5, 7, 150, 299) order by id"))
		require.Regexp(t, `(?i)^line 8: db failed: .*constraint`, b.failed[7])
		require.Equal(t, "line 9: id: it is the key, and is empty", b.failed[8])
		require.Equal(t, `line 161: id: "x" isn't a number`, b.failed[160])

		// A record changes only the columns that it has.
		b.write("notes.jsonl", strings.Repeat(`{"id":1,"note":"new"}`+"\n", 20)+`{"ID":2,"name":"two"}`)
		b.run(21, 0, "from: {file: notes.jsonl}, to: {connector: db, table: "+table+", key: id}")
		require.Equal(t, `[{"name":"n1","note":"new"},{"name":"two","note":null}]`, b.sql("select name, note from "+table+" where id < 3 order by id"))
	}
}

// repeatedKey has the repeats within one batch and across two, in a table that starts empty.
func repeatedKey(t *testing.T, b *bench) {
	for table, constraint := range map[string]string{"once_indexed": "primary key", "once_unindexed": ""} {
		b.sql("create table " + table + " (id decimal(9,2) " + constraint + ", name varchar(20))")
		b.write("repeats.csv", numbered(200, map[int]string{20: "1.1,first", 21: "1.10,last", 30: "2.0,last", 150: "3,last"}))
		b.run(200, 0, "from: {file: repeats.csv}, to: {connector: db, table: "+table+", key: id}")
		require.Equal(t, `[{"name":"n1"},{"name":"last"},{"name":"last"},{"name":"last"}]`, b.sql("select name from "+table+" where id < 4 order by id"))
	}
}

func importOnce(t *testing.T, b *bench) {
	b.write("once.csv", numbered(1000, map[int]string{500: "x,y"}))
	for table, key := range map[string]string{"keyed": ", key: id", "appended": ""} {
		b.sql("create table " + table + " (id int, name text)")
		b.crashEveryOther()
		b.run(999, 1, "from: {file: once.csv}, to: {connector: db, table: "+table+key+"}")
		require.Equal(t, `[{"n":999,"ids":999}]`, b.sql("select count(*) as n, count(distinct id) as ids from "+table))
	}
	require.Equal(t, `[]`, b.sql("select * from undercover_runs where mark like '%drained%'"))
}

func (b *bench) fill(table string, count int) string {
	file := numbered(count, nil)
	b.write("fill.csv", file)
	b.sql("create table " + table + " (id int primary key, name text)")
	b.run(count, 0, "from: {file: fill.csv}, to: {connector: db, table: "+table+", key: id}")
	return file
}

func exportResumes(t *testing.T, b *bench) {
	file := b.fill("resumed", 500)
	b.crashEveryOther()
	for _, from := range []string{"table: resumed, key: id", "query: 'select * from resumed order by id;'"} {
		b.run(500, 0, "from: {connector: db, "+from+"}, to: {file: out.csv}")
		require.Equal(t, file, b.read("out.csv"))
	}
	// A key may have many rows, or be null, and a batch may end among those.
	b.run(500, 0, "from: {connector: db, query: 'select id, nullif(id % 7, 3) as k from resumed', key: k}, map: {id: '${ record.id }'}, to: {file: out.csv}")
	var want []string
	for line := range strings.Lines(file) {
		want = append(want, strings.Split(line, ",")[0])
	}
	require.ElementsMatch(t, want, strings.Fields(b.read("out.csv")))

	b.run(0, 0, "from: {connector: db, query: select * from resumed where id < 0}, to: {file: out.csv}")
	require.Equal(t, "id,name\n", b.read("out.csv"))
	drafts, _ := filepath.Glob(filepath.Join(b.dir, draftPrefix+"*"))
	require.Empty(t, drafts)
}

func changingSource(t *testing.T, b *bench) {
	b.fill("changing", 500)
	// deleteOnce crashes in the third slice, and meanwhile takes away a row that has been exported.
	deleteOnce := func(id string) {
		b.between = func(state *job.IntegrationState) bool {
			if state == nil || state.Succeeded < 400 {
				return false
			}
			require.NoFileExists(t, filepath.Join(b.dir, id+".csv"))
			b.sql("delete from changing where id = " + id)
			b.between = nil
			return true
		}
	}
	deleteOnce("1")
	b.run(500, 0, "from: {connector: db, table: changing, key: id}, to: {file: 1.csv}")
	require.Equal(t, numbered(500, nil), b.read("1.csv"), "with a key, it goes on")

	deleteOnce("2")
	b.run(498, 0, "from: {connector: db, query: select * from changing order by id}, to: {file: 2.csv}")
	require.Equal(t, strings.Replace(numbered(500, nil), "1,n1\n2,n2\n", "", 1), b.read("2.csv"), "without one, it begins again")

	b.sql("create table changing_copy (id int, name text)")
	b.write("moving.csv", numbered(500, nil))
	b.between = func(state *job.IntegrationState) bool {
		b.runner.Close()
		if state != nil && state.Succeeded > 0 {
			b.write("moving.csv", numbered(500, map[int]string{1: "1,other"}))
		}
		return false
	}
	require.Contains(t, b.try("from: {file: moving.csv}, to: {connector: db, table: changing_copy}").Failure().Message, "have changed since the run was interrupted")
	require.Equal(t, `[{"n":100}]`, b.sql("select count(*) as n from changing_copy"))
}

func byIDs(t *testing.T, b *bench) {
	b.fill("picked", 20)
	for from, want := range map[string]string{
		"connector: db, table: picked":                                 "2,n2\n11,n11\n",
		"connector: db, query: select * from picked order by name":     "11,n11\n2,n2\n",
		"connector: db, query: select * from picked where id > 5 -- a": "11,n11\n",
		"file: fill.csv": "2,n2\n11,n11\n",
	} {
		b.run(strings.Count(want, "\n"), 0, "from: {"+from+", key: ID}, to: {file: out.csv}", 11, "2", 99)
		require.Equal(t, "id,name\n"+want, b.read("out.csv"), from)
	}
}

func wrongHeader(t *testing.T, b *bench) {
	b.sql("create table strict (id int, name text)")
	b.write("wrong.csv", "id,namex\n1,a\n")
	const from, to = "from: {file: wrong.csv}, ", "to: {connector: db, table: strict, key: id}"
	require.Contains(t, b.try(from+to).Failure().Message, `the table strict has no column "namex"; a `+"`map`"+` says which fields go where. Did you mean "name"?`)
	const mapped = "map: {id: '${ record.id }', name: '${ record.name }'}, "
	require.Contains(t, b.try(from+mapped+to).Failure().Message, `wrong.csv has no field "name", only id, namex;`)
	b.write("wrong.json", `[{"id":1,"namex":"a"},{"id":2}]`)
	require.Contains(t, b.try("from: {file: wrong.json}, "+mapped+to).Failure().Message, `wrong.json has no field "name", only id, namex;`)
	require.Equal(t, `[]`, b.sql("select * from strict"))
	b.run(1, 0, from+`map: {id: '${ record.ID }', name: '${ record.name ?? upper(record.namex) }'}, `+to)
	require.Equal(t, `[{"id":1,"name":"A"}]`, b.sql("select * from strict"))
	b.write("sparse.json", `[{"id":1},{"id":2,"name":"b"}]`)
	b.run(2, 0, "from: {file: sparse.json}, "+mapped+to)
}

func TestTypesAndFormatsInAMap(t *testing.T) {
	b := newBench(t, "sqlite:"+filepath.Join(t.TempDir(), "unused.db"))
	b.write("in.csv", "Report\r\n\r\nNET price ;Sold\r\n1.234,50;01.02.2027\r\n1.234;02.02.2027\r\n")
	b.run(1, 1, `from: {file: in.csv, types: {net_price: decimal, sold: {format: dd.MM.yyyy}}},
      map: {gross: '${ record.net_price * 2 }', day: '${ record.sold }', source: shop, more: {sold: '${ record.sold }'}},
      to: {file: out.jsonl, types: {day: {format: MM/dd/yy}}}`)
	require.Equal(t, `{"gross":2469,"day":"02/01/27","source":"shop","more":{"sold":"2027-02-01"}}`+"\n", b.read("out.jsonl"))
	require.Contains(t, b.failed[2], `line 5: NET price: "1.234" is ambiguous`)

	for _, name := range []string{"../up", "..", ""} {
		state := b.try("from: {file: in.csv, key: sold}, to: {file: 'out/${ input.ids[0] }/a.csv'}", name)
		require.Contains(t, state.Failure().Message, "can't be empty or name another folder")
	}
}
