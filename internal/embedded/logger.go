package embedded

import (
	"context"
	"log/slog"
	"os"
	"sync/atomic"

	"go.temporal.io/server/common/log/tag"
)

// logger passes the server's errors to slog. Its services start and stop one by
// one and complain of each other meanwhile, so then errors are only debug lines.
type logger struct {
	out     *slog.Logger
	serving atomic.Bool
}

func (l *logger) Debug(string, ...tag.Tag) {}

func (l *logger) Info(string, ...tag.Tag) {}

func (l *logger) Warn(message string, tags ...tag.Tag) { l.log(slog.LevelDebug, message, tags) }

func (l *logger) Error(message string, tags ...tag.Tag) {
	level := slog.LevelDebug
	if l.serving.Load() {
		level = slog.LevelWarn // the server retries what fails
	}
	l.log(level, message, tags)
}

func (l *logger) DPanic(message string, tags ...tag.Tag) { l.Error(message, tags...) }

func (l *logger) Panic(message string, tags ...tag.Tag) {
	l.log(slog.LevelError, message, tags)
	panic(message)
}

// Fatal must not return: the server's code carries on as if it hadn't been called.
func (l *logger) Fatal(message string, tags ...tag.Tag) {
	l.log(slog.LevelError, message, tags)
	os.Exit(1)
}

func (l *logger) log(level slog.Level, message string, tags []tag.Tag) {
	attrs := make([]slog.Attr, len(tags))
	for i, t := range tags {
		attrs[i] = slog.Any(t.Key(), t.Value())
	}
	l.out.LogAttrs(context.Background(), level, "temporal: "+message, attrs...)
}
