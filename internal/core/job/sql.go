package job

import "github.com/undercover/undercover/internal/data/value"

// SQLCall is the part of a Call that is particular to SQL.
type SQLCall struct {
	// Statements run in one transaction.
	Statements []Statement `json:"statements"`
}

// Statement is SQL with its values apart from its text: Values[i] stands between Text[i] and Text[i+1].
type Statement struct {
	Text   []string    `json:"text"`
	Values []value.Doc `json:"values,omitempty"`
}
