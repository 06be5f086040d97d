package job

import "cmp"

// Limit is how large a payload may be before the client's codec has encoded it. Zero stands for
// MaxPayloadBytes, which a server with its default settings takes from a client without a codec.
type Limit int

// MaxPayloadBytes leaves a margin below the 2 MiB at which Temporal refuses a payload by default.
const MaxPayloadBytes = 1900 << 10

// Bytes returns the limit.
func (l Limit) Bytes() int { return cmp.Or(int(l), MaxPayloadBytes) }

// Scale shrinks a size that was chosen for the default limit, in proportion.
func (l Limit) Scale(size int) int { return int(int64(size) * int64(l.Bytes()) / MaxPayloadBytes) }

// Holds reports whether Temporal takes a payload, which may use a part of the margin.
func (l Limit) Holds(p Payload) bool { return PackedSize(p) <= l.Scale(MaxPayloadBytes+128<<10) }
