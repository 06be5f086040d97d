package job

import "github.com/undercover/undercover/internal/data/value"

// Statement is SQL with its values apart from its text: Values[i] stands between Text[i] and Text[i+1].
type Statement struct {
	Text   []string    `json:"text"`
	Values []value.Doc `json:"values,omitempty"`
}
