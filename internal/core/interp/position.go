package interp

import "github.com/undercover/undercover/internal/config"

// Step returns the step that the job is at, or nil past the last. It is valid once Advance has begun.
func (m *Machine) Step() *config.Step {
	if len(m.frames) == 0 {
		return nil
	}
	return m.current()
}
