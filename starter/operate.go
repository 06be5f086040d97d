package starter

import "context"

// Job returns one job.
func (s *Starter) Job(ctx context.Context, id string) (*Job, error) {
	return s.core().Job(ctx, id)
}

// Jobs lists jobs: those that haven't ended, then the rest, each newest first. The list follows changes by a moment.
func (s *Starter) Jobs(ctx context.Context, filter Filter) (JobPage, error) {
	return s.core().Jobs(ctx, filter)
}

// Count counts the jobs that are retrying, waiting or broken. For another status, it counts a shared workflow as one.
func (s *Starter) Count(ctx context.Context, filter Filter) (int, error) {
	return s.core().Count(ctx, filter)
}

// Requeue lets a broken job go on, or a retrying one try now. It returns the job's new status.
func (s *Starter) Requeue(ctx context.Context, id string, options RequeueOptions) (Status, error) {
	return s.core().Requeue(ctx, id, options)
}

// RequeueAll requeues the jobs that match a filter, oldest first. Its status defaults to broken.
func (s *Starter) RequeueAll(ctx context.Context, filter Filter, restart bool) (BulkResult, error) {
	return s.core().RequeueAll(ctx, filter, restart)
}

// Remove ends a job for good. A step that is in flight may still land.
func (s *Starter) Remove(ctx context.Context, id string) error {
	return s.core().Remove(ctx, id, Seen{})
}

// RemoveAll removes the jobs that match a filter, which must have a status.
func (s *Starter) RemoveAll(ctx context.Context, filter Filter) (BulkResult, error) {
	return s.core().RemoveAll(ctx, filter)
}

// Agents describes the config's agents, by name.
func (s *Starter) Agents(ctx context.Context) ([]Agent, error) {
	return s.core().Agents(ctx)
}

// Queues describes the config's queues, by name.
func (s *Starter) Queues(ctx context.Context) ([]Queue, error) {
	return s.core().Queues(ctx)
}

// Pause keeps a queue from starting jobs: none begins after it has returned. Those that are running finish.
func (s *Starter) Pause(ctx context.Context, queue string) error {
	return s.core().Pause(ctx, queue)
}

// Resume undoes Pause.
func (s *Starter) Resume(ctx context.Context, queue string) error {
	return s.core().Resume(ctx, queue)
}
