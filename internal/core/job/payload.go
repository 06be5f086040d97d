package job

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"

	"github.com/undercover/undercover/internal/data/value"
)

// Payload is a value as Temporal carries it. The hub encodes its own, so that it works with any
// client's data converter and keeps numbers' digits; a client's codec still applies on top.
type Payload = converter.RawValue

const (
	// readableBytes is the size up to which a payload stays plain JSON, for the Web UI to show.
	readableBytes = 64 << 10
	// sharedReadableBytes is that size for the data of many jobs, which is large and much alike.
	sharedReadableBytes = 4 << 10
	compressedJSON      = "json/zstd"
)

var (
	exact = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))

	// These fail only on options that are out of range.
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithLowerEncoderMem(true))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(512<<20))
		return decoder
	})
)

// Marshal writes one of the hub's own types as JSON, and leaves the users' data in it as it is.
func Marshal(v any) []byte {
	data, err := json.Marshal(v, exact)
	if err != nil {
		panic(fmt.Sprintf("job: can't encode %T: %v", v, err))
	}
	return data
}

// Unmarshal is the reverse of Marshal.
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, exact) }

// scratch holds buffers for JSON that is only on its way into the compressor, or out of it.
var scratch = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func borrow() *bytes.Buffer {
	buffer := scratch.Get().(*bytes.Buffer)
	buffer.Reset()
	return buffer
}

// Pack encodes one of the hub's own types for Temporal.
func Pack(v any) Payload { return PackFor(false, v) }

// PackFor is Pack for a workflow that may be shared.
func PackFor(shared bool, v any) Payload {
	buffer := borrow()
	defer scratch.Put(buffer)
	if err := json.MarshalWrite(buffer, v, exact); err != nil {
		panic(fmt.Sprintf("job: can't encode %T: %v", v, err))
	}
	return packJSON(shared, buffer.Bytes())
}

// PackList is PackFor for a list whose items Marshal has written.
func PackList(shared bool, items []value.Doc) Payload {
	buffer := borrow()
	defer scratch.Put(buffer)
	buffer.WriteByte('[')
	for i, item := range items {
		if i > 0 {
			buffer.WriteByte(',')
		}
		buffer.Write(item)
	}
	buffer.WriteByte(']')
	return packJSON(shared, buffer.Bytes())
}

func packJSON(shared bool, data []byte) Payload {
	if len(data) > readableBytes || shared && len(data) > sharedReadableBytes {
		buffer := borrow()
		defer scratch.Put(buffer)
		buffer.Grow(len(data))
		return payload(compressedJSON, bytes.Clone(compressor().EncodeAll(data, buffer.AvailableBuffer())))
	}
	return payload(converter.MetadataEncodingJSON, bytes.Clone(data))
}

// Unpack is the reverse of Pack.
func Unpack[T any](p Payload) (v T, err error) {
	data := p.Payload().GetData()
	if encoding(p) == compressedJSON {
		buffer := borrow()
		defer scratch.Put(buffer)
		data, err = decompressor().DecodeAll(data, buffer.AvailableBuffer())
		*buffer = *bytes.NewBuffer(data)
	}
	if err == nil {
		err = Unmarshal(data, &v)
	}
	if err != nil {
		err = fmt.Errorf("reading a stored %T: %w", v, err)
	}
	return v, err
}

// Decode reads the first of some payloads from a history, where the client's codec has encoded them. With none, it gives the zero T.
func Decode[T any](c converter.DataConverter, payloads *commonpb.Payloads) (v T, err error) {
	if len(payloads.GetPayloads()) == 0 {
		return v, nil
	}
	var raw Payload
	if err := c.FromPayloads(payloads, &raw); err != nil {
		return v, err
	}
	return Unpack[T](raw)
}

// PackedSize is how many bytes the payload counts for against Temporal's limit.
func PackedSize(p Payload) int { return len(p.Payload().GetData()) }

// Plain encodes users' data as any Temporal SDK reads it.
func Plain(doc value.Doc) Payload { return payload(converter.MetadataEncodingJSON, Marshal(doc)) }

// PlainArgs is Plain for a list of arguments.
func PlainArgs(docs []value.Doc) []any {
	args := make([]any, len(docs))
	for i, doc := range docs {
		args[i] = Plain(doc)
	}
	return args
}

// FromPlain reads what the user's own code returned.
func FromPlain(p Payload) (value.Doc, error) {
	switch data := p.Payload().GetData(); encoding(p) {
	case "", converter.MetadataEncodingNil:
		return nil, nil
	case converter.MetadataEncodingBinary:
		return value.Store(value.FromBytes(data)), nil
	case converter.MetadataEncodingJSON, converter.MetadataEncodingProtoJSON:
		v, err := value.ParseJSON(data)
		return value.Store(v), err
	}
	return nil, errors.New("its result is encoded as " + encoding(p) + ", not as JSON")
}

func payload(encoding string, data []byte) Payload {
	return converter.NewRawValue(&commonpb.Payload{
		Metadata: map[string][]byte{converter.MetadataEncoding: []byte(encoding)},
		Data:     data,
	})
}

func encoding(p Payload) string { return string(p.Payload().GetMetadata()[converter.MetadataEncoding]) }
