package main

import (
	"context"

	"github.com/undercover/undercover/internal/trigger/consume"
	"github.com/undercover/undercover/starter"
)

// consume takes brokers' messages until the process stops.
func (p *process) consume(ctx context.Context, hub *starter.Starter, room func() error) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		consume.Run(ctx, hub, room)
	}()
	p.onStop(func() { cancel(); <-ended })
}
