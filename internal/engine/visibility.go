package engine

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// trimVisibility cuts the cost of a visibility write, which is half the cost of a short workflow.
// Every query gives the same answer as before, except one on the BuildIds attribute.
func trimVisibility(ctx context.Context, tx *sql.Tx) error {
	var drops string
	err := tx.QueryRowContext(ctx, `
		SELECT group_concat('DROP ' || type || ' ' || name, ';') FROM sqlite_schema
		WHERE tbl_name = 'executions_visibility' AND type IN ('index', 'trigger') AND sql IS NOT NULL
		AND name NOT IN ('default_idx', 'by_workflow_id')`).Scan(&drops)
	if err != nil {
		return err
	}
	statements := []string{drops, sparseIndex("TemporalNamespaceDivision")}
	for i := range 10 {
		statements = append(statements, sparseIndex(keywordColumn(i)))
	}
	statements = append(statements, planQueries()...)
	statements = append(statements, fullTextTriggers("executions_visibility_fts_text", "Text01", "Text02", "Text03")...)
	statements = append(statements, fullTextTriggers("executions_visibility_fts_keyword_list",
		"TemporalChangeVersion", "TemporalPauseInfo", "TemporalReportedProblems", "TemporalUsedWorkerDeploymentVersions",
		"KeywordList01", "KeywordList02", "KeywordList03", "TemporalKeywordList01", "TemporalKeywordList02")...)
	_, err = tx.ExecContext(ctx, strings.Join(statements, ";"))
	return err
}

// sparseIndex indexes a column in listing order, and costs nothing for rows that leave it empty.
func sparseIndex(column string) string {
	return fmt.Sprintf("CREATE INDEX by_%[1]s ON executions_visibility (namespace_id, %[1]s, %[2]s) WHERE %[1]s IS NOT NULL", column, listingOrder)
}

// fullTextTriggers keep a full-text table in step with the rows that have something to put in it.
func fullTextTriggers(table string, columns ...string) []string {
	names := strings.Join(columns, ", ")
	of := func(row string) string { return row + "." + strings.Join(columns, ", "+row+".") }
	add := fmt.Sprintf("WHEN COALESCE(%[3]s) IS NOT NULL BEGIN INSERT INTO %[1]s (rowid, %[2]s) VALUES (NEW.rowid, %[3]s); END",
		table, names, of("NEW"))
	remove := fmt.Sprintf("WHEN COALESCE(%[3]s) IS NOT NULL BEGIN INSERT INTO %[1]s (%[1]s, rowid, %[2]s) VALUES ('delete', OLD.rowid, %[3]s); END",
		table, names, of("OLD"))
	trigger := func(name, when, body string) string {
		return fmt.Sprintf("CREATE TRIGGER %s_%s %s ON executions_visibility %s", table, name, when, body)
	}
	return []string{
		trigger("added", "AFTER INSERT", add), trigger("changing", "BEFORE UPDATE", remove),
		trigger("changed", "AFTER UPDATE", add), trigger("removed", "BEFORE DELETE", remove),
	}
}
