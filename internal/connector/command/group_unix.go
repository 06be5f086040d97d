//go:build unix

package command

import (
	"os/exec"
	"syscall"
)

// killChildrenToo gives a command a process group, so that its time limit also ends what it has started.
func killChildrenToo(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
