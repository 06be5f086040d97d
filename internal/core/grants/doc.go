// Package grants is a queue's lock table: it decides which jobs may run, and never sees a payload.
//
// A Table changes only by Apply and Grant, which depend on nothing but their arguments. So the
// Queue workflow can run it, and anyone can rebuild it from that workflow's history: to show a
// queue while no worker runs, or to bring back one that was terminated.
//
// An entry moves through these states:
//
//	intake ──> waiting ──> holding ──> gone (Done)
//	             ^  ^        │  │
//	             │  └─ Back ─┘  v
//	             └── ticket ── stopped
//
// Entries with one order_by value form a lane, and those without form the lane "". A job gets its
// grant when it is the oldest of its lane, a slot is free and the queue is open. In the lane ""
// several may hold grants at once.
//
// Memory is bounded by pages. A long lane keeps its middle in pages, so one stuck value can grow
// without crowding out the rest. When the lanes are full all the same, new entries wait in the
// intake, which is paged in the same way.
package grants
