package command

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

const (
	// tryLater is the exit code that sysexits.h calls EX_TEMPFAIL.
	tryLater       = 75
	maxStderrBytes = 8 << 10
	// cutMargin is longer than a secret. One that is cut in two can't be recognised, so this much
	// more is kept of an output's end, and dropped once secrets are hidden.
	cutMargin = 4 << 10
	// outputGrace is how long a command's children may keep its output open after it has ended.
	outputGrace = time.Second
)

// inherited is all that a command gets of the hub's environment, as the rest holds other connectors' secrets.
var inherited = []string{"PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR", "TEMP", "TMP", "SYSTEMROOT", "PATHEXT"}

type driver struct {
	config       *config.Connector
	secrets      *config.Secrets
	program, dir string
	args, env    []string
}

func open(c *config.Connector, secrets *config.Secrets) (_ connector.Driver, err error) {
	s := c.Settings.(*Settings)
	d := &driver{config: c, args: s.Command[1:], secrets: secrets, program: s.Command[0], dir: c.Resolve(s.Dir)}
	if filepath.Base(d.program) != d.program {
		d.program, err = filepath.Abs(c.Resolve(d.program))
	}
	for _, name := range inherited {
		if text, ok := os.LookupEnv(name); ok {
			d.env = append(d.env, name+"="+text)
		}
	}
	for name, text := range s.Env {
		d.env = append(d.env, name+"="+text)
	}
	return d, err
}

func (*driver) Close() {}

func (d *driver) Call(ctx context.Context, call job.Call) (any, error) {
	input, _, err := connector.WriteBody(call)
	if err != nil {
		return nil, err
	}
	stdout, stderr := &tail{limit: connector.MaxResponseBytes}, &tail{limit: maxStderrBytes}
	cmd := exec.CommandContext(ctx, d.program, slices.Concat(d.args, call.Args)...)
	cmd.Dir, cmd.Env = d.dir, append(slices.Clip(d.env), "IDEMPOTENCY_KEY="+call.Key)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(input), stdout, stderr, outputGrace
	killChildrenToo(cmd)
	untie, err := startTied(cmd)
	if err != nil {
		return nil, fmt.Errorf("%s can't be run: %w", call.Connector, err)
	}
	defer untie()
	if err := cmd.Wait(); cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
		return nil, connector.Transient(job.Unreachable, fmt.Errorf("%s was cut short: %w", call.Connector, err))
	}
	return d.result(call, cmd.ProcessState.ExitCode(), stdout, stderr)
}

func (d *driver) result(call job.Call, code int, stdout, stderr *tail) (any, error) {
	body, complaint := readOutput(d.text(stdout)), strings.TrimSpace(strings.ToValidUTF8(d.text(stderr), ""))
	switch {
	case code != 0 && !slices.Contains(call.Accept, code):
		return nil, d.failure(code, body, complaint)
	case stdout.total > stdout.limit:
		return nil, fmt.Errorf("%s ran, but printed more than %d MiB", call.Connector, connector.MaxResponseBytes>>20)
	}
	return value.NewObject("status", code, "body", body, "stderr", complaint), nil
}

func (d *driver) text(output *tail) string {
	text := d.secrets.HideCredentials(string(output.kept()))
	if output.total > output.limit+cutMargin {
		return text[min(cutMargin, len(text)):]
	}
	return text
}

// readOutput gives a JSON object or list as a value, and other text without the line break at its end.
func readOutput(output string) any {
	body, _ := wire.Read(wire.TextType, []byte(output)) // text in UTF-8 always reads
	if text, ok := body.Value.(string); ok {
		return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
	}
	return body.Value
}

func (d *driver) failure(code int, stdout any, stderr string) error {
	failure := job.Failure{Message: fmt.Sprintf("%s exited with %d", d.config.Name, code), Cause: job.Refused, Status: code, Body: value.Store(stdout)}
	if stderr != "" {
		// The cause comes last, as in a stack trace.
		lines := strings.Split(stderr, "\n")
		failure.Message += ": " + strings.Join(lines[max(0, len(lines)-5):], "\n")
	}
	if on := d.config.Retry.On; slices.Contains(on, code) || on == nil && code == tryLater {
		return &interp.Transient{Failure: failure}
	}
	return &failure
}

// tail keeps the end of what is written to it.
type tail struct {
	data         []byte
	limit, total int
}

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	t.total += len(p)
	if len(t.data) > 2*t.limit {
		t.data = append(t.data[:0], t.kept()...)
	}
	return len(p), nil
}

func (t *tail) kept() []byte { return t.data[max(0, len(t.data)-t.limit-cutMargin):] }
