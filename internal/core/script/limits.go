package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
	"golang.org/x/sync/semaphore"

	"github.com/undercover/undercover/internal/core/load"
)

const (
	// DefaultRun is the time that a script gets unless its step says otherwise.
	DefaultRun = 5 * time.Second
	// LongestRun is the most that a step may give it.
	LongestRun = time.Minute

	maxCalls = 2000
	// maxGrowth is how much the live heap may grow while a script runs.
	maxGrowth  = 512 << 20
	watchEvery = 10 * time.Millisecond
	// grace is how long an interrupted script gets to stop and tell where it was.
	grace = time.Second
	// longestMatch ends a regular expression's match, which can't be interrupted.
	longestMatch = LongestRun + 2*grace
)

// goja reads a match that regexp2 gives up on as no match, and sets no options of its own. So a
// match must not be given up before its script is: neither for its time, nor for a long text.
func init() {
	regexp2.DefaultMatchTimeout = longestMatch
	regexp2.DefaultOptimizationOptions.MaxBacktrackingStackSize = -1
}

var (
	atOnce = int64(4 * runtime.GOMAXPROCS(0))
	slots  = semaphore.NewWeighted(atOnce)
	// shares keeps the scripts of one agent from taking every slot, and from standing in line ahead of all others.
	shares = load.Shares{Each: int64(runtime.GOMAXPROCS(0))}

	errMemory = fmt.Errorf("the script took more than %d MiB of memory", maxGrowth>>20)
)

// Run runs the script. Its error says where the script was, unless it is ctx's.
func (p *Program) Run(ctx context.Context, call Call) (Result, error) {
	result, err := p.attempt(ctx, call, 1)
	// goja doesn't count a script's memory, and the heap is the whole process's. Only a run with no
	// other script beside it shows which one is at fault.
	if errors.Is(err, errMemory) {
		return p.attempt(ctx, call, atOnce)
	}
	return result, err
}

type outcome struct {
	Result
	err error
}

func (p *Program) attempt(ctx context.Context, call Call, weight int64) (Result, error) {
	releaseShare, err := shares.Acquire(ctx, call.Owner)
	if err != nil {
		return Result{}, err
	}
	if err := slots.Acquire(ctx, weight); err != nil {
		releaseShare()
		return Result{}, err
	}
	release := sync.OnceFunc(func() { slots.Release(weight); releaseShare() })
	if weight > 1 {
		runtime.GC()
	}
	r, ended := newRun(p, call), make(chan outcome, 1)
	go func() {
		defer release()
		ended <- r.outcome()
	}()
	o, reason := watch(ctx, cmp.Or(call.Limit, DefaultRun), ended)
	if reason == nil {
		return o.Result, o.err
	}
	r.vm.Interrupt(reason)
	select {
	case o = <-ended:
		return o.Result, o.err
	case <-time.After(grace):
		// It is in a built-in function, and keeps its slot so that such runs can't pile up and take every core.
		time.AfterFunc(longestMatch, release)
		return Result{}, fmt.Errorf("%s: %w", p.name, reason)
	}
}

// watch returns a script's outcome, or the reason to stop it.
func watch(ctx context.Context, limit time.Duration, ended <-chan outcome) (outcome, error) {
	deadline, ticks, before := time.After(limit), time.Tick(watchEvery), liveHeap()
	for {
		select {
		case o := <-ended:
			return o, nil
		case <-ctx.Done():
			return outcome{}, ctx.Err()
		case <-deadline:
			return outcome{}, fmt.Errorf("the script ran past its time limit of %s", limit)
		case <-ticks:
			if liveHeap() > before+maxGrowth {
				return outcome{}, errMemory
			}
		}
	}
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
