package job

import "time"

// Rules are a queue's limits.
type Rules struct {
	// Concurrency is how many jobs run at once; zero is any number.
	Concurrency int `json:"concurrency,omitzero"`
	// Interval is the time between starts that the queue's rate allows.
	Interval Duration `json:"interval,omitzero"`
	// Blackouts are worked out in advance, so that no workflow depends on the time zone database.
	Blackouts []Span `json:"blackouts,omitempty"`
}

// Span is a stretch of time that includes From and not To.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Notice is a signal to a queue. A queue's state follows from its notices alone, and any notice
// may come twice.
type Notice struct {
	Tickets []Ticket `json:"tickets,omitempty"`
	// Reminder marks tickets sent again in case the first were lost.
	Reminder bool `json:"reminder,omitzero"`
	// Done jobs leave the queue.
	Done []string `json:"done,omitempty"`
	// Back jobs give up their grant unused, and keep their place.
	Back []Holder `json:"back,omitempty"`
	// Stopped jobs are broken, and keep those behind them waiting.
	Stopped []Holder `json:"stopped,omitempty"`

	Paused *bool  `json:"paused,omitzero"`
	Rules  *Rules `json:"rules,omitzero"`
	// Stored says that a page was written, and Loaded brings one back.
	Stored *Page `json:"stored,omitzero"`
	Loaded *Page `json:"loaded,omitzero"`
}

// Empty reports whether the notice says nothing of any job.
func (n *Notice) Empty() bool { return len(n.Tickets)+len(n.Done)+len(n.Back)+len(n.Stopped) == 0 }

// Ticket asks for a job's grant.
type Ticket struct {
	Job  string `json:"job"`
	Lane string `json:"lane,omitzero"`
	// Own is set for a job that has left the shared workflow it began in.
	Own bool `json:"own,omitzero"`
	// Requeued is set for a job that was broken, and lets it go on from the place where it stopped.
	Requeued bool `json:"requeued,omitzero"`
}

// Workflow is where the job's grant goes.
func (t Ticket) Workflow() string {
	if t.Own {
		return t.Job
	}
	return Home(t.Job)
}

// Holder is a job and the number of its grant.
type Holder struct {
	Job   string `json:"job"`
	Grant int64  `json:"turn"`
}

// Grant lets jobs of one workflow run.
type Grant struct {
	Workflow string `json:"workflow"`
	Number   int64  `json:"turn"`
	// Sequences may run side by side; the jobs of one run in order.
	Sequences [][]string `json:"lines"`
}

// Entry is a job's place in a queue.
type Entry struct {
	Ticket
	Seq int64 `json:"seq"`
	// Since is when the queue got the ticket, in Unix milliseconds.
	Since int64 `json:"since"`
	// Grant is the number of the one that the job holds.
	Grant   int64 `json:"turn,omitzero"`
	Stopped bool  `json:"stopped,omitzero"`
}

// Page is a stretch of a long backlog, kept in a workflow of its own.
type Page struct {
	ID string `json:"id"`
	// Lane is whose entries these are, unless they are from the Intake.
	Lane   string `json:"lane,omitzero"`
	Intake bool   `json:"intake,omitzero"`
	// First and Last are the Seq of the entries at its ends, and Since is the first one's.
	First   int64   `json:"first"`
	Last    int64   `json:"last"`
	Since   int64   `json:"since"`
	Count   int     `json:"count"`
	Entries []Entry `json:"entries,omitempty"`
}

// QueueRef names a queue to an activity.
type QueueRef struct {
	Hub  Hub    `json:"hub"`
	Name string `json:"name"`
}

// ID is the id of the queue's workflow.
func (q QueueRef) ID() string { return q.Hub.QueueID(q.Name) }

// QueueState is the input of the Queue workflow.
type QueueState struct {
	Queue  QueueRef `json:"queue"`
	Rules  Rules    `json:"rules"`
	Paused bool     `json:"paused,omitzero"`
	// Seq and Grant are the latest numbers given out.
	Seq   int64 `json:"seq,omitzero"`
	Grant int64 `json:"turn,omitzero"`
	// NextStart is when the rate next lets a job start.
	NextStart time.Time `json:"next_start,omitzero"`
	Entries   []Entry   `json:"entries,omitempty"`
	Intake    []Entry   `json:"intake,omitempty"`
	Pages     []Page    `json:"pages,omitempty"`
}

// QueueSummary is what a queue's memo tells those who submit to it.
type QueueSummary struct {
	Paused bool `json:"paused,omitzero"`
	// Rules is the Fingerprint of its rules.
	Rules string `json:"rules"`
}

// Fingerprint is the same for equal rules.
func (r Rules) Fingerprint() string { return Digest(string(Marshal(r))) }

// QueueWork is the input of the activities that work for a queue, or tell it something.
type QueueWork struct {
	Queue  QueueRef `json:"queue"`
	Notice *Notice  `json:"notice,omitzero"`
	Grants []Grant  `json:"grants,omitempty"`
	// Suspects are grants whose jobs have held them for long. Stopped jobs have the Number 0.
	Suspects []Grant `json:"suspects,omitempty"`
	// Store, Load and Discard are pages to write, read back and delete.
	Store   []Page `json:"store,omitempty"`
	Load    []Page `json:"load,omitempty"`
	Discard []Page `json:"discard,omitempty"`
	// Silent leaves out the notice that a page was written.
	Silent bool `json:"silent,omitzero"`
}
