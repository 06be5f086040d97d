package engine

import (
	"fmt"
	"time"
)

// roomyFor is how long a look at the disk holds.
const roomyFor = 200 * time.Millisecond

// reserve is the disk space kept for the jobs already accepted to finish in.
const reserve = 128 << 20

// Room returns an error while the disk is too full to accept new events.
func (e *Engine) Room() error {
	if last := e.roomy.Load(); last != nil && time.Since(*last) < roomyFor {
		return nil
	}
	free, err := freeBytes(e.folder.path)
	if err != nil {
		return fmt.Errorf("the data folder can't be reached: %w", err)
	}
	if free < reserve {
		return fmt.Errorf("the data folder's disk has %d MiB free, and needs %d", free>>20, reserve>>20)
	}
	e.roomy.Store(new(time.Now()))
	return nil
}
