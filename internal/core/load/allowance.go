package load

import (
	"time"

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

// Spend uses up the allowance for so many bytes of large jobs, which cost as much as many small ones.
func (a Allowance) Spend(size int) { a.AllowN(time.Now(), min(size/(16<<10), int(a.Tokens()))) }

// Take reports whether a job can have a workflow of its own. Those that can't use up the allowance too,
// so that heavy traffic leaves none.
func (a Allowance) Take() bool { return a.Allow() && a.Tokens() >= 1 && !contended() }
