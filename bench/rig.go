package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// rig is the processes and the scratch folder of one system. After an error its methods do nothing.
type rig struct {
	ctx       context.Context
	dir       string
	processes []*exec.Cmd
	err       error
}

func newRig(ctx context.Context) (*rig, error) {
	dir, err := os.MkdirTemp("", "bench")
	return &rig{ctx: ctx, dir: dir}, err
}

// run runs a command to its end.
func (r *rig) run(args ...string) {
	if r.err != nil {
		return
	}
	if output, err := exec.CommandContext(r.ctx, args[0], args[1:]...).CombinedOutput(); err != nil {
		r.err = fmt.Errorf("%s: %w\n%s", args[0], err, output)
	}
}

// serve starts a server, and waits until it listens on a port.
func (r *rig) serve(port string, env []string, args ...string) {
	if r.err != nil {
		return
	}
	logFile, err := os.Create(filepath.Join(r.dir, port+".log"))
	r.err = err
	if err != nil {
		return
	}
	defer logFile.Close()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), logFile, logFile
	r.err = cmd.Start()
	if r.err != nil {
		return
	}
	r.processes = append(r.processes, cmd)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline) && r.ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if conn, err := net.Dial("tcp", "127.0.0.1:"+port); err == nil {
			r.err = conn.Close()
			time.Sleep(2 * time.Second) // a port opens before its server has warmed up
			return
		}
	}
	output, _ := os.ReadFile(logFile.Name())
	r.err = fmt.Errorf("%s didn't listen on port %s:\n%s", args[0], port, output)
}

func (r *rig) close() {
	for _, cmd := range slices.Backward(r.processes) {
		_ = cmd.Process.Signal(syscall.SIGINT)
		_ = cmd.Wait()
	}
	_ = os.RemoveAll(r.dir)
}
