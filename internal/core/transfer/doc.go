// Package transfer moves an integration's records from its source, through its map, to its target.
//
// A run goes in slices of a fraction of a second. Each makes the target hold its records for good,
// and returns a checkpoint that the job stores before the next begins, perhaps in another process:
//
//	open the target ──> read, map and write batches ──> park the failures ──> commit ──> checkpoint
//
// A crash after a commit and before its checkpoint is stored repeats the slice. Each target makes
// that harmless: a file is cut back to the checkpoint's length, a table with a key updates the same
// rows, a table without one holds its own copy of the checkpoint, and a request has the same
// Idempotency-Key. Failed records get the same job ids.
//
// The source stays open between slices, which only saves time. Without it, a query in the order of
// its key goes on after the last key. Any other source is read again up to the checkpoint, whose
// digest shows whether those records are still the same. If they aren't, the run begins again where
// the target allows, and otherwise breaks.
package transfer
