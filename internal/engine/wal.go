package engine

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
)

// walFile syncs a database's write-ahead log to disk, once for all who ask while a sync is under way.
// SQLite holds no locks on that file, so opening it a second time releases none.
type walFile struct {
	// halt ends the process. After a failed sync the commit can still be read though it may never
	// reach the disk, so a server that was only given an error would find it and report success.
	halt  func(error)
	begun atomic.Int64 // syncs that have begun

	mu     sync.Mutex
	file   *os.File
	closed bool
}

// sync returns once everything that was committed before the call is on disk.
func (w *walFile) sync() error {
	before := w.begun.Load()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.begun.Load() > before {
		return nil
	}
	if w.closed {
		return errClosed
	}
	w.begun.Add(1)
	if err := syncData(w.file); err != nil {
		w.halt(fmt.Errorf("syncing %s: %w", w.file.Name(), err))
	}
	return nil
}

func (w *walFile) close() error {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	return w.file.Close()
}

// openWAL first moves all that the log holds into the database. After a failed sync the system may
// still show a part of the log that isn't on disk, and a power cut would lose all that followed it.
func openWAL(c *connection, database string, halt func(error)) (*walFile, error) {
	if _, err := c.exec("PRAGMA wal_checkpoint(TRUNCATE)", nil); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(database+"-wal", os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	return &walFile{file: file, halt: halt}, nil
}
