package database

import (
	"bytes"
	"context"
	"strconv"
	"strings"

	"github.com/undercover/undercover/internal/data/records"
)

// usePostgres writes with COPY, unless the table is a view or has row security, which COPY refuses.
func (t *Table) usePostgres(ctx context.Context) error {
	table := records.CellOf(t.quoted)
	plain, err := t.single(ctx, t.db.sql("select relkind in ('r', 'p') and not relrowsecurity and not relhasrules from pg_class where oid = ").bind(table).add("::regclass"))
	if plain != "true" {
		return err
	}
	t.bulk = func(ctx context.Context, l *Layout, rows []Row) error { return t.copy(ctx, t.quoted, l, rows, false) }
	t.merge = t.mergeStaged
	var key []any
	for _, name := range t.key {
		if i, _ := t.Fields.Find(name); i >= 0 {
			key = append(key, t.Fields.Names[i])
		}
	}
	guarded, err := t.single(ctx, t.db.sql("select exists (select from pg_index where indrelid = ").bind(table).add(`::regclass
		and indisunique and indisvalid and indpred is null
		and indkey::int2[] <@ array(select attnum from pg_attribute where attrelid = indrelid and attname::text`).among(key, false, nil).add(")))"))
	t.guarded = guarded == "true"
	return err
}

// copy sends rows in COPY's text format. With numbered, each ends in its index.
func (t *Table) copy(ctx context.Context, quoted string, l *Layout, rows []Row, numbered bool) error {
	target := quoted
	if !numbered {
		target += " (" + l.names() + ")"
	}
	data := t.buffer[:0]
	for n, row := range rows {
		for i, cell := range row {
			data = append(appendCopy(data, cell, l.columns[i].oid), '\t')
		}
		if numbered {
			data = append(strconv.AppendInt(data, int64(n), 10), '\t')
		}
		data[len(data)-1] = '\n'
	}
	t.buffer = data
	return t.timed(ctx, func(ctx context.Context) error {
		_, err := t.session.(*postgresSession).conn.CopyFrom(ctx, bytes.NewReader(data), "copy "+target+" from stdin")
		return err
	})
}

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func appendCopy(out []byte, cell records.Cell, oid uint32) []byte {
	if cell.Kind == records.Null {
		return append(out, `\N`...)
	}
	return append(out, copyEscapes.Replace(postgresText(cell, oid))...)
}

// mergeStaged copies the rows to a temporary table, and updates and inserts from that in one statement.
// Of several rows with one key, the last counts.
func (t *Table) mergeStaged(ctx context.Context, l *Layout, rows []Row) error {
	if _, err := t.exec(ctx, t.db.sql("create temp table undercover_stage as select ", l.names(), ", 0 as undercover_row from ", t.quoted, " with no data")); err != nil {
		return err
	}
	if err := t.copy(ctx, "pg_temp.undercover_stage", l, rows, true); err != nil {
		return err
	}
	// each writes a form for each of some columns, whose name stands for the # in it.
	each := func(places []int, separator, form string) string {
		parts := make([]string, len(places))
		for n, i := range places {
			parts[n] = strings.ReplaceAll(form, "#", l.name(i))
		}
		return strings.Join(parts, separator)
	}
	key := each(l.key, ", ", "#")
	merge := t.db.sql("with s as (select distinct on (", key, ") * from pg_temp.undercover_stage order by ", key, ", undercover_row desc), ",
		"updated as (update ", t.quoted, " t set ", each(l.changed(), ", ", "# = s.#"), " from s where ", each(l.key, " and ", "t.# = s.#"), " returning s.undercover_row) ",
		t.insertInto(l), " select ", l.names(), " from s where undercover_row not in (select undercover_row from updated) order by undercover_row")
	for _, s := range []*statement{merge, t.db.sql("drop table pg_temp.undercover_stage")} {
		if _, err := t.exec(ctx, s); err != nil {
			return err
		}
	}
	return nil
}
