package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

// sqlCase is some statements, and the rows that the last must give.
type sqlCase struct {
	statements []string
	want       string
}

// runSQLCases runs each case as a call of its own, with an event that has numbers and times.
func runSQLCases(t *testing.T, address string, cases []sqlCase) {
	config := "connectors: {db: {sql: '${ env.DB }'}}\nagents:\n"
	for n, c := range cases {
		config += fmt.Sprintf("  case%d: {steps: [{id: q, call: db, sql: %s}], output: '${ steps.q.rows }'}\n", n, job.Marshal(c.statements))
	}
	hub := hubtest.Start(t, config, "DB", address)
	for n, c := range cases {
		id := hub.Send(fmt.Sprint("case", n), `{"big":9007199254740993,"price":19.90,"winter":"2027-01-31T09:30:00.5Z","summer":"2027-07-31T11:30:00+02:00"}`)
		hubtest.Eventually(t, "the job's end", func() bool { return hub.Job(id).Status.Stopped() })
		assert.Equal(t, c.want, string(hub.Job(id).Output), "%s\n%v", c.statements, hub.Job(id).Error)
	}
}

func TestNumbersAndTimesAreExactOnMariaDB(t *testing.T) {
	t.Parallel()
	one := func(statement, want string) sqlCase { return sqlCase{[]string{statement}, want} }
	runSQLCases(t, hubtest.MariaDB(t)+"?time_zone=%27%2B01%3A00%27", []sqlCase{
		{[]string{
			"create table t (n bigint, d decimal(30,10), name varchar(40), bits bit(8), at datetime(3), stamp timestamp(3) null, day date)",
			"insert into t (n, d, name) values (${ input.big }, 0.1, 'x'), (${ input.big - 1 }, ${ input.big + 0.5 }, ${ input.price })",
		}, `[]`},
		one("select ${ 0.1 } + ${ 0.2 } as a, 0.1 + ${ 0.2 } as b, ${ input.price } as c, ${ input.big * 10000 } + 1 as d",
			`[{"a":0.3,"b":0.3,"c":19.90,"d":90071992547409930001}]`),
		one("select coalesce(null, ${ input.big }) + 0 as a, greatest(${ 9 }, ${ 10 }) as b, ${ 9 } < ${ 10 } as c, ${ 9 } between ${ 1 } and ${ 10 } as d",
			`[{"a":9007199254740993,"b":10,"c":1,"d":1}]`),
		one("select count(*) as c from t where n = ${ input.big } or n in (${ [input.big, 1] }) or n between ${ input.big } and ${ input.big } or n + 0 >= ${ input.big }", `[{"c":1}]`),
		one("select count(*) as c from t where d = ${ input.big + 0.4 } or d in (${ input.big + 0.6 }, 7) or d + 0 between ${ input.big + 0.6 } and ${ input.big + 1 }", `[{"c":0}]`),
		one("select count(*) as c from t where name = ${ 0 } or ${ 0 } = t.name or name in (${ 0 }, ${ 1 }) or name in (${ [0] }) or name = (${ 0 }) or "+
			"name = if(n > 0, ${ 0 }, ${ 1 }) or (name, 1) = (${ 0 }, 1) or ${ 0 } = ${ 'abc' } or case name when ${ 0 } then 1 end", `[{"c":0}]`),
		{[]string{"update t set n = n + ${ 2 }, bits = ${ 5 } where name = 'x'", "select n, bits, name from t order by n desc limit ${ 2 }"},
			`[{"n":9007199254740995,"bits":5,"name":"x"},{"n":9007199254740992,"bits":null,"name":"19.90"}]`},

		{[]string{
			"delete from t",
			"insert into t (n, name, at, stamp, day) values (1, ${ input.winter }, ${ input.winter }, ${ input.winter }, ${ input.winter })",
			"insert into `t` values (2, 0, ${ input.summer }, 0, ${ input.summer }, ${ input.summer }, null)",
			"insert into t (n, at) select 3, ${ event.time } from dual",
			"update t set stamp = ${ event.time } where n = 3",
			"select name, at, stamp, day from t where n < 3 order by n",
		}, `[{"name":"2027-01-31T09:30:00.5Z","at":"2027-01-31T09:30:00.500","stamp":"2027-01-31T10:30:00.500+01:00","day":"2027-01-31"},` +
			`{"name":"2027-07-31T11:30:00+02:00","at":"2027-07-31T09:30:00.000","stamp":"2027-07-31T10:30:00.000+01:00","day":null}]`},
		one("select n from t q where q.stamp = ${ input.summer } and at in (${ [input.summer] }) and name = ${ input.summer }", `[{"n":2}]`),
		one("select timestampdiff(minute, stamp, ${ input.summer }) as m, ${ input.summer } as text from t where n = 2", `[{"m":0,"text":"2027-07-31T11:30:00+02:00"}]`),
	})
}

func TestNumbersStayNumbersOnSQLite(t *testing.T) {
	t.Parallel()
	runSQLCases(t, "sqlite:values.db", []sqlCase{{[]string{
		"create table t (price real, code text)",
		"insert into t values (20, ${ input.price })",
		"select code, ${ input.price } < 100 as cheap from t where price * 1 > ${ input.price } and code = ${ input.price }",
	}, `[{"code":"19.90","cheap":1}]`}})
}

func TestADatabasesOwnTimeOutIsRetried(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, `
connectors: {pg: {sql: "${ env.PG }"}, maria: {sql: "${ env.MARIA }"}}
agents:
  pg: {steps: [{call: pg, sql: [set local statement_timeout = 10, select pg_sleep(20)]}]}
  maria: {steps: [{call: maria, sql: set statement max_statement_time = 0.01 for select count(*) from seq_1_to_9999999999 where seq % 7 = 9}]}
`, "PG", hubtest.Postgres(t), "MARIA", hubtest.MariaDB(t))
	require.Contains(t, hub.Await(hub.Send("pg", ""), job.Retrying).Error.Message, "57014")
	require.Contains(t, hub.Await(hub.Send("maria", ""), job.Retrying).Error.Message, "1969")
}
