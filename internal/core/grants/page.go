package grants

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/undercover/undercover/internal/core/job"
)

// limits bound a table's memory, so that its snapshot fits in one payload.
type limits struct {
	page  int // entries on a page
	laned int // entries in the lanes' memory
}

var defaultLimits = limits{page: 500, laned: 20_000}

// pagesAtOnce bounds one round of paging.
const pagesAtOnce = 16

// Paging returns the pages to write and to read back. The table changes only when it hears that
// this was done, by Notice.Stored and Notice.Loaded.
func (t *Table) Paging() (store, load []job.Page) {
	for _, l := range t.longLanes() {
		if len(l.pages) > 0 && l.inMemory()-l.held < max(1, t.limits.page/2) && l.stopped == 0 {
			load = append(load, l.pages[0])
		}
		for tail := l.spare(t.limits.page); len(tail) >= t.limits.page; tail = tail[t.limits.page:] {
			store = append(store, t.page(l, tail[:t.limits.page]))
		}
		if len(l.pages) == 0 && len(l.entries) < 2*t.limits.page {
			delete(t.long, l)
		}
	}
	return store[:min(len(store), pagesAtOnce)], load[:min(len(load), pagesAtOnce)]
}

func (t *Table) longLanes() []*lane {
	return slices.SortedFunc(maps.Keys(t.long), func(a, b *lane) int { return cmp.Compare(a.key(), b.key()) })
}

func (l *lane) key() string { return fmt.Sprint(l.intake, l.name) }

// spare returns the entries at a lane's end whose grant is far off.
func (l *lane) spare(keep int) []*entry {
	if len(l.pages) > 0 {
		after, _ := slices.BinarySearchFunc(l.entries, l.pages[len(l.pages)-1].Last+1, bySeq)
		return l.entries[after:]
	}
	first := len(l.entries)
	for first > 0 && l.entries[first-1].waiting() {
		first--
	}
	return l.entries[min(first+keep, len(l.entries)):]
}

func (e *entry) waiting() bool { return e.Grant == 0 && !e.Stopped }

func (t *Table) page(l *lane, entries []*entry) job.Page {
	page := job.Page{
		Lane: l.name, Intake: l.intake, Count: len(entries), Entries: stored(entries),
		First: entries[0].Seq, Last: entries[len(entries)-1].Seq, Since: entries[0].Since,
	}
	// Named by content, a page that is written twice is the same page.
	page.ID = t.state.Queue.ID() + "/page/" + job.Digest(string(job.Marshal(page)))
	return page
}

func (t *Table) laneOf(page job.Page) *lane {
	if page.Intake {
		return t.intake
	}
	return t.lane(page.Lane)
}

// paged drops the entries that a page holds, unless they have changed since it was written.
func (t *Table) paged(page job.Page) {
	l := t.laneOf(page)
	defer t.review(l)
	from, _ := slices.BinarySearchFunc(l.entries, page.First, bySeq)
	to, _ := slices.BinarySearchFunc(l.entries, page.Last+1, bySeq)
	if from == to || len(l.pages) > 0 && l.pages[len(l.pages)-1].Last >= page.First || t.page(l, l.entries[from:to]).ID != page.ID {
		return
	}
	for _, e := range l.entries[from:to] {
		delete(t.byJob, e.Job)
	}
	page.Entries = nil
	l.entries, l.pages, t.long[l] = slices.Delete(l.entries, from, to), append(l.pages, page), true
}

func (t *Table) loaded(page job.Page) {
	l := t.laneOf(page)
	defer t.review(l)
	if len(l.pages) == 0 || l.pages[0].ID != page.ID {
		return
	}
	l.pages = l.pages[1:]
	for _, stored := range page.Entries {
		// Of two entries for one job, as when its ticket came again while it was on a page, the earlier stands.
		if again := t.byJob[stored.Job]; again != nil && again.Seq < stored.Seq {
			continue
		} else if again != nil {
			t.remove(again)
			l = t.laneOf(page)
		}
		t.add(l, stored)
	}
	t.review(l)
}

// Surplus returns some pages that must be written before the table's snapshot fits in a payload.
func (t *Table) Surplus() []job.Page {
	if len(t.byJob) <= t.limits.laned+4*t.limits.page {
		return nil
	}
	store, _ := t.Paging()
	return store
}

// Shed drops the entries of pages that have been written.
func (t *Table) Shed(pages []job.Page) {
	for _, page := range pages {
		t.paged(page)
	}
}

// Has reports whether the table still needs a page.
func (t *Table) Has(page job.Page) bool {
	l := t.intake
	if !page.Intake {
		l = t.lanes[page.Lane]
	}
	return l != nil && slices.ContainsFunc(l.pages, func(p job.Page) bool { return p.ID == page.ID })
}
