package config

import (
	"encoding/json"
	"html"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASecretIsHiddenHoweverItIsEscaped(t *testing.T) {
	t.Parallel()
	const text = "/pa+ss &<w>\"o'r\\d%é😀\n="
	inJSON := func(text string) string {
		quoted, err := json.Marshal(text)
		require.NoError(t, err)
		return string(quoted[1 : len(quoted)-1])
	}
	strictJSON := strings.NewReplacer("/", `\/`, "+", `\u002B`, "é", `\u00e9`, "😀", `\uD83D\uDE00`).Replace(inJSON(text))
	inXML := strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;", "é", "&#xE9;").Replace(text)
	secrets := new(Secrets).With(text)
	for _, form := range []string{
		text, inJSON(text), strictJSON, inJSON(strictJSON), inXML, html.EscapeString(text),
		url.QueryEscape(text), url.PathEscape(text), url.PathEscape(url.PathEscape(text)),
	} {
		require.Equal(t, "a [hidden] b", secrets.HideCredentials("a "+form+" b"), form)
	}
	near := strings.Replace(text, "+", "-", 1)
	require.Equal(t, near, secrets.HideCredentials(near))
}
