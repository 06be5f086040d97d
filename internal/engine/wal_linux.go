package engine

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncData leaves out the file's times, which would cost a second write.
func syncData(file *os.File) error { return unix.Fdatasync(int(file.Fd())) }
