package engine

import (
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"

	"github.com/undercover/undercover/internal/stack"
)

// growingCodec is gRPC's own, but grows the stack first. Decoding is the earliest point in a
// request's goroutine that the server lets us reach.
type growingCodec struct{ encoding.CodecV2 }

func (c growingCodec) Unmarshal(data mem.BufferSlice, v any) error {
	stack.Grow()
	return c.CodecV2.Unmarshal(data, v)
}

// gRPC takes codecs only during initialization.
func init() { encoding.RegisterCodecV2(growingCodec{encoding.GetCodecV2(proto.Name)}) }
