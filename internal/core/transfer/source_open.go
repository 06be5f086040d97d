package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/connector/sql/database"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/recordfile"
	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/value"
)

// openSource opens the source at the slice's checkpoint.
func (s *slice) openSource(ctx context.Context) (_ *source, err error) {
	src := &source{key: -1, release: func() {}, mapper: newMapper(s.Transfer)}
	src.ctx, src.cancel = context.WithCancel(context.WithoutCancel(ctx))
	stop := src.closeWith(ctx)
	defer stop()
	switch {
	case s.Origin != nil:
		record := new(records.Builder).Record(s.Record)
		src.reader = &oneRecord{&record}
		src.mapper.notation.Doubtful = s.Origin.Doubtful
		// Only in JSON and XML may a record lack a field that others have.
		if record.Flaw == nil && !slices.Contains([]records.Format{records.JSONList, records.JSONLines, records.XML, records.TRIRIGA}, s.From.Format) {
			err = src.mapper.expect(record.Fields, "the record")
		}
	case s.From.File != nil:
		err = s.readFile(src)
	default:
		err = s.readRows(src)
	}
	if err == nil {
		err = src.seek(s.at.Position)
	}
	if err != nil {
		src.close()
		return nil, err
	}
	return src, nil
}

func (s *slice) readRows(src *source) error {
	db, err := s.world.Database(s.From.Connector)
	if err != nil {
		return err
	}
	selection := database.Selection{Query: s.State.Query, Table: s.From.Table, Key: s.From.Key, IDs: s.IDs}
	if after := s.at.Position.After; after != nil {
		if err := job.Unmarshal(after, &selection.After); err != nil {
			return err
		}
	}
	rows, err := db.Select(src.ctx, selection)
	if err != nil {
		return err
	}
	src.reader, src.release = rows, rows.Close
	if rows.Ordered {
		src.key, _ = rows.Fields.Find(s.From.Key) // Select has found it
	}
	return src.mapper.expect(rows.Fields, "the query")
}

func (s *slice) readFile(src *source) error {
	src.name = s.State.Source
	file, err := os.Open(s.resolve(src.name))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no file %s", s.resolve(src.name))
	} else if err != nil {
		return err
	}
	src.release = func() { _ = file.Close() } // it was only read
	options := recordfile.ReadOptions{
		Format: s.From.Format, Encoding: s.From.Encoding, Delimiter: s.From.Delimiter, Columns: s.From.Columns, Records: s.From.Records,
		Wanted: src.mapper.wanted,
	}
	if s.Map == nil {
		options.Wanted = slices.Concat(options.Wanted, s.target.fields())
	}
	open := func() (*recordfile.File, error) {
		opened, err := recordfile.Open(io.NewSectionReader(file, 0, math.MaxInt64), options)
		if err != nil {
			return nil, fmt.Errorf("%s can't be read: %w", src.name, err)
		}
		return opened, nil
	}
	opened, err := open()
	if err == nil && opened.Fields == nil && s.Map != nil && s.at.Total() == 0 {
		if err := src.mapper.expectSomewhere(opened, src.name); err != nil {
			return err
		}
		opened, err = open()
	}
	if err != nil {
		return err
	}
	src.reader = opened
	src.mapper.notation.Doubtful = opened.Doubtful
	if s.IDs != nil {
		src.reader = withKeys(opened, s.From.Key, s.IDs)
	}
	if opened.Fields == nil {
		return nil
	}
	return src.mapper.expect(opened.Fields, src.name)
}

type oneRecord struct{ record *records.Record }

func (r *oneRecord) Next() (records.Record, error) {
	record := r.record
	r.record = nil
	if record == nil {
		return records.Record{}, io.EOF
	}
	return *record, nil
}

// keyFilter leaves the records of a file that have one of some keys.
type keyFilter struct {
	records.Reader
	key string
	ids map[string]bool
	// place is that of the key among fields.
	fields *records.Fields
	place  int
}

func withKeys(reader records.Reader, key string, ids []any) records.Reader {
	f := &keyFilter{Reader: reader, key: key, ids: map[string]bool{}}
	for _, id := range ids {
		f.ids[value.Text(id)] = true
	}
	return f
}

func (f *keyFilter) Next() (records.Record, error) {
	for {
		r, err := f.Reader.Next()
		if err == nil && r.Fields != f.fields {
			f.fields = r.Fields
			f.place, err = r.Fields.Find(f.key)
		}
		if err != nil || f.place >= 0 && f.place < len(r.Cells) && f.ids[strings.TrimSpace(r.Cells[f.place].Text)] {
			return r, err
		}
	}
}
