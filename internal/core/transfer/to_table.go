package transfer

import (
	"context"

	"github.com/undercover/undercover/internal/connector/sql/database"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/records"
)

// tableTarget writes a slice's records in one transaction.
type tableTarget struct {
	*slice
	table *database.Table
	// markName names the run's mark, and is empty for a table with a key, which needs none.
	markName string
	// layout is for the records with the fields laidOut.
	layout  *database.Layout
	laidOut *records.Fields

	cells  []records.Cell
	rows   []database.Row
	owners []*item
}

func (s *slice) openTable(ctx context.Context) (target, error) {
	table, err := s.connect(ctx, s.To.Connector, s.To.Table, s.To.Key)
	if err != nil {
		return nil, err
	}
	t := &tableTarget{slice: s, table: table}
	if err := t.begin(ctx); err != nil {
		table.Close()
		return nil, err
	}
	return t, nil
}

func (s *slice) connect(ctx context.Context, connector, table string, key []string) (*database.Table, error) {
	db, err := s.world.Database(connector)
	if err != nil {
		return nil, err
	}
	return db.Table(ctx, table, key)
}

func (t *tableTarget) begin(ctx context.Context) error {
	if len(t.To.Key) > 0 {
		return t.table.Begin(ctx)
	}
	t.markName = job.Digest(t.Key, t.State.Started.String())
	if err := t.table.PrepareMarks(ctx); err != nil {
		return err
	}
	if err := t.table.Begin(ctx); err != nil {
		return err
	}
	mark, err := t.table.Mark(ctx, t.markName)
	if mark == "" {
		return err
	}
	var committed job.Checkpoint
	if err := job.Unmarshal([]byte(mark), &committed); err != nil {
		return err
	}
	if committed.Total() > t.at.Total() || committed.Drained && !t.at.Drained {
		t.State.Checkpoint = committed
		return errAhead
	}
	return nil
}

func (t *tableTarget) fields() []string { return t.table.Fields.Names }

func (t *tableTarget) expect(fields *records.Fields) error {
	if fields == nil {
		return nil
	}
	layout, err := t.table.Layout(fields)
	if err != nil {
		return err
	}
	t.layout, t.laidOut = layout, fields
	return nil
}

// write sends the records in order, as many at a time as have the same fields.
func (t *tableTarget) write(ctx context.Context, items []item) error {
	for i := range items {
		it := &items[i]
		if it.err == nil && it.mapped.Fields != t.laidOut {
			if err := t.flush(ctx); err != nil {
				return err
			}
			it.err = t.expect(it.mapped.Fields)
		}
		if it.err != nil {
			continue
		}
		start := len(t.cells)
		t.cells, it.err = t.layout.Row(t.cells, &it.mapped, t.source.mapper.notation)
		if it.err == nil {
			t.rows = append(t.rows, t.cells[start:])
			t.owners = append(t.owners, it)
		}
	}
	return t.flush(ctx)
}

func (t *tableTarget) flush(ctx context.Context) error {
	err := t.table.Write(ctx, t.layout, t.rows, func(i int, refusal error) { t.owners[i].err = refusal })
	t.cells, t.rows, t.owners = t.cells[:0], t.rows[:0], t.owners[:0]
	return err
}

func (t *tableTarget) commit(ctx context.Context, at *job.Checkpoint) error {
	return t.end(ctx, string(job.Marshal(at)))
}

func (t *tableTarget) finish(ctx context.Context) error { return t.end(ctx, "") }

func (t *tableTarget) end(ctx context.Context, mark string) error {
	if t.markName != "" {
		if err := t.table.SetMark(ctx, t.markName, mark); err != nil {
			return err
		}
	}
	return t.table.Commit(ctx)
}

func (t *tableTarget) close() { t.table.Close() }
