//go:build unix

package hubtest

import (
	"cmp"
	"os"
	"os/exec"
	"syscall"
)

// unprivileged keeps a command from running as root, which database servers refuse.
func unprivileged(cmd *exec.Cmd) *exec.Cmd {
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}
