package transfer

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/recordfile"
	"github.com/undercover/undercover/internal/data/records"
)

const (
	draftPrefix, draftSuffix = ".undercover-", ".part"
	// draftAge is when a draft is taken for one whose run was removed. A run that misses its own begins again.
	draftAge = 7 * 24 * time.Hour
)

// fileTarget writes a hidden draft beside the file, and gives it the file's name once it is whole.
type fileTarget struct {
	path, draft string
	file        *os.File
	length      int64
	encoder     recordfile.Encoder
	buffer      []byte
}

func (s *slice) openFile() (target, error) {
	path := s.resolve(s.State.Target)
	t := &fileTarget{
		path: path, draft: filepath.Join(filepath.Dir(path), draftPrefix+job.Digest(s.Job.ID, s.State.Target)+draftSuffix), length: s.at.Bytes,
		encoder: s.encoder(),
	}
	t.encoder.Columns, t.encoder.Count = s.at.Columns, s.at.Succeeded
	if s.at.Drained {
		return t, nil
	}
	if t.length == 0 {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, err
		}
		sweep(filepath.Dir(path))
	} else if info, err := os.Stat(t.draft); err != nil || info.Size() < t.length {
		return nil, errLost
	}
	file, err := os.OpenFile(t.draft, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	t.file = file
	if err := file.Truncate(t.length); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

// sweep removes old drafts. Nothing depends on it, so it may fail.
func sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, draftPrefix) && strings.HasSuffix(name, draftSuffix) {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > draftAge {
				_ = os.Remove(filepath.Join(dir, name))
			}
		}
	}
}

func (t *fileTarget) fields() []string { return nil }

func (t *fileTarget) expect(fields *records.Fields) error {
	if t.encoder.Columns == nil && fields != nil {
		t.encoder.Columns = fields.Names
	}
	return nil
}

func (t *fileTarget) write(_ context.Context, items []item) error {
	for i := range items {
		if it := &items[i]; it.err == nil {
			t.buffer, it.err = t.encoder.Append(t.buffer, &it.mapped)
		}
	}
	return t.flush()
}

func (t *fileTarget) flush() error {
	n, err := t.file.WriteAt(t.buffer, t.length)
	t.length += int64(n)
	t.buffer = t.buffer[:0]
	return err
}

func (t *fileTarget) commit(_ context.Context, at *job.Checkpoint) error {
	if at.Drained {
		t.buffer = t.encoder.End(t.buffer)
	}
	err := errors.Join(t.flush(), t.file.Sync())
	at.Bytes, at.Columns = t.length, t.encoder.Columns
	return err
}

func (t *fileTarget) finish(context.Context) error {
	err := os.Rename(t.draft, t.path)
	if errors.Is(err, fs.ErrNotExist) {
		// An earlier attempt has renamed it, unless it was written on another machine.
		if info, err := os.Stat(t.path); err != nil || info.Size() != t.length {
			return errLost
		}
	} else if err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(t.path)); err == nil {
		_ = dir.Sync() // not every system can
		return dir.Close()
	}
	return nil
}

func (t *fileTarget) close() {
	if t.file != nil {
		_ = t.file.Close() // what counts has been synced
	}
}

// encoder returns one that begins a document in the target's format.
func (s *slice) encoder() recordfile.Encoder {
	t := &s.To
	return recordfile.Encoder{WriteOptions: recordfile.WriteOptions{
		Format: t.Format, Delimiter: t.Delimiter, Decimal: t.Decimal, BOM: t.BOM, Root: t.Root, Records: t.Records,
		Formulas: t.EscapeFormulas != nil && !*t.EscapeFormulas,
	}}
}
