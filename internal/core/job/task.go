package job

import (
	"strconv"
	"strings"
	"time"
)

// LeaseTimeout is how long after a worker's death its jobs go on elsewhere. It is the time-out of a task's heartbeats.
const LeaseTimeout = 10 * time.Second

// Task is the input of the Execute activity: jobs that a Run leases to a worker, to do their steps.
type Task struct {
	// Number counts the tasks of one run of a workflow.
	Number int  `json:"number"`
	Spec   Spec `json:"spec"`
	// Sequences run side by side, and the jobs of one in order.
	Sequences [][]*Job `json:"sequences"`
	// Shared is set for the jobs of a shared workflow. Room is then how many bytes their states may take.
	Shared bool `json:"shared,omitzero"`
	Room   int  `json:"room,omitzero"`
	// Interrupted is set if the jobs may have got further before a crash than their states say.
	Interrupted bool `json:"interrupted,omitzero"`
}

// TaskID is the id of a task's activity.
func TaskID(number int) string { return "task-" + strconv.Itoa(number) }

// TaskNumber is the reverse of TaskID.
func TaskNumber(id string) int {
	number, _ := strconv.Atoi(strings.TrimPrefix(id, "task-"))
	return number
}

// Progress is a task's result, its checkpoint, or a report on the way.
type Progress []Update

// Update is a job's new state.
type Update struct {
	Task  int    `json:"task"`
	Job   string `json:"job"`
	State State  `json:"state"`
	// Released marks, in a checkpoint, a job that the task has finished with.
	Released bool `json:"released,omitzero"`
	// Trimmed counts, in a checkpoint, the frames of each strand that Trim has shortened.
	Trimmed []int `json:"trimmed,omitempty"`
}

// ConsumerTimeout is how long after a consumer's death another process takes its lease.
const ConsumerTimeout = 6 * time.Second
