package database

import (
	"context"
	"errors"

	"github.com/undercover/undercover/internal/data/records"
)

// marks is the table in which a run notes how far it has got, in the transaction that writes its
// rows. Without a key, nothing else could tell after a crash whether those were committed.
const marks = "undercover_runs"

// PrepareMarks makes the table for Mark, if it isn't there. Call it before Begin.
func (t *Table) PrepareMarks(ctx context.Context) error {
	if _, err := t.describe(ctx, marks); err == nil {
		return nil
	}
	_, err := t.exec(ctx, t.db.sql("create table if not exists ", marks, " (run varchar(64) primary key, mark text not null)"))
	if _, missing := t.describe(ctx, marks); missing == nil {
		return nil // another run may have made it at the same moment
	}
	if e, ok := errors.AsType[*Error](err); ok && e.Class != Transient {
		e.Message += "; an import without a `key` needs the table " + marks + ", so that a crash can't add a row twice"
	}
	return err
}

// Mark returns what a run last committed with SetMark, or "". Until the transaction ends, another
// attempt of that run waits.
func (t *Table) Mark(ctx context.Context, run string) (string, error) {
	id := records.CellOf(run)
	matched, err := t.exec(ctx, t.db.sql("update ", marks, " set mark = mark where run = ").bind(id))
	if err != nil {
		return "", err
	}
	if matched > 0 {
		return t.single(ctx, t.db.sql("select mark from ", marks, " where run = ").bind(id))
	}
	_, err = t.exec(ctx, t.db.sql("insert into ", marks, " (run, mark) values (").bind(id).add(", '')"))
	if e, ok := errors.AsType[*Error](err); ok && e.Class == BadData {
		e.Class = Transient // that other attempt was first
	}
	return "", err
}

// SetMark replaces the mark that Mark returned, or with "" removes it.
func (t *Table) SetMark(ctx context.Context, run, mark string) error {
	s := t.db.sql("delete from ", marks)
	if mark != "" {
		s = t.db.sql("update ", marks, " set mark = ").bind(records.CellOf(mark))
	}
	_, err := t.exec(ctx, s.add(" where run = ").bind(records.CellOf(run)))
	return err
}
