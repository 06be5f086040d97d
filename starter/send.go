package starter

import "context"

// Send hands a message to the agents that take it, and returns once their jobs are stored. The program
// holds the Temporal client, so roles aren't checked.
func (s *Starter) Send(ctx context.Context, event Event) ([]Receipt, error) {
	return s.core().Send(ctx, event)
}

// Wait fills in receipts until each job is done, broken or removed. If ctx ends first, it returns
// ctx's error, and the receipts say how far the jobs had got.
func (s *Starter) Wait(ctx context.Context, receipts []Receipt) error {
	return s.core().Wait(ctx, receipts)
}

// WaitForReply is Wait, but a job that has answered its sender has gone far enough.
func (s *Starter) WaitForReply(ctx context.Context, receipts []Receipt) error {
	return s.core().WaitForReply(ctx, receipts)
}

// RunIntegration starts a job that runs one integration, and returns once that is stored.
func (s *Starter) RunIntegration(ctx context.Context, name string, request IntegrationRequest) ([]Receipt, error) {
	return s.core().RunIntegration(ctx, name, request)
}

// Backfill makes a job for each of some past ticks of an agent's schedule, in their order.
func (s *Starter) Backfill(ctx context.Context, agent string, ticks Backfill) ([]Receipt, error) {
	return s.core().Ticks.Backfill(ctx, agent, ticks)
}
