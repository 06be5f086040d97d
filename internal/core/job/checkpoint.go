package job

import (
	"maps"
	"slices"
)

// A loop is checkpointed after each effect, and most of its cursor stays the same: the values
// before it, its list, and the results so far. So a checkpoint leaves out what the task began
// with, which a later attempt begins with too.

// Base has the cursor of each strand as a task began, by branch.
type Base map[string][]Frame

// BaseOf copies cursors that the interpreter will go on changing.
func BaseOf(state *State) Base {
	base := Base{}
	for _, strand := range state.Strands {
		cursor := slices.Clone(strand.Cursor)
		for i := range cursor {
			cursor[i].Values = maps.Clone(cursor[i].Values)
		}
		base[strand.Branch] = cursor
	}
	return base
}

// Trim returns the update without what is in base.
func (u Update) Trim(base Base) Update {
	if len(base) == 0 {
		return u
	}
	u.State.Strands, u.Trimmed = slices.Clone(u.State.Strands), make([]int, len(u.State.Strands))
	for i := range u.State.Strands {
		strand := &u.State.Strands[i]
		strand.Cursor, u.Trimmed[i] = trim(strand.Cursor, base[strand.Branch])
	}
	return u
}

func trim(whole, base []Frame) (cursor []Frame, trimmed int) {
	cursor = slices.Clone(whole)
	for i := range min(len(cursor), len(base)) {
		f := &cursor[i]
		trimmed, f.Input, f.Items, f.Results = i+1, nil, nil, f.Results[len(base[i].Results):]
		// Once a frame has moved on, those inside it are new ones.
		if f.Item != base[i].Item || f.Step != base[i].Step {
			break
		}
		f.Values = nil
	}
	return cursor, trimmed
}

// Whole is the reverse of Trim.
func (u Update) Whole(base Base) State {
	for n, trimmed := range u.Trimmed {
		strand := u.State.Strands[n]
		for i, was := range base[strand.Branch][:trimmed] {
			f := &strand.Cursor[i]
			f.Input, f.Items, f.Results = was.Input, was.Items, slices.Concat(was.Results, f.Results)
			if f.Item == was.Item && f.Step == was.Step {
				f.Values = maps.Clone(was.Values)
			}
		}
	}
	return u.State
}
