package database

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/sqltext"
)

const (
	// fewRows is how many rows are sooner written one by one than halved again.
	fewRows = 8
	// argumentsAtOnce keeps an insert small, as SQLite's driver takes time by the square of this.
	argumentsAtOnce = 500
	// probeKeys is how many keys one query looks for. It is within MySQL's limit on arguments.
	probeKeys = 10_000
)

// Write writes rows as if one after another, and tells refuse of each that the database won't take.
// An error is about them all, and spoils the transaction.
//
// It tries all the rows at once, and then each half, so that a few bad ones cost little.
func (t *Table) Write(ctx context.Context, l *Layout, rows []Row, refuse func(index int, err error)) error {
	if len(rows) == 0 {
		return nil
	}
	err := t.attempt(ctx, func() error { return t.write(ctx, l, rows) })
	if !badData(err) {
		return err
	}
	t.guarded = false
	if len(rows) == 1 {
		refuse(0, err)
		return nil
	}
	size := (len(rows) + 1) / 2
	if len(rows) <= fewRows {
		size = 1
	}
	for start := 0; start < len(rows); start += size {
		if err := t.Write(ctx, l, rows[start:min(start+size, len(rows))], func(i int, err error) { refuse(start+i, err) }); err != nil {
			return err
		}
	}
	return nil
}

// attempt undoes some work if its data is refused.
func (t *Table) attempt(ctx context.Context, work func() error) error {
	if _, err := t.exec(ctx, t.db.sql("savepoint attempt")); err != nil {
		return err
	}
	refusal := work()
	steps := []string{"release savepoint attempt"}
	if badData(refusal) {
		steps = slices.Insert(steps, 0, "rollback to savepoint attempt")
	} else if refusal != nil {
		return refusal
	}
	for _, step := range steps {
		if _, err := t.exec(ctx, t.db.sql(step)); err != nil {
			return err
		}
	}
	return refusal
}

func (t *Table) write(ctx context.Context, l *Layout, rows []Row) error {
	switch {
	case len(l.key) == 0:
	case len(rows) <= fewRows:
		return t.upsertEach(ctx, l, rows)
	case !t.guarded:
		known, err := t.anyKnown(ctx, l, rows)
		if err != nil {
			return err
		}
		if known {
			return t.merge(ctx, l, rows)
		}
	}
	return t.bulk(ctx, l, rows)
}

// anyKnown reports whether a row's key may be in the table, or in another of the rows.
func (t *Table) anyKnown(ctx context.Context, l *Layout, rows []Row) (bool, error) {
	first, seen := l.key[0], make(map[string]bool, len(rows))
	if kind := l.columns[first].Type; kind == records.Bytes || kind == records.AnyDate {
		return true, nil // in a list, they wouldn't be bound as they are in a row
	}
	for chunk := range slices.Chunk(rows, probeKeys) {
		var keys []any
		for _, row := range chunk {
			var whole string
			for _, i := range l.key {
				whole += looseKey(row[i]) + "\x00"
			}
			if seen[whole] {
				return true, nil
			}
			seen[whole] = true
			keys = append(keys, row[first].Value())
		}
		probe := t.db.sql("select count(*) from ", t.quoted, " where ", l.name(first))
		count, err := t.single(ctx, probe.among(keys, false, probe.bind).add(")"))
		if count != "0" {
			return true, err
		}
	}
	return false, nil
}

// looseKey is the same for the usual spellings of one key: 1.1 and 1.10, or text in another case or
// with spaces after it. If the database tells two such apart, that only costs the quick way.
func looseKey(c records.Cell) string {
	if c.Kind == records.Number && strings.Contains(c.Text, ".") {
		return strings.TrimSuffix(strings.TrimRight(c.Text, "0"), ".")
	}
	return strings.ToLower(strings.TrimRight(c.Text, " "))
}

func (t *Table) insert(ctx context.Context, l *Layout, rows []Row) error {
	for chunk := range slices.Chunk(rows, max(1, argumentsAtOnce/len(l.columns))) {
		s := t.db.sql(t.insertInto(l), " values ")
		for n, row := range chunk {
			s.add(comma(n), "(")
			for i := range row {
				l.bind(s.add(comma(i)), row, i)
			}
			s.add(")")
		}
		if _, err := t.exec(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) insertInto(l *Layout) string {
	start := "insert into " + t.quoted + " (" + l.names() + ")"
	if t.db.dialect == sqltext.PostgreSQL {
		return start + " overriding system value" // as COPY does
	}
	return start
}

// upsertEach updates before it inserts. Unlike the databases' own upserts, that needs no unique
// index, matches by no other key than this one, and lets a row update just some of the columns.
func (t *Table) upsertEach(ctx context.Context, l *Layout, rows []Row) error {
	for i, row := range rows {
		matched, err := t.update(ctx, l, row)
		if err == nil && matched == 0 {
			err = t.insert(ctx, l, rows[i:i+1])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) update(ctx context.Context, l *Layout, row Row) (int, error) {
	s := t.db.sql("update ", t.quoted, " set ")
	for n, i := range l.changed() {
		l.bind(s.add(comma(n), l.name(i), " = "), row, i)
	}
	s.add(" where true")
	for _, i := range l.key {
		l.bind(s.add(" and ", l.name(i), " = "), row, i)
	}
	return t.exec(ctx, s)
}

// Update changes the row that has a row's key, and fails if there is none.
func (t *Table) Update(ctx context.Context, l *Layout, row Row) error {
	matched, err := t.update(ctx, l, row)
	if err == nil && matched == 0 {
		return &Error{t.db.Name, BadData, fmt.Sprintf("has no row in %s with the key %s", t.name, row[l.key[0]].Text)}
	}
	return err
}
