package load

import (
	"golang.org/x/time/rate"
)

// Up to this rate and burst, each job can have a workflow of its own.
const (
	OrdinaryRate  = 25
	OrdinaryBurst = 125
)

// Allowance tells ordinary traffic from heavy.
type Allowance struct{ *rate.Limiter }

// NewAllowance returns a full one.
func NewAllowance() Allowance { return Allowance{rate.NewLimiter(OrdinaryRate, OrdinaryBurst)} }

// Take reports whether a job can have a workflow of its own. Those that can't use up the allowance too,
// so that heavy traffic leaves none.
func (a Allowance) Take() bool { return a.Allow() && a.Tokens() >= 1 }
