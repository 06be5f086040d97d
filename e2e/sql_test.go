package e2e

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
)

func psql(t *testing.T, address, command string) string {
	t.Helper()
	output, err := hubtest.Command("", nil, hubtest.PostgresProgram(t, "psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", command, address).CombinedOutput()
	require.NoError(t, err, string(output))
	return strings.TrimSpace(string(output))
}

func TestSQLCalls(t *testing.T) {
	t.Parallel()
	const password = "wrong/pass word"
	postgres, nowhere := hubtest.Postgres(t), hubtest.FreeAddress(t)
	login := url.UserPassword("hub", password).String()
	refused := strings.Replace(postgres, "hub:"+hubtest.DatabasePassword, login, 1)
	hub := hubtest.Start(t, `
connectors:
  db: {sql: "${ env.DB }", timeout: 20s}
  refused: {sql: "${ env.REFUSED }"}
  absent: {sql: "mysql://`+login+`@`+nowhere+`/hr"}
  garbled: {sql: "postgres://`+login+`@`+nowhere+`/hr?sslmode=bogus"}
integrations:
  export: {from: {connector: refused, table: people}, to: {file: out.csv}}
agents:
  echo:
    steps:
      - id: q
        call: db
        sql: select ${ input.id }::bigint as id, ${ input.price }::numeric as price, ${ input.tags }::jsonb as tags, cardinality(${ input.tags }::text[]) as n
    output: ${ steps.q.rows[0] }
  wrong: {steps: [{call: db, sql: select * from nowhere}]}
  refused: {steps: [{call: refused, sql: select 1}]}
  absent: {steps: [{call: absent, sql: select 1}]}
  garbled: {steps: [{call: garbled, sql: select 1}]}
  export: {steps: [{integrate: export}]}
`, "DB", postgres, "REFUSED", refused)

	const data = `{"id":9007199254740993,"price":19.990,"tags":["a\"b","c,d"]`
	require.Equal(t, data+`,"n":2}`, string(hub.Await(hub.Send("echo", data+"}"), job.Done).Output))
	require.Equal(t, `db failed: relation "nowhere" does not exist (42P01)`, hub.Await(hub.Send("wrong", ""), job.Broken).Error.Message)

	for agent, cause := range map[string]string{
		"refused": "password authentication failed", "export": "password authentication failed", "absent": "connection refused", "garbled": "sslmode is invalid",
	} {
		retrying := hub.Await(hub.Send(agent, ""), job.Retrying)
		require.Contains(t, retrying.Error.Message, cause)
		shown := string(job.Marshal(retrying)) + hub.Output.String()
		for history := hub.Client().GetWorkflowHistory(t.Context(), retrying.WorkflowID, "", false, 0); history.HasNext(); {
			event, err := history.Next()
			require.NoError(t, err)
			shown += event.String()
		}
		require.Contains(t, shown, "undercover.Run")
		require.NotRegexp(t, "wrong.{1,3}pass|"+hubtest.DatabasePassword, shown)
	}
}

const bulkConfig = `
connectors:
  db: {sql: "${ env.DB }"}
integrations:
  out:
    from: {connector: db, query: select * from people, key: id}
    map: {Id: "${ record.id }", Name: "${ record.name }", Email: "${ record.email }", Salary: "${ record.salary }", Hired: "${ record.hired }"}
    to: {file: people.csv}
  upsert:
    from: {file: people.csv}
    to: {connector: db, table: copy, key: id}
  append:
    from: {file: people.csv}
    to: {connector: db, table: unkeyed}
`

// TestRowsGoToCSVAndBack logs its times beside those of psql, and its memory.
func TestRowsGoToCSVAndBack(t *testing.T) {
	t.Parallel()
	rows, db := hubtest.Scale(30_000, 1_000_000), hubtest.Postgres(t)
	psql(t, db, fmt.Sprintf(`create table people (id bigint primary key, name text, email text, salary numeric(12,2), hired date);
		create table copy (like people including all);
		create table unkeyed (like people);
		insert into people select n, 'Sato, Ichiro ' || n, 'person' || n || '@example.com', n / 7.0, date '2000-01-01' + n %% 9000 from generate_series(1, %d) n`, rows))
	psql(t, db, "vacuum analyze")
	hub := hubtest.Start(t, bulkConfig, "DB", db)
	same := func(table string) {
		require.Equal(t, fmt.Sprintf("%d|0", rows), psql(t, db, "select (select count(*) from "+table+"), count(*) from (table people except table "+table+") missing"))
		psql(t, db, "truncate "+table)
	}
	timed := func(work func()) time.Duration {
		began := time.Now()
		work()
		return time.Since(began).Round(time.Millisecond)
	}
	reference, idle := filepath.Join(t.TempDir(), "psql.csv"), memoryOf(hub, "VmRSS")
	for _, c := range []struct{ integration, copy, table string }{{"out", "people to", ""}, {"upsert", "copy from", "copy"}, {"append", "unkeyed from", "unkeyed"}} {
		theirs := timed(func() { psql(t, db, `\copy `+c.copy+` '`+reference+`' csv header`) })
		psql(t, db, "truncate copy, unkeyed")
		ours := timed(func() {
			require.Contains(t, hub.Run("integrations", "run", c.integration), fmt.Sprintf("done: %d succeeded, 0 failed", rows))
		})
		t.Logf("%s: %d rows in %s, and %s by psql; at most %d MB above idle", c.integration, rows, ours, theirs, memoryOf(hub, "VmHWM")-idle)
		if c.table != "" {
			same(c.table)
		}
	}
	file := integrationFile(t, hub, "people.csv")

	// Each run has a slow row, which brings about a checkpoint, and a later one that waits until the hub has been killed.
	psql(t, db, fmt.Sprintf(`create table gate (closed boolean); insert into gate values (true);
		create function pass(id bigint) returns boolean language plpgsql as $$ begin
			while (select closed from gate) loop perform pg_sleep(0.05); end loop; return true; end $$;
		create function slow(id bigint) returns boolean language sql as 'select pg_sleep(0.7) is not null';
		alter table copy add check (case id when %[1]d then slow(id) when %[2]d then pass(id) else true end);
		alter table unkeyed add check (case id when %[1]d then slow(id) when %[2]d then pass(id) else true end)`, rows/4, rows*2/3))
	hub.WriteFile("undercover.yaml", bulkConfig+fmt.Sprintf(`
  held:
    from: {connector: db, query: "select * from people where case id when %d then slow(id) when %d then pass(id) else true end", key: id}
    to: {file: held.csv}
`, rows/4, rows*5/6))
	hubtest.Eventually(t, "the new config", func() bool { return hub.Operate("POST", "/integrations/held/run", `{"ids":[]}`).Status == 202 })
	var runs []string
	for _, name := range []string{"held", "upsert", "append"} {
		id := startIntegration(t, hub, name, "")
		hubtest.Eventually(t, "a checkpoint", func() bool { return hub.Job(id).Integration.Succeeded > 0 })
		runs = append(runs, id)
	}
	hub.Kill()
	require.NoFileExists(t, filepath.Join(hub.Dir, "held.csv"))
	psql(t, db, "update gate set closed = false")
	hub.Serve()
	for _, id := range runs {
		require.Equal(t, rows, hub.Await(id, job.Done).Integration.Succeeded)
	}
	require.True(t, strings.EqualFold(file, integrationFile(t, hub, "held.csv")), "the file differs from that of a run that wasn't killed")
	same("copy")
	same("unkeyed")
}

// memoryOf returns one of the figures that Linux keeps of a process, in MB, or else 0.
func memoryOf(hub *hubtest.Hub, figure string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", hub.Cmd.Process.Pid))
	kilobytes, _ := strconv.Atoi(strings.Trim(regexp.MustCompile(figure+`:\s+\d+`).FindString(string(status)), figure+": \t"))
	return kilobytes * 1024 / 1e6
}
