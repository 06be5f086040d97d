package wire

import (
	"net/http"
	"strings"

	"github.com/undercover/undercover/internal/config"
)

// usualHeaders come with most requests and answers, and hold no credentials.
var usualHeaders = map[string]string{
	"Accept": "accept", "Accept-Encoding": "accept-encoding", "Content-Length": "content-length",
	"Content-Type": "content-type", "Date": "date", "User-Agent": "user-agent",
}

// Headers returns headers by their names in lower case, without those that hold credentials.
func Headers(header http.Header) map[string]string {
	kept := make(map[string]string, len(header))
	for name, values := range header {
		lower, usual := usualHeaders[name]
		if !usual {
			lower = strings.ToLower(name)
		}
		if usual || !config.IsCredential(lower) {
			kept[lower] = strings.Join(values, ", ")
		}
	}
	return kept
}
