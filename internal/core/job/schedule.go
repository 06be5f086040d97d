package job

import (
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/undercover/undercover/internal/data/value"
)

// ScheduleID is the id of an agent's schedule in Temporal.
func (h Hub) ScheduleID(agent string) string { return string(h) + "/" + agent }

// DueAttribute is where Temporal puts the time that it started a workflow of a schedule for.
var DueAttribute = temporal.NewSearchAttributeKeyTime("TemporalScheduledStartTime")

// Schedule is the input of the Tick workflow, and so what the hub keeps with a Temporal schedule.
type Schedule struct {
	Agent string `json:"agent"`
	// Timetable is the one that the schedule was written from. Only the starter reads it.
	Timetable value.Doc `json:"timetable"`
	// Missed is the server's count of missed ticks, as it was when the hub last made up for them.
	Missed int64 `json:"missed,omitzero"`
}

// Tick is the input of the SubmitTick activity.
type Tick struct {
	Schedule Schedule `json:"schedule"`
	// Due is the time that the tick is for, and Started when the server started its workflow.
	Due     time.Time `json:"due"`
	Started time.Time `json:"started"`
	RunID   string    `json:"run_id"`
}

// TickOutcome is the result of the Tick workflow. One field is set.
type TickOutcome struct {
	Job string `json:"job,omitzero"`
	// Skipped says why there is no job.
	Skipped string `json:"skipped,omitzero"`
}
