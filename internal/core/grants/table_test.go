package grants

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/undercover/undercover/internal/core/job"
)

// model plays the workflows around a table, and judges each grant by promise 4.
type model struct {
	table       *Table
	concurrency int
	paused      bool
	now         time.Time
	made        int
	// jobs is every job that is in the queue, oldest first.
	jobs []*modelJob
	// held are the sequences of jobs that were granted and are still held.
	held  [][]*modelJob
	pages map[string]job.Page
}

type modelJob struct {
	job.Ticket
	grant   int64
	stopped bool
}

var smallLimits = limits{page: 2, laned: 12}

func (m *model) tell(t *rapid.T, notice job.Notice) {
	notices := []job.Notice{notice}
	if rapid.IntRange(0, 4).Draw(t, "twice") == 0 {
		notices = append(notices, notice)
	}
	for _, grant := range m.table.Take(notices, m.now) {
		require.False(t, m.paused, "granted while paused")
		for _, ids := range grant.Sequences {
			m.granted(t, grant, ids)
		}
	}
	if m.concurrency > 0 {
		require.LessOrEqual(t, len(m.held), m.concurrency)
	}
}

func (m *model) granted(t *rapid.T, grant job.Grant, ids []string) {
	var sequence []*modelJob
	for _, id := range ids {
		at := slices.IndexFunc(m.jobs, func(j *modelJob) bool { return j.Job == id })
		require.GreaterOrEqual(t, at, 0, "granted %s, which has left", id)
		j := m.jobs[at]
		require.Zero(t, j.grant, "granted %s twice", id)
		require.False(t, j.stopped)
		require.Equal(t, j.Workflow(), grant.Workflow)
		for _, older := range m.jobs[:at] {
			if slices.Contains(sequence, older) {
				continue
			}
			require.False(t, j.Lane != "" && older.Lane == j.Lane, "%s passed %s in its lane", id, older.Job)
			require.False(t, m.concurrency == 1 && !m.blocked(older), "%s passed %s on a sync queue", id, older.Job)
		}
		j.grant, sequence = grant.Number, append(sequence, j)
	}
	m.held = append(m.held, sequence)
}

func (m *model) blocked(j *modelJob) bool {
	return slices.ContainsFunc(m.jobs, func(other *modelJob) bool { return other.Lane == j.Lane && other.stopped })
}

func (m *model) submit(t *rapid.T) {
	var notice job.Notice
	m.made++
	for i, lane := range rapid.SliceOfN(rapid.SampledFrom([]string{"", "", "a", "a", "b", "c"}), 1, 6).Draw(t, "lanes") {
		ticket := job.Ticket{Job: job.MemberID(fmt.Sprint("run", m.made), i), Lane: lane}
		notice.Tickets, m.jobs = append(notice.Tickets, ticket), append(m.jobs, &modelJob{Ticket: ticket})
	}
	m.tell(t, notice)
}

// finish ends the first job of a grant, or breaks it, and gives the rest back.
func (m *model) finish(t *rapid.T, breaks bool) {
	at := rapid.IntRange(0, len(m.held)-1).Draw(t, "grant")
	sequence := m.held[at]
	m.held = slices.Delete(m.held, at, at+1)
	var notice job.Notice
	for i, j := range sequence {
		switch held := (job.Holder{Job: j.Job, Grant: j.grant}); {
		case i > 0:
			notice.Back = append(notice.Back, held)
		case breaks:
			notice.Stopped, j.stopped = append(notice.Stopped, held), true
		default:
			notice.Done = append(notice.Done, j.Job)
			m.jobs = slices.DeleteFunc(m.jobs, func(other *modelJob) bool { return other == j })
		}
		j.grant = 0
	}
	m.tell(t, notice)
}

func (m *model) requeue(t *rapid.T) bool {
	at := slices.IndexFunc(m.jobs, func(j *modelJob) bool { return j.stopped })
	if at < 0 {
		return false
	}
	j := m.jobs[at]
	j.stopped, j.Own = false, true
	m.tell(t, job.Notice{Tickets: []job.Ticket{{Job: j.Job, Lane: j.Lane, Own: true, Requeued: true}}})
	return true
}

func (m *model) page(t *rapid.T) bool {
	store, load := m.table.Paging()
	for _, page := range load {
		m.tell(t, job.Notice{Loaded: new(m.pages[page.ID])})
	}
	for _, page := range store {
		m.pages[page.ID], page.Entries = page, nil
		m.tell(t, job.Notice{Stored: &page})
	}
	return len(load) > 0
}

func (m *model) pause(t *rapid.T, paused bool) {
	m.paused = paused
	m.tell(t, job.Notice{Paused: &paused})
}

func TestGrantsKeepOrderAndLimitsAndNeverStall(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		m := &model{concurrency: rapid.SampledFrom([]int{0, 1, 1, 3}).Draw(t, "concurrency"), pages: map[string]job.Page{}}
		m.table = newTable(job.QueueState{Rules: job.Rules{Concurrency: m.concurrency}}, smallLimits)
		t.Repeat(map[string]func(*rapid.T){
			"submit":  m.submit,
			"requeue": func(t *rapid.T) { m.requeue(t) },
			"page":    func(t *rapid.T) { m.page(t) },
			"pause":   func(t *rapid.T) { m.pause(t, !m.paused) },
			"finish": func(t *rapid.T) {
				if len(m.held) > 0 {
					m.finish(t, rapid.IntRange(0, 5).Draw(t, "breaks") == 0)
				}
			},
			"remind": func(t *rapid.T) {
				if at := slices.IndexFunc(m.jobs, func(j *modelJob) bool { return j.grant == 0 && !j.stopped }); at >= 0 {
					m.tell(t, job.Notice{Reminder: true, Tickets: []job.Ticket{m.jobs[at].Ticket}})
				}
			},
			"continue as new": func(t *rapid.T) {
				state, err := job.Unpack[job.QueueState](job.Pack(m.table.Snapshot()))
				require.NoError(t, err)
				m.table = newTable(state, smallLimits)
			},
			"": func(t *rapid.T) {
				view, stopped := m.table.View(m.now), 0
				for _, j := range m.jobs {
					if j.stopped {
						stopped++
					}
				}
				require.Equal(t, len(m.held), view.Running)
				require.Equal(t, len(m.jobs), view.Waiting+view.Running+stopped)
			},
		})
		for m.pause(t, false); len(m.jobs) > 0; {
			if len(m.held) > 0 {
				m.finish(t, false)
			} else {
				require.True(t, m.page(t) || m.requeue(t), "the queue has stalled with %d jobs", len(m.jobs))
			}
		}
		require.Equal(t, View{}, m.table.View(m.now))
	})
}

func tickets(lane string, from, to int) (notice job.Notice) {
	for n := from; n < to; n++ {
		notice.Tickets = append(notice.Tickets, job.Ticket{Job: job.KeyedID("agent", "", fmt.Sprint(lane, n)), Lane: lane})
	}
	return notice
}

func TestAStuckValuesBacklogCrowdsOutNoOther(t *testing.T) {
	t.Parallel()
	table := New(job.QueueState{})
	for n := 0; n < 100_000; n += 1000 {
		table.Take([]job.Notice{tickets("stuck", n, n+1000)}, time.Time{})
		store, _ := table.Paging()
		for _, page := range store {
			table.Apply(job.Notice{Stored: &page}, time.Time{})
		}
	}
	require.Len(t, table.Take([]job.Notice{tickets("other", 0, 1)}, time.Time{}), 1)
	require.Equal(t, 99_999, table.View(time.Time{}).Waiting)
	require.Less(t, job.PackedSize(job.Pack(table.Snapshot())), 100<<10)
}

func TestARepeatedTicketKeepsItsFirstPlace(t *testing.T) {
	t.Parallel()
	table, pages := New(job.QueueState{Paused: true, Rules: job.Rules{Concurrency: 1}}), map[string]job.Page{}
	turnPages := func() {
		store, load := table.Paging()
		for _, page := range store {
			pages[page.ID] = page
		}
		for table.Shed(store); len(load) > 0; load = load[1:] {
			table.Apply(job.Notice{Loaded: new(pages[load[0].ID])}, time.Time{})
		}
	}
	for _, notice := range []job.Notice{tickets("", 0, 1000), tickets("", 900, 901), tickets("", 1000, 1600), {Paused: new(false)}} {
		table.Apply(notice, time.Time{})
		turnPages()
	}
	for _, ticket := range tickets("", 0, 1600).Tickets {
		require.Equal(t, ticket.Job, table.Grant(time.Time{})[0].Workflow)
		table.Apply(job.Notice{Done: []string{ticket.Job}}, time.Time{})
		turnPages()
	}
}

func TestAFullTableFitsInAPayload(t *testing.T) {
	t.Parallel()
	table := New(job.QueueState{Paused: true})
	for n := range 60_000 {
		key := job.Digest(fmt.Sprint(n)) + job.Digest(fmt.Sprint(-n))
		table.Apply(job.Notice{Tickets: []job.Ticket{{Job: job.KeyedID("agent", "", key), Lane: job.Digest(key)[:16]}}}, time.UnixMilli(int64(n)*7))
	}
	for pages := table.Surplus(); len(pages) > 0; pages = table.Surplus() {
		table.Shed(pages)
	}
	require.Less(t, job.PackedSize(job.Pack(table.Snapshot())), job.MaxPayloadBytes)
	require.Equal(t, 60_000, table.View(time.Time{}).Waiting)
}

func TestRateAndBlackoutsSayWhenTheQueueOpens(t *testing.T) {
	t.Parallel()
	start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	at := func(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
	table := New(job.QueueState{Rules: job.Rules{
		Interval: job.Duration(time.Second), Blackouts: []job.Span{{From: at(5), To: at(9)}, {From: at(2), To: at(6)}},
	}})
	table.Apply(tickets("", 0, 4), start)
	var starts []time.Time
	for now := start; !now.IsZero(); now = table.Opens(now) {
		require.Len(t, table.Grant(now), 1)
		starts = append(starts, now)
	}
	require.Equal(t, []time.Time{at(0), at(1), at(9), at(10)}, starts)
}
