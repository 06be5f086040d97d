package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/test/hubtest"
	"github.com/undercover/undercover/starter"
)

func integrationFile(t *testing.T, hub *hubtest.Hub, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(hub.Dir, name))
	require.NoError(t, err)
	return string(data)
}

// startIntegration starts a run, and returns its job's id.
func startIntegration(t *testing.T, hub *hubtest.Hub, name, body string) string {
	t.Helper()
	response := hub.Operate(http.MethodPost, "/integrations/"+name+"/run", body)
	require.Equal(t, http.StatusAccepted, response.Status, response.Body)
	return response.Jobs()[0].ID
}

func TestSavingAPersonExportsThePeopleNamedIchiro(t *testing.T) {
	t.Parallel()
	hub := hubtest.Example(t, "tririga-integration-object").Serve()
	hub.Run("agents", "run", "set-up", "--wait=2m")
	require.Contains(t, hub.Run("integrations", "run", "import-people"), "import-people done: 4 succeeded, 0 failed in ")
	save := func(id int, first string) starter.Job {
		return hub.Await(hub.Send("person.saved", fmt.Sprintf(`{"id":%d,"first_name":%q,"last_name":"O'Mori"}`, id, first)), job.Done)
	}

	saved := save(4, "Ichiro")
	file := "out/people-" + saved.ID + ".json"
	require.JSONEq(t, `{"succeeded":3,"failed":0,"file":"`+file+`"}`, string(saved.Output))
	require.Equal(t, job.Done, saved.Integration.Status)
	require.Positive(t, saved.Integration.Duration)
	require.JSONEq(t, `{"header":["triRecordIdSY","triFirstNameTX","triLastNameTX","Hired","Company"],"data":[
		{"triRecordIdSY":"1","triFirstNameTX":"Ichiro","triLastNameTX":"Sato","Hired":"04/01/2019","Company":"ABC"},
		{"triRecordIdSY":"3","triFirstNameTX":"Ichiro","triLastNameTX":"Takahashi","Hired":"03/02/2024","Company":"ABC"},
		{"triRecordIdSY":"4","triFirstNameTX":"Ichiro","triLastNameTX":"O'Mori","Hired":"01/07/2026","Company":"ABC"}]}`, integrationFile(t, hub, file))

	save(1, "Taro")
	save(3, "Taro")
	require.NoError(t, os.RemoveAll(filepath.Join(hub.Dir, "out")))
	require.JSONEq(t, `{"succeeded":0,"failed":0,"file":null}`, string(save(4, "Taro").Output))
	require.NoDirExists(t, filepath.Join(hub.Dir, "out"))
}

const integrationConfig = `
connectors:
  db: {sql: "sqlite:test.db"}
  out: {http: "${ env.RECEIVER }", retry: {delay: 20ms, attempts: 3}}
agents:
  set-up:
    steps:
      - call: db
        sql:
          - create table people (id integer primary key, name text not null, born date)
          - create table hopeless (id integer primary key)
          - create table orders (id integer primary key, item text, number text)
          - insert into orders (id, item) values (1, 'nut'), (2, 'refused'), (3, 'poison'), (4, 'a/b')
  people:
    steps: [{id: q, call: db, sql: select * from people}]
    output: ${ steps.q.rows }
  numbers:
    steps: [{id: q, call: db, sql: select number from orders}]
    output: ${ map(steps.q.rows, .number) }
  null-ids:
    steps: [{integrate: export, ids: "${ input.ids }"}]
integrations:
  import:
    from: {file: "in/${ input.name }.csv"}
    to: {connector: db, table: people, key: id}
  hopeless:
    from: {file: hopeless.csv}
    to: {connector: db, table: hopeless}
  export:
    from: {connector: db, table: orders, key: id}
    map: {share: "${ 12 / (record.id - 2) }", by: "${ input.by }"}
    to: {file: shares.csv}
  each:
    from: {connector: db, query: "select id, item from orders where number is null", table: orders, key: id}
    map: {Item: "${ record.item }"}
    to:
      connector: out
      path: /each/${ record.item }
      format: form
      response: {number: "${ response.body.number }"}
  batches:
    from: {connector: db, query: "select item from orders where item <> 'poison'"}
    to: {connector: out, path: /batches, batch: 2}
`

func TestIntegrations(t *testing.T) {
	t.Parallel()
	var healed atomic.Bool
	receiver := hubtest.NewReceiver(t, func(w http.ResponseWriter, call hubtest.Call) {
		switch {
		case strings.Contains(call.Body, "refused"):
			w.WriteHeader(http.StatusUnprocessableEntity)
		case strings.Contains(call.Body, "poison") && !healed.Load():
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = io.WriteString(w, `{"number":"N-`+strings.TrimPrefix(call.URI, "/each/")+`"}`)
	})
	calls := func(prefix string) (bodies, keys []string) {
		for _, call := range receiver.Calls() {
			if strings.HasPrefix(call.URI, prefix) {
				bodies, keys = append(bodies, call.Body), append(keys, call.Key())
			}
		}
		return bodies, keys
	}
	hub := hubtest.Start(t, integrationConfig, "RECEIVER", receiver.URL)
	hub.Await(hub.Send("set-up", ""), job.Done)
	ask := func(agent string) string { return string(hub.Await(hub.Send(agent, ""), job.Done).Output) }
	failedRecords := func(run string, count int) map[string]starter.Job {
		byPlace := map[string]starter.Job{}
		for _, listed := range hub.AwaitJobs("status=broken&parent="+run, count) {
			j := hub.Job(listed.ID)
			place, _, _ := strings.Cut(j.Error.Message, ":")
			byPlace[place] = j
		}
		return byPlace
	}

	t.Run("a failed record is a broken job, and correcting it corrects the run", func(t *testing.T) {
		hub.WriteFile("in/march.csv", "\uFEFFStaff list\r\n\r\nID ;Name;Born\r\n1;Ada;31.12.1990\r\n2;Bo;01.02.1990\r\n;;\r\n3;;\r\n4;Di;1990-01-01;extra\r\n")
		output, code := hub.Try("integrations", "run", "import", "--input", `{"name":"march"}`)
		require.Equal(t, 1, code)
		require.Contains(t, output, "import done: 1 succeeded, 3 failed in ")
		run := strings.Fields(output[strings.Index(output, "Job "):])[1]
		failed := failedRecords(run, 3)
		require.JSONEq(t, `{"ID":"2","Name":"Bo","Born":"01.02.1990"}`, string(failed["line 5"].Input))
		require.Contains(t, failed["line 5"].Error.Message, "set `date_format: dd.MM.yyyy`")
		require.Contains(t, failed["line 7"].Error.Message, "NOT NULL")

		// A row whose fields may have slipped stays out until a person has edited it.
		hub.Run("jobs", "requeue", failed["line 8"].ID)
		hubtest.Eventually(t, "a second attempt", func() bool { return hub.Job(failed["line 8"].ID).Attempts == 2 })
		hub.Run("jobs", "requeue", failed["line 5"].ID, "--input", `{"ID":2,"Name":"Bo","Born":"1990-02-01"}`)
		hub.Await(failed["line 5"].ID, job.Done)
		hubtest.Eventually(t, "the corrected counts", func() bool { return hub.Job(run).Integration.Corrected == 1 })
		require.Equal(t, 2, hub.Job(run).Integration.Succeeded)
		require.Equal(t, 2, hub.Job(run).Integration.Failed)
		require.Equal(t, `[{"id":1,"name":"Ada","born":"1990-12-31"},{"id":2,"name":"Bo","born":"1990-02-01"}]`, ask("people"))
	})

	t.Run("a run in which nearly everything fails stops early", func(t *testing.T) {
		hub.WriteFile("hopeless.csv", "id\n"+strings.Repeat("x\n", 100)+"1\n2\n")
		run := hub.Await(startIntegration(t, hub, "hopeless", ""), job.Broken)
		require.Equal(t, `the run stopped early, as 100 of 100 records failed; requeue it to go on with the rest. The last was line 101: id: "x" isn't a number`, run.Error.Message)
		hub.Run("jobs", "requeue", run.ID)
		require.Equal(t, 2, hub.Await(run.ID, job.Done).Integration.Succeeded)
	})

	t.Run("a corrected record of an export gets a file of its own", func(t *testing.T) {
		run := hub.Await(startIntegration(t, hub, "export", `{"ids":[1,2,4],"input":{"by":"=me"}}`), job.Done)
		record := failedRecords(run.ID, 1)["record 2"]
		hub.Run("jobs", "requeue", record.ID, "--input", `{"id":5}`)
		var result struct {
			File string `json:"file"`
		}
		require.NoError(t, job.Unmarshal(hub.Await(record.ID, job.Done).Output, &result))
		require.Equal(t, "share,by\n4,'=me\n", integrationFile(t, hub, result.File))
		require.Equal(t, "share,by\n-12,'=me\n6,'=me\n", integrationFile(t, hub, "shares.csv"))
	})

	t.Run("a request for each record, with the response written back", func(t *testing.T) {
		run := hub.Await(startIntegration(t, hub, "each", ""), job.Done)
		bodies, keys := calls("/each/")
		require.Equal(t, []string{"Item=nut", "Item=refused", "Item=poison", "Item=poison", "Item=poison", "Item=a%2Fb"}, bodies)
		require.Equal(t, keys[2], keys[4])
		require.NotEqual(t, keys[4], keys[5])
		failed := failedRecords(run.ID, 2)
		require.Equal(t, http.StatusUnprocessableEntity, failed["record 2"].Error.Status)
		healed.Store(true)
		hub.Run("jobs", "requeue", failed["record 3"].ID)
		hub.Await(failed["record 3"].ID, job.Done)
		require.Equal(t, `["N-nut",null,"N-poison","N-a%2Fb"]`, ask("numbers"))
	})

	t.Run("a refused batch is halved until the bad record is found", func(t *testing.T) {
		run := hub.Await(startIntegration(t, hub, "batches", ""), job.Done)
		require.Equal(t, 2, run.Integration.Succeeded)
		bodies, _ := calls("/batches")
		require.Equal(t, `[{"item":"nut"},{"item":"refused"}] [{"item":"nut"}] [{"item":"refused"}] [{"item":"a/b"}]`, strings.ReplaceAll(strings.Join(bodies, " "), "\n", ""))
		require.JSONEq(t, `{"item":"refused"}`, string(failedRecords(run.ID, 1)["record 2"].Input))
	})

	t.Run("a slip never takes every record", func(t *testing.T) {
		for body, status := range map[string]int{`{"ids":null}`: 422, `{"ids":[{"id":1}]}`: 422, `{"id":[1]}`: 400, `[1]`: 400} {
			require.Equal(t, status, hub.Operate(http.MethodPost, "/integrations/export/run", body).Status, body)
		}
		require.Equal(t, http.StatusNotFound, hub.Operate(http.MethodPost, "/integrations/exprot/run", "").Status)
		broken := hub.Await(hub.Send("null-ids", "{}"), job.Broken)
		require.Contains(t, broken.Error.Message, "`ids` must be a list, and is null")

		output, code := hub.Try("jobs", "remove", "--status", "broken", "--parent", "")
		require.Equal(t, 1, code)
		require.Contains(t, output, `The filter "parent" is empty`)
		require.Equal(t, job.Broken, hub.Job(broken.ID).Status)
	})
}
