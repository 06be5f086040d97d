//go:build !unix

package command

import "os/exec"

// killChildrenToo does nothing where there are no process groups, so only the program itself is ended.
func killChildrenToo(*exec.Cmd) {}
