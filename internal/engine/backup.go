package engine

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"modernc.org/sqlite"
)

// unfinished is a copy's FORMAT until the rest is on disk, so that nothing takes a part for the whole.
const unfinished = "unfinished copy"

var databaseFiles = []string{visibilityFile, mainFile}

// Backup copies a data folder, in use or not, as it is at one instant. It returns the copy's size.
func Backup(ctx context.Context, data, to string) (int64, error) {
	found, err := checkFormat(data, "data folder")
	if err != nil {
		return 0, err
	}
	return fill(ctx, to, found, func() (err error) {
		snapshots, err := takeSnapshots(ctx, data)
		for i, s := range snapshots {
			if err == nil {
				err = s.copyTo(ctx, filepath.Join(to, databaseFiles[i]))
			}
			err = errors.Join(err, s.close())
		}
		return err
	})
}

// Restore makes a new data folder from a backup, which it only reads. It returns the folder's size.
func Restore(ctx context.Context, backup, data string) (int64, error) {
	found, err := checkFormat(backup, "backup")
	if err != nil {
		return 0, err
	}
	// Without its log, a database file lacks the latest commits.
	if _, err := os.Stat(filepath.Join(backup, mainFile+"-wal")); err == nil {
		return 0, fmt.Errorf("%s is a data folder that a hub has used; copy it with `UNDERCOVER_DATA=%[1]s undercover backup %s`", backup, data)
	}
	return fill(ctx, data, found, func() error {
		for _, name := range databaseFiles {
			if err := copyFile(filepath.Join(backup, name), filepath.Join(data, name)); err != nil {
				return err
			}
		}
		return nil
	})
}

// checkFormat returns a folder's format, which a copy keeps, so that the release that wrote it can still open that.
func checkFormat(folder, what string) (string, error) {
	data, err := os.ReadFile(filepath.Join(folder, formatFile))
	found := strings.TrimSpace(string(data))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("there is no %s at %s", what, folder)
	case err == nil && !slices.Contains(readable, found):
		err = fmt.Errorf("the %s %s has the format %q, and this version reads %q", what, folder, found, format)
	}
	return found, err
}

// fill makes a data folder whose databases write provides. After a failure it leaves no file behind.
func fill(ctx context.Context, folder, format string, write func() error) (size int64, err error) {
	if err := claimEmpty(folder); err != nil {
		return 0, err
	}
	err = write()
	for _, name := range databaseFiles {
		if err == nil {
			var bytes int64
			bytes, err = verify(ctx, filepath.Join(folder, name))
			size += bytes
		}
	}
	if err == nil {
		err = writeFormat(folder, format)
	}
	if err != nil {
		for _, name := range []string{mainFile, visibilityFile, formatFile} {
			_ = os.Remove(filepath.Join(folder, name)) // it may not have been made
		}
		return 0, err
	}
	syncFolder(folder)
	return size, nil
}

// claimEmpty takes a folder that exists too, as a mounted volume does, if nothing is in it.
func claimEmpty(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() != "lost+found" }) {
		return fmt.Errorf("%s isn't empty, and was left as it is; name a new folder, or move that one away", folder)
	}
	return writeSynced(filepath.Join(folder, formatFile), os.O_EXCL, strings.NewReader(unfinished+"\n"))
}

func writeSynced(path string, flag int, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	return errors.Join(writeSynced(to, os.O_EXCL, source), source.Close())
}

// verify checks a copy's structure, and returns its size.
func verify(ctx context.Context, path string) (int64, error) {
	db, err := sql.Open("sqlite", "file:"+uriPath(path)+"?mode=ro&immutable=1")
	if err != nil {
		return 0, err
	}
	var verdict string
	var size int64
	err = db.QueryRowContext(ctx, `SELECT quick_check, page_count * page_size
		FROM pragma_quick_check, pragma_page_count, pragma_page_size`).Scan(&verdict, &size)
	if err == nil && (verdict != "ok" || size == 0) {
		err = fmt.Errorf("its check says %q, of %d bytes", verdict, size)
	}
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%s is damaged: %w", filepath.Base(path), err)
	}
	return size, errors.Join(err, db.Close())
}

// snapshot is a connection with a transaction open.
type snapshot struct {
	db   *sql.DB
	conn *sql.Conn
}

// takeSnapshots begins to read both databases while nothing can write to visibility. The server
// forgets a task for listing only once it has written it there, so each change in the main
// snapshot is either in the other too, or is still a task that the restored server will do.
func takeSnapshots(ctx context.Context, data string) (snapshots []*snapshot, err error) {
	hold, err := begin(ctx, filepath.Join(data, visibilityFile), "BEGIN IMMEDIATE")
	if err != nil {
		return nil, err
	}
	for _, name := range databaseFiles {
		var s *snapshot
		if s, err = begin(ctx, filepath.Join(data, name), "BEGIN; SELECT count(*) FROM sqlite_schema"); err != nil {
			break
		}
		snapshots = append(snapshots, s)
	}
	return snapshots, errors.Join(err, hold.close())
}

func begin(ctx context.Context, path, statements string) (s *snapshot, err error) {
	s = &snapshot{}
	if s.db, err = sql.Open("sqlite", "file:"+uriPath(path)+"?mode=rw&_pragma=busy_timeout=120000"); err != nil {
		return nil, err
	}
	if s.conn, err = s.db.Conn(ctx); err == nil {
		_, err = s.conn.ExecContext(ctx, statements)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("reading %s: %w", path, err), s.close())
	}
	return s, nil
}

// close also ends the transaction.
func (s *snapshot) close() (err error) {
	if s.conn != nil {
		err = s.conn.Close()
	}
	return errors.Join(err, s.db.Close())
}

// pagesAtOnce is how much is copied between two looks at the context.
const pagesAtOnce = 4096

func (s *snapshot) copyTo(ctx context.Context, path string) error {
	// SQLite would make the file readable by all.
	if err := writeSynced(path, os.O_EXCL, strings.NewReader("")); err != nil {
		return err
	}
	return s.conn.Raw(func(conn any) error {
		source := conn.(interface {
			NewBackup(string) (*sqlite.Backup, error)
		})
		backup, err := source.NewBackup("file:" + uriPath(path) + "?_pragma=journal_mode=off&_pragma=synchronous=full")
		if err != nil {
			return err
		}
		for more := true; more && err == nil; {
			if err = ctx.Err(); err == nil {
				more, err = backup.Step(pagesAtOnce)
			}
		}
		return errors.Join(err, backup.Finish())
	})
}
