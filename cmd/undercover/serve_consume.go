package main

import (
	"context"

	"github.com/undercover/undercover/starter"
)

func (p *process) consume(context.Context, *starter.Starter, func() error) {} // TODO
