package grants

import (
	"container/heap"
	"slices"

	"github.com/undercover/undercover/internal/core/job"
)

// lane is a list of entries by Seq, with stretches of it away on pages.
type lane struct {
	name    string
	intake  bool
	entries []*entry
	pages   []job.Page

	held, stopped int
	// next is the entry that could be granted, and heapIndex is -1 while there is none.
	next      *entry
	heapIndex int
}

func (t *Table) lane(name string) *lane {
	if t.lanes[name] == nil {
		t.lanes[name] = &lane{name: name, heapIndex: -1}
	}
	return t.lanes[name]
}

// inMemory counts the entries that come before the first page.
func (l *lane) inMemory() int {
	if len(l.pages) == 0 {
		return len(l.entries)
	}
	count, _ := slices.BinarySearchFunc(l.entries, l.pages[0].First, bySeq)
	return count
}

// inOrder reports whether a lane's jobs run one at a time.
func (t *Table) inOrder(l *lane) bool { return l.name != "" || t.state.Rules.Concurrency == 1 }

// review works out a lane's next entry after a change, and forgets a lane that is empty.
func (t *Table) review(l *lane) {
	if l.intake {
		return
	}
	if l.heapIndex >= 0 {
		heap.Remove(&t.ready, l.heapIndex)
	}
	if len(l.entries)+len(l.pages) == 0 && t.lanes[l.name] == l {
		delete(t.lanes, l.name)
		delete(t.long, l)
	}
	if l.stopped > 0 || l.held > 0 && l.name != "" {
		return
	}
	head := l.entries[:l.inMemory()]
	if i := slices.IndexFunc(head, func(e *entry) bool { return e.Grant == 0 }); i >= 0 {
		l.next = head[i]
		heap.Push(&t.ready, l)
	}
}

// readyLanes is a heap of the lanes that could be granted, the one with the oldest entry first.
type readyLanes []*lane

func (r *readyLanes) Len() int           { return len(*r) }
func (r *readyLanes) Less(i, j int) bool { return (*r)[i].next.Seq < (*r)[j].next.Seq }

func (r *readyLanes) Swap(i, j int) {
	lanes := *r
	lanes[i], lanes[j] = lanes[j], lanes[i]
	lanes[i].heapIndex, lanes[j].heapIndex = i, j
}

func (r *readyLanes) Push(l any) {
	l.(*lane).heapIndex = len(*r)
	*r = append(*r, l.(*lane))
}

func (r *readyLanes) Pop() any {
	last := (*r)[len(*r)-1]
	*r, last.heapIndex = (*r)[:len(*r)-1], -1
	return last
}
