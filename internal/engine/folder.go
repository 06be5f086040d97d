package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	schema "go.temporal.io/server/schema/sqlite"
)

// format is what a data folder's FORMAT file holds. The server doesn't migrate SQLite files, so
// a release that changes any of these versions must bring the migration.
const format = "undercover 1, temporal " + schema.Version + ", visibility " + schema.VisibilityVersion

const (
	formatFile     = "FORMAT"
	mainFile       = "temporal.db"
	visibilityFile = "visibility.db"
)

// folder is a locked data folder. Visibility has a file of its own, so that writes for listing
// never hold up the commits that senders wait for.
type folder struct {
	path             string
	lock             *flock.Flock
	main, visibility *database
}

func openFolder(ctx context.Context, path string, halt func(error)) (*folder, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := claimFormat(path); err != nil {
		return nil, err
	}
	f := &folder{path: path, lock: flock.New(filepath.Join(path, "LOCK"))}
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("locking the data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("the data folder %s is in use by another process; stop that one, or set UNDERCOVER_DATA", path)
	}
	if f.main, err = openDatabase(ctx, filepath.Join(path, mainFile), layout{}, halt); err == nil {
		f.visibility, err = openDatabase(ctx, filepath.Join(path, visibilityFile), layout{adjust: trimVisibility, longQueries: true}, halt)
	}
	syncFolder(path)
	syncFolder(filepath.Dir(path))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the data folder %s: %w", path, err), f.close())
	}
	return f, nil
}

// claimFormat marks a new folder as ours, and refuses one of another format before touching it.
func claimFormat(path string) error {
	file := filepath.Join(path, formatFile)
	found, err := os.ReadFile(file)
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && len(found) == 0:
		if err := os.MkdirAll(path, 0o700); err != nil {
			return fmt.Errorf("making the data folder: %w", err)
		}
		return writeSynced(file, os.O_TRUNC, strings.NewReader(format+"\n"))
	case err != nil:
		return fmt.Errorf("reading the data folder: %w", err)
	case strings.TrimSpace(string(found)) != format:
		return fmt.Errorf("the data folder %s has the format %q, and this version reads %q; use the version that wrote it, or a newer one",
			path, strings.TrimSpace(string(found)), format)
	}
	return nil
}

func (f *folder) close() error {
	return errors.Join(f.main.close(), f.visibility.close(), f.lock.Unlock())
}

// syncFolder makes the names in a folder last.
func syncFolder(path string) {
	if dir, err := os.Open(path); err == nil {
		_, _ = dir.Sync(), dir.Close() // not every system can sync a folder
	}
}
