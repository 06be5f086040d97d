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
	path  string
	begun atomic.Int64 // syncs that have begun

	mu   sync.Mutex
	file *os.File
	// failure is final: after a failed sync the system may have dropped the data, and a later
	// sync would succeed without it.
	failure error
}

// sync returns once everything that was committed before the call is on disk.
func (w *walFile) sync() (err error) {
	before := w.begun.Load()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure != nil || w.begun.Load() > before {
		return w.failure
	}
	if w.file == nil {
		if w.file, err = os.OpenFile(w.path, os.O_WRONLY, 0); err != nil {
			return err
		}
	}
	w.begun.Add(1)
	if err := syncData(w.file); err != nil {
		w.failure = fmt.Errorf("the disk failed to sync, so the hub must be restarted: %w", err)
	}
	return w.failure
}

func (w *walFile) close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure = errClosed
	if w.file == nil {
		return nil
	}
	return w.file.Close()
}
