package engine

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"

	"go.temporal.io/server/common/log/tag"
)

// logger passes the server's errors on. Everything milder is routine, as are the errors of
// services that find each other missing while they start and stop.
type logger struct {
	out  *slog.Logger
	live atomic.Bool
}

func (*logger) Debug(string, ...tag.Tag) {}
func (*logger) Info(string, ...tag.Tag)  {}
func (*logger) Warn(string, ...tag.Tag)  {}

func (l *logger) Error(msg string, tags ...tag.Tag) {
	cause := errorIn(tags)
	if l.live.Load() && !strings.Contains(cause, "context canceled") {
		l.out.Warn("engine: "+msg, "error", cause)
	}
}

func (l *logger) DPanic(msg string, tags ...tag.Tag) { l.Error(msg, tags...) }

func (*logger) Panic(msg string, tags ...tag.Tag) { panic(msg + ": " + errorIn(tags)) }

func (l *logger) Fatal(msg string, tags ...tag.Tag) {
	l.out.Error("engine: "+msg, "error", errorIn(tags))
	os.Exit(1)
}

func errorIn(tags []tag.Tag) string {
	for _, t := range tags {
		if t.Key() == "error" {
			return fmt.Sprint(t.Value())
		}
	}
	return ""
}
