package main

import (
	"context"
)

func (p *process) observe(context.Context) error { return nil } // TODO
