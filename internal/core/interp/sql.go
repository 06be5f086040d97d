package interp

import (
	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
)

// MakeStatement evaluates a statement's values, and keeps them apart from its text.
func MakeStatement(t *config.Template, scope expression.Scope) (*job.Statement, error) {
	if t == nil {
		return nil, nil
	}
	statement := &job.Statement{Text: t.Literals()}
	pieces, err := t.Pieces(scope)
	for _, piece := range pieces {
		if piece.IsValue {
			statement.Values = append(statement.Values, value.Store(piece.Value))
		}
	}
	return statement, err
}
