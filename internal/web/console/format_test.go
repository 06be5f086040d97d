package console

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/hub/observe"
)

func TestListingKeepsDataAndBoundsItsSize(t *testing.T) {
	require.Equal(t, "{\n  \"z\": 19.990,\n  \"a\": 9007199254740993\n}", newListing(value.Doc(`{"z":19.990,"a":9007199254740993}`)).Text)

	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	require.Equal(t, &listing{Text: deep}, newListing(value.Doc(deep)))

	long := newListing(value.Store(strings.Repeat("é", shownBytes)))
	require.True(t, long.Clipped)
	require.Equal(t, `"`+strings.Repeat("é", shownBytes/2-1), long.Text)
}

func TestChartShowsOneFailureBesideMuchTraffic(t *testing.T) {
	c := plot([]observe.Period{{Tally: observe.Tally{Accepted: 1_000_000, Done: 500_000}}, {Tally: observe.Tally{Accepted: 1, Broken: 1}}, {}})
	require.Equal(t, []box{{"accepted", 0, baseline}, {"done", baseline / 2, baseline / 2}}, c.Bars[0].Boxes)
	require.Equal(t, []box{{"accepted", baseline - thinnest, thinnest}, {"broken", baseline + 1, underside}}, c.Bars[1].Boxes)
	require.Empty(t, c.Bars[2].Boxes)
}

func TestChartGrowsWithTheProcess(t *testing.T) {
	for life, name := range map[time.Duration]string{time.Minute: "5m", 6 * time.Minute: "1h", 8 * time.Hour: "24h", 900 * time.Hour: "24h"} {
		require.Equal(t, name, pickSpan("", life).name)
		require.Equal(t, "1h", pickSpan("1h", life).name)
	}
}
