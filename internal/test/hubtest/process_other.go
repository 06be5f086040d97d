//go:build !linux

package hubtest

import "syscall"

func orphanGuard() *syscall.SysProcAttr { return nil }
