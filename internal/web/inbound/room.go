package inbound

import (
	"cmp"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/refusal"
)

const (
	// maxReading bounds the bytes in one bodyRoom. Parsed, they take several times as much.
	maxReading = 48 << 20
	// smallBody is read whatever the others hold, so that a few slow senders of large ones keep no webhook out.
	smallBody = 64 << 10
	// slowAfter is how long a stranger's body may take before it must give way to a newer one.
	slowAfter = time.Second
)

var errRoomFull = refusal.New(refusal.Overloaded, "The hub is reading as much as it can hold. Send the event again shortly.")

// bodyRoom bounds the request bodies that are in memory at once.
type bodyRoom struct {
	mu    sync.Mutex
	bytes int
	// yielding holds the large bodies that are still coming and that can be interrupted.
	yielding []*meter
}

// meter counts a body's bytes as they come, against its own limit and against its room's.
type meter struct {
	room   *bodyRoom
	source io.Reader
	// interrupt ends a read that is under way. It is nil for a body that gives way to none.
	interrupt func()
	began     time.Time
	// count and evicted are guarded by the room's mutex.
	count   int
	evicted bool
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	wait, refusal := m.room.add(m, n, err != nil)
	for wait > 0 {
		time.Sleep(wait)
		wait, refusal = m.room.add(m, 0, err != nil)
	}
	return n, cmp.Or(refusal, err)
}

func (m *meter) release() {
	m.room.mu.Lock()
	defer m.room.mu.Unlock()
	m.room.remove(m)
}

// add counts more of a body, and makes room by evicting older ones that are slow. If the oldest has
// yet to turn out slow, it returns how long to wait for that.
func (r *bodyRoom) add(m *meter, n int, ended bool) (wait time.Duration, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m.evicted {
		return 0, errRoomFull
	}
	m.count, r.bytes = m.count+n, r.bytes+n
	if m.count > job.MaxEventBytes {
		return 0, errTooLarge
	} else if m.count <= smallBody {
		return 0, nil
	}
	r.yielding = slices.DeleteFunc(r.yielding, func(other *meter) bool { return other == m })
	for r.bytes > maxReading {
		if len(r.yielding) == 0 {
			return 0, errRoomFull
		}
		oldest := slices.MinFunc(r.yielding, func(a, b *meter) int { return a.began.Compare(b.began) })
		if oldest.began.After(m.began) {
			return 0, errRoomFull
		} else if wait := slowAfter - time.Since(oldest.began); wait > 0 {
			return wait, nil
		}
		r.remove(oldest)
		oldest.evicted = true
		oldest.interrupt()
	}
	if m.interrupt != nil && !ended {
		r.yielding = append(r.yielding, m)
	}
	return 0, nil
}

func (r *bodyRoom) remove(m *meter) {
	r.bytes, m.count = r.bytes-m.count, 0
	r.yielding = slices.DeleteFunc(r.yielding, func(other *meter) bool { return other == m })
}
