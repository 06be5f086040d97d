package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	schema "go.temporal.io/server/schema/sqlite"
)

// format is what a data folder's FORMAT file holds. The server doesn't migrate SQLite files, so
// a release that changes any of its versions must bring the migration.
const format = "undercover 2, temporal " + schema.Version + ", visibility " + schema.VisibilityVersion

// readable lists the formats that this release opens. The first lacks only the table of keys, which is made at each start.
var readable = []string{"undercover 1, temporal " + schema.Version + ", visibility " + schema.VisibilityVersion, format}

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
	found, err := readFormat(path)
	if err != nil {
		return nil, err
	}
	f := &folder{path: path, lock: flock.New(filepath.Join(path, "LOCK"))}
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("locking the data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("the data folder %s is in use by another process; stop that one, or set UNDERCOVER_DATA", path)
	}
	if found != format {
		err = writeFormat(path, format)
	}
	if err == nil {
		f.main, err = openDatabase(ctx, filepath.Join(path, mainFile), layout{}, halt)
	}
	if err == nil {
		f.visibility, err = openDatabase(ctx, filepath.Join(path, visibilityFile), layout{adjust: trimVisibility, longQueries: true}, halt)
	}
	syncFolder(path)
	syncFolder(filepath.Dir(path))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the data folder %s: %w", path, err), f.close())
	}
	return f, nil
}

// readFormat makes a folder that is missing, which has no format yet, and refuses one of another format before touching it.
func readFormat(path string) (string, error) {
	data, err := os.ReadFile(filepath.Join(path, formatFile))
	switch found := strings.TrimSpace(string(data)); {
	case errors.Is(err, fs.ErrNotExist) || err == nil && found == "":
		if err := os.MkdirAll(path, 0o700); err != nil {
			return "", fmt.Errorf("making the data folder: %w", err)
		}
		return "", nil
	case err != nil:
		return "", fmt.Errorf("reading the data folder: %w", err)
	case !slices.Contains(readable, found):
		return "", fmt.Errorf("the data folder %s has the format %q, and this version reads %q; use the version that wrote it, or a newer one", path, found, format)
	default:
		return found, nil
	}
}

func writeFormat(folder, text string) error {
	return writeSynced(filepath.Join(folder, formatFile), os.O_TRUNC, strings.NewReader(text+"\n"))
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
