package command

import (
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// startTied starts a command that dies with this process, with all in its process group, until untie is
// called. Otherwise it would run on beside its retry.
//
// A parent-death signal would reach only the command itself. So it gets one end of a pipe, of which this
// process has the other, and the kernel is asked to send its group SIGKILL once that is closed.
func startTied(cmd *exec.Cmd) (untie func(), _ error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	fd := theirs.Fd()
	untie = func() {
		_, _ = unix.FcntlInt(fd, unix.F_SETFL, 0) // it fails only on a file that is closed
		_, _ = theirs.Close(), ours.Close()
	}
	cmd.ExtraFiles = []*os.File{theirs}
	if err := cmd.Start(); err != nil {
		untie()
		return nil, err
	}
	for _, setting := range [][2]int{{unix.F_SETOWN, -cmd.Process.Pid}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
		_, _ = unix.FcntlInt(fd, setting[0], setting[1]) // it fails only if the command has ended already
	}
	return untie, nil
}
