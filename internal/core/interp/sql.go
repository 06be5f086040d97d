package interp

import (
	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
)

func (m *Machine) sqlCall(step *config.Step) (*job.SQLCall, error) {
	if len(step.SQL) == 0 {
		return nil, nil
	}
	call := &job.SQLCall{}
	for _, t := range step.SQL {
		statement, err := makeStatement(t, m.scope)
		if err != nil {
			return nil, err
		}
		call.Statements = append(call.Statements, *statement)
	}
	return call, nil
}

// makeStatement evaluates a statement's values, and keeps them apart from its text.
func makeStatement(t *config.Template, scope expression.Scope) (*job.Statement, error) {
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
