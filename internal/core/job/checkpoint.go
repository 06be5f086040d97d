package job

import (
	"maps"
	"slices"
)

// A loop is checkpointed after each effect, and most of its cursor stays the same: the values
// before it, its list, and the results so far. So a checkpoint leaves out what the activity was
// handed, which a later attempt is handed too.

// Base copies a cursor that the interpreter will go on changing.
func Base(cursor []Frame) []Frame {
	base := slices.Clone(cursor)
	for i := range base {
		base[i].Values = maps.Clone(base[i].Values)
	}
	return base
}

// Trim returns the update without what is in base.
func (u Update) Trim(base []Frame) Update {
	cursor := slices.Clone(u.State.Cursor)
	for i := range min(len(cursor), len(base)) {
		f := &cursor[i]
		u.Trimmed, f.Input, f.Items, f.Results = i+1, nil, nil, f.Results[len(base[i].Results):]
		// Once a frame has moved on, those inside it are new ones.
		if f.Item != base[i].Item || f.Step != base[i].Step {
			break
		}
		f.Values = nil
	}
	u.State.Cursor = cursor
	return u
}

// Whole is the reverse of Trim.
func (u Update) Whole(base []Frame) State {
	for i := range u.Trimmed {
		f := &u.State.Cursor[i]
		f.Input, f.Items, f.Results = base[i].Input, base[i].Items, slices.Concat(base[i].Results, f.Results)
		if f.Item == base[i].Item && f.Step == base[i].Step {
			f.Values = maps.Clone(base[i].Values)
		}
	}
	return u.State
}
