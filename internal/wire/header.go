package wire

import (
	"net/http"
	"strings"

	"github.com/undercover/undercover/internal/config"
)

// Headers returns headers by their names in lower case, without those that hold credentials.
func Headers(header http.Header) map[string]string {
	kept := make(map[string]string, len(header))
	for name, values := range header {
		if name = strings.ToLower(name); !config.IsCredential(name) {
			kept[name] = strings.Join(values, ", ")
		}
	}
	return kept
}
