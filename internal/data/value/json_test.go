package value_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/data/value"
)

func TestJSONPassesUnchanged(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		`{"id":9007199254740993,"price":19.990,"e":1E+2,"zero":-0,"one":1.0,"long":0.1234567890123456789012}`,
		`{"z":[],"a":{},"s":"a\u0000b <é>"}`, `[1,null,true]`, `{"$base64":"/w=="}`,
	} {
		v, err := value.ParseJSON([]byte(text))
		require.NoError(t, err)
		require.Equal(t, text, string(value.JSON(v)))
		require.Equal(t, text, string(value.JSON(value.Store(v).Value())))
	}
}

func TestBytesSurviveStorage(t *testing.T) {
	t.Parallel()
	list := []any{value.FromBytes([]byte{0xff, 0}), value.FromBytes([]byte("text"))}
	require.Equal(t, list, value.Store(list).Value())
}

func TestBadJSONNamesTheCause(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"{\n\"a\": 1,}":           "line 2",
		`{"a":`:                   "ends too early",
		`{} {}`:                   "more follows the end of the value, at line 1, column 4",
		"\"\xff\"":                "UTF-8",
		strings.Repeat("[", 1000): "nested more than 200",
	} {
		_, err := value.ParseJSON([]byte(text))
		require.ErrorContains(t, err, want)
	}
}
