package inbound

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASmallBodyIsReadWhileLargeOnesFillTheLimit(t *testing.T) {
	t.Parallel()
	server := &Server{}
	server.callers.bytes = maxReading
	_, err := io.ReadAll(&meter{room: &server.callers, source: strings.NewReader(strings.Repeat(" ", smallBody))})
	require.NoError(t, err)
	_, err = io.ReadAll(&meter{room: &server.callers, source: strings.NewReader(strings.Repeat(" ", smallBody+1))})
	require.ErrorContains(t, err, "as much as it can hold")
}
