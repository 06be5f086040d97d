//go:build !linux

package command

import "os/exec"

// startTied only starts the command: elsewhere than on Linux, nothing ends it with this process.
func startTied(cmd *exec.Cmd) (untie func(), _ error) { return func() {}, cmd.Start() }
