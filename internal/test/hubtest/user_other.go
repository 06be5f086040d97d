//go:build !unix

package hubtest

import "os/exec"

func unprivileged(cmd *exec.Cmd) *exec.Cmd { return cmd }
