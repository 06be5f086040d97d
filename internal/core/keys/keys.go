// Package keys is what a hub and the embedded engine say to each other about keys against duplicates.
//
// A key has a name: the id of the workflow that its job gets if it has one to itself. Temporal keeps those
// unique. So that keyed jobs can also share workflows, the engine has a table from names to jobs.
//
// A request that stores keyed jobs carries a claim for each. The engine grants all of them or none, and
// answers nothing about a key while a request that claims it is in flight. A row of the table is only a
// pointer: the request may have failed, and the job may have gone since. Whoever finds that may replace it.
// Any other server ignores claims, and has no table.
package keys

import (
	"context"
	"crypto/sha256"
	"errors"

	"go.temporal.io/api/serviceerror"
	"google.golang.org/grpc/metadata"

	"github.com/undercover/undercover/internal/core/job"
)

// TableID is the workflow id to describe, with claims, for their holders. They come as the memo of that name.
const TableID = "undercover/keys"

const header = "undercover-claims-bin"

// Claim asks for a key on behalf of a job.
type Claim struct {
	// Digest is that of the key's text, or of a queued call's Name. With no Name, a claim only asks for all holders of that text.
	Digest []byte `json:"d"`
	Name   string `json:"n,omitzero"`
	// Job is the Name itself for a job in a workflow of its own.
	Job string `json:"j,omitzero"`
	// Replaces is the Claimed of a holder whose job isn't there.
	Replaces int64 `json:"r,omitzero"`
}

// Holder is the job that has a key.
type Holder struct {
	Name string `json:"name,omitzero"`
	Job  string `json:"job"`
	// Claimed differs for each time that a key was claimed. It is zero if the job has the workflow of that name.
	Claimed int64 `json:"claimed,omitzero"`
}

// Digest stands for a key's text, whatever its agent and caller.
func Digest(key string) []byte {
	sum := sha256.Sum256([]byte(key))
	return sum[:8]
}

// For returns the claim to a key. That of a queued call can be found by its name, which its
// caller is given as the job's id before anyone knows whether the job will share a workflow.
func For(owner, scope, key string) Claim {
	name := job.KeyedID(owner, scope, key)
	if scope == job.OutboxScope {
		return OfQueuedCall(name)
	}
	return Claim{Digest: Digest(key), Name: name}
}

// OfQueuedCall is For, from a name.
func OfQueuedCall(name string) Claim { return Claim{Digest: Digest(name), Name: name} }

// With adds claims to the requests that are made with a context.
func With(ctx context.Context, claims []Claim) context.Context {
	if len(claims) == 0 {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, header, string(job.Marshal(claims)))
}

// From returns the claims that a request has brought.
func From(ctx context.Context) (claims []Claim, err error) {
	if values := metadata.ValueFromIncomingContext(ctx, header); len(values) > 0 {
		err = job.Unmarshal([]byte(values[0]), &claims)
	}
	return claims, err
}

// ErrTaken refuses a request of which another job holds a key. Nothing was stored.
var ErrTaken = serviceerror.NewFailedPrecondition("another job has one of these keys")

// Taken reports whether an error is ErrTaken, as a client gets it.
func Taken(err error) bool {
	refused, ok := errors.AsType[*serviceerror.FailedPrecondition](err)
	return ok && refused.Message == ErrTaken.Error()
}
