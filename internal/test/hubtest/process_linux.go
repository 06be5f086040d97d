package hubtest

import "syscall"

// orphanGuard ends a process if the test binary dies before it can.
func orphanGuard() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
