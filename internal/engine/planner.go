package engine

import (
	"fmt"
	"slices"

	"go.temporal.io/sdk/temporal"

	"github.com/undercover/undercover/internal/core/job"
)

// listingOrder is the order of every list of workflows.
const listingOrder = "(COALESCE(close_time, '9999-12-31 23:59:59+00:00')) DESC, start_time DESC, run_id"

// keywordColumn is the column of the hub's search attribute with an index in job.Attributes.
func keywordColumn(index int) string { return fmt.Sprintf("Keyword%02d", index+1) }

func columnOf(key temporal.SearchAttributeKeyKeyword) string {
	return keywordColumn(slices.Index(job.Attributes(), key.GetName()))
}

// planQueries keeps the hub's queries from reading every job that has ended. It gives SQLite fixed
// statistics, as without any it takes an agent or a queue to narrow a search as well as a key does.
func planQueries() []string {
	status := columnOf(job.StatusAttribute)
	const running, terminated = "status = 1", "status = 5"
	return []string{
		"DROP INDEX by_" + status,
		fmt.Sprintf("CREATE INDEX open_jobs ON executions_visibility (namespace_id, %s, %s) WHERE %s", status, listingOrder, running),
		fmt.Sprintf("CREATE INDEX removed_jobs ON executions_visibility (namespace_id, %s) WHERE %s = 'removed' OR %s", listingOrder, status, terminated),
		"ANALYZE sqlite_schema", // makes the table
		// Each has its rows, then the rows that share a value of its first column, its first two, and so on.
		fmt.Sprintf(`INSERT INTO sqlite_stat1 SELECT tbl_name, name, CASE name
			WHEN 'sqlite_autoindex_executions_visibility_1' THEN '1000000 1000000 1'
			WHEN 'default_idx' THEN '1000000 1000000 1 1 1'
			WHEN 'by_workflow_id' THEN '1000000 1000000 1 1 1 1'
			WHEN 'by_%s' THEN '1000000 1000000 50000 1 1 1'
			WHEN 'by_%s' THEN '1000000 1000000 200000 1 1 1'
			WHEN 'by_%s' THEN '100000 100000 20000 1 1 1'
			WHEN 'open_jobs' THEN '100 100 10 1 1 1'
			WHEN 'removed_jobs' THEN '100 100 1 1 1'
			ELSE '100 100 2 1 1 1' END
			FROM sqlite_schema WHERE tbl_name = 'executions_visibility' AND type = 'index'`,
			columnOf(job.AgentAttribute), columnOf(job.QueueAttribute), columnOf(job.ConnectorAttribute)),
	}
}
