// Package job holds the types and names that cross Temporal, shared by the starter, the
// workflows and the activities. Their JSON is stored in histories, so fields are only ever added.
//
// A job moves through these statuses:
//
//	queued ──> running ──> done
//	  ^         │  ^
//	  │         │  ├── retrying   an effect failed, and will be tried again
//	  │         │  └── waiting    for a time, a message, or the user's own code
//	  │         v
//	  └──── broken                until a person requeues it
//
// Any status but done can become removed.
package job
