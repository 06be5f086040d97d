package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"
)

// progressLine rewrites one line on a terminal, and elsewhere adds one every few seconds.
type progressLine struct {
	cmd      *cobra.Command
	terminal bool
	next     time.Time
}

func newProgressLine(cmd *cobra.Command) *progressLine {
	info, err := os.Stderr.Stat()
	return &progressLine{cmd: cmd, terminal: err == nil && info.Mode()&os.ModeCharDevice != 0, next: time.Now().Add(time.Second)}
}

func (p *progressLine) show(text string) {
	text = printable(text)
	if p.terminal {
		p.clear()
		p.cmd.PrintErr(clip(text, 79))
	} else if time.Now().After(p.next) {
		p.cmd.PrintErrln(text)
		p.next = time.Now().Add(2 * time.Second)
	}
}

func (p *progressLine) clear() {
	if p.terminal {
		p.cmd.PrintErr("\r\x1b[K")
	}
}
