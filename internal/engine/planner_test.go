package engine

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
)

func TestListsDontReadEveryJob(t *testing.T) {
	d, err := openDatabase(t.Context(), filepath.Join(t.TempDir(), visibilityFile), layout{adjust: trimVisibility}, func(err error) { panic(err) })
	require.NoError(t, err)
	defer func() { require.NoError(t, d.close()) }()
	columns := strings.NewReplacer("AGENT", columnOf(job.AgentAttribute), "QUEUE", columnOf(job.QueueAttribute), "STATUS", columnOf(job.StatusAttribute),
		"PARENT", columnOf(job.ParentAttribute), "KEY", columnOf(job.KeyAttribute), "DIVISION", "TemporalNamespaceDivision")
	// The conditions are as the server writes the hub's queries, and its own for schedules.
	for condition, index := range map[string]string{
		"STATUS = 'broken' and status = 1":                                               "open_jobs",
		"QUEUE = 'async' and STATUS = 'broken' and status = 1":                           "open_jobs",
		"AGENT = 'a' and STATUS in ('queued', 'shared') and status = 1":                  "open_jobs",
		"STATUS in ('a', 'b', 'c', 'd', 'e', 'f') and status = 1 and AGENT not in ('a')": "open_jobs",
		"STATUS = 'removed' or status = 5":                                               "removed_jobs",
		"STATUS in ('done', 'shared') and status != 6":                                   "default_idx",
		"AGENT = 'a' and QUEUE = 'async' and status != 6":                                "by_AGENT",
		"PARENT = 'p' and status != 6":                                                   "by_PARENT",
		"AGENT = 'a' and KEY = 'k' and status != 6":                                      "by_KEY",
		"(DIVISION = 'TemporalScheduler' and status = 1) or (DIVISION = '403648407' and TemporalLowCardinalityKeyword01 = 'Running')": "by_DIVISION",
	} {
		where := " FROM executions_visibility WHERE namespace_id = 'n' and (" + columns.Replace(condition) + ")"
		queries := []string{"SELECT *" + where + " ORDER BY " + listingOrder + " LIMIT ?"}
		if index == "open_jobs" {
			queries = append(queries, "SELECT COUNT(*)"+where+" LIMIT ?")
		}
		for _, query := range queries {
			rows, err := d.db.QueryContext(t.Context(), "EXPLAIN QUERY PLAN "+query, 50)
			require.NoError(t, err)
			var plan string
			for rows.Next() {
				var detail string
				require.NoError(t, rows.Scan(new(int), new(int), new(int), &detail))
				plan += detail + "\n"
			}
			require.NoError(t, rows.Close())
			assert.Contains(t, plan, "INDEX "+columns.Replace(index), query)
		}
	}
}
