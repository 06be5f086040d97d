package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/undercover/undercover/internal/core/job"
)

// defaultServerLimit is the size of payload that a server takes unless it says otherwise.
const defaultServerLimit = 2 << 20

// MeasureLimit finds out how large a payload may be, from the server's limit and from how much the
// client's codec adds to data that doesn't compress.
func (s *Store) MeasureLimit(ctx context.Context) error {
	described, err := s.Client.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: s.Namespace})
	if err != nil {
		return fmt.Errorf("reading the namespace %q: %w", s.Namespace, err)
	}
	serverLimit := min(cmp.Or(described.GetNamespaceInfo().GetLimits().GetBlobSizeLimitError(), defaultServerLimit), defaultServerLimit)

	const sampleBytes, overhead = 64 << 10, 256
	sample := make([]byte, sampleBytes)
	_, _ = rand.Read(sample)
	encoded, err := s.Converter.ToPayloads(converter.NewRawValue(&commonpb.Payload{Data: sample}))
	if err != nil {
		return fmt.Errorf("the data converter: %w", err)
	}
	grown := int64(max(encoded.Size()-overhead, sampleBytes))
	if limit := job.MaxPayloadBytes * serverLimit / defaultServerLimit * sampleBytes / grown; limit < job.MaxPayloadBytes {
		s.Limit = job.Limit(limit)
	}
	return nil
}
