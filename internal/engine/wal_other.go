//go:build !linux

package engine

import "os"

func syncData(file *os.File) error { return file.Sync() }
