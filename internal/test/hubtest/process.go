package hubtest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience is how long a test waits for something that should happen. It is long because tests
// share a small machine; no test measures speed by it.
var Patience = func() time.Duration {
	given, _ := time.ParseDuration(os.Getenv("UNDERCOVER_TEST_PATIENCE"))
	return cmp.Or(given, 3*time.Minute)
}()

// Eventually polls until ready reports true, for what gives no signal to wait on.
func Eventually(tb testing.TB, what string, ready func() bool) {
	tb.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 5 * time.Millisecond; !ready(); pause = min(pause*2, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

var nextPort = func() *atomic.Int32 {
	var port atomic.Int32
	port.Store(rand.Int32N(20000))
	return &port
}()

// FreeAddress returns a loopback address that nothing listens on. Its port is below those that the
// system gives out, so it stays free while a process restarts.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	for {
		address := fmt.Sprintf("127.0.0.1:%d", 10000+nextPort.Add(1)%20000)
		if listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address); err == nil {
			require.NoError(tb, listener.Close())
			return address
		}
	}
}

// Output collects what a process prints.
type Output struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.data.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.data.String()
}

// Process is a program that runs until it is stopped or its test ends.
type Process struct {
	Cmd    *exec.Cmd
	Output *Output
	// Exited is closed when it has ended.
	Exited chan struct{}
}

// Command prepares a program with the test's own settings, and none of the machine's for the hub.
func Command(dir string, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = dir, orphanGuard(), time.Second
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "UNDERCOVER_") || strings.HasPrefix(v, "TEMPORAL_")
	}), env...)
	return cmd
}

// Launch starts a command. The test fails if the process reports a data race, and shows the
// process's output if it fails.
func Launch(tb testing.TB, cmd *exec.Cmd) *Process {
	tb.Helper()
	p := &Process{Cmd: cmd, Output: &Output{}, Exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p.Output, p.Output
	require.NoError(tb, cmd.Start())
	go func() {
		_ = cmd.Wait() // tests read ProcessState
		close(p.Exited)
	}()
	tb.Cleanup(func() {
		p.Kill()
		output := p.Output.String()
		if _, race, found := strings.Cut(output, "WARNING: DATA RACE"); found {
			tb.Errorf("data race:%s", race[:min(len(race), 8000)])
		} else if tb.Failed() {
			tb.Logf("the end of the output of %s:\n%s", strings.Join(cmd.Args, " "), output[max(0, len(output)-4000):])
		}
	})
	return p
}

// Kill sends SIGKILL, and waits for the process to end.
func (p *Process) Kill() { p.Signal(os.Kill) }

// Signal sends a signal that ends the process, and returns its exit code.
func (p *Process) Signal(signal os.Signal) int {
	_ = p.Cmd.Process.Signal(signal) // it may have ended already
	<-p.Exited
	return p.Cmd.ProcessState.ExitCode()
}

// AwaitOutput waits until the process has printed a text.
func (p *Process) AwaitOutput(tb testing.TB, text string) {
	tb.Helper()
	require.True(tb, p.Prints(tb, text), "the process has ended without printing %q", text)
}

// Prints waits until the process has printed a text or has ended, and reports whether it printed it.
func (p *Process) Prints(tb testing.TB, text string) bool {
	tb.Helper()
	Eventually(tb, "the output "+text, func() bool {
		select {
		case <-p.Exited:
			return true
		default:
			return strings.Contains(p.Output.String(), text)
		}
	})
	return strings.Contains(p.Output.String(), text)
}

// AwaitExit waits until the process has ended by itself.
func (p *Process) AwaitExit(tb testing.TB) {
	tb.Helper()
	select {
	case <-p.Exited:
	case <-time.After(Patience):
		tb.Fatal("the process goes on")
	}
}
