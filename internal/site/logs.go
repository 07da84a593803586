package site

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/pipeline"
)

// logTime starts a log's name, so that a run's logs sort in order.
const logTime = "20060102T150405.000000"

// LogInfo names the output of one attempt.
type LogInfo struct {
	Title   string    `json:"title"`
	Started time.Time `json:"started"`
	// Key is the log's. Prompt is where the prompt is, if the attempt was an agent's.
	Key    artifact.Key `json:"-"`
	Prompt artifact.Key `json:"-"`
}

func (s Shelf) logInfo(name string) LogInfo {
	stamp, escaped, _ := strings.Cut(name, "_")
	info := LogInfo{Key: s.Key.Join("logs", name), Prompt: s.Key.Join("prompts", name)}
	info.Started, _ = time.Parse(logTime, stamp)
	info.Title, _ = url.PathUnescape(escaped)
	return info
}

// Log is the output of one attempt, redacted as it is written.
type Log struct {
	io.Writer
	LogInfo
	close func() error
}

// Ref refers to the log from workflow history.
func (l *Log) Ref() pipeline.Ref { return pipeline.Ref(l.Key) }

// Close stores the rest of the log.
func (l *Log) Close() error { return l.close() }

// NewLog starts a log, which the caller must close.
func (s Shelf) NewLog(ctx context.Context, title string) (*Log, error) {
	info := s.logInfo(fmt.Sprintf("%s_%s", time.Now().UTC().Format(logTime), url.PathEscape(title)))
	chunks, err := s.site.Store.NewLog(ctx, info.Key)
	if err != nil {
		return nil, err
	}
	redacted := s.site.Redactor().Writer(chunks)
	return &Log{Writer: redacted, LogInfo: info, close: func() error { return errors.Join(redacted.Close(), chunks.Close()) }}, nil
}

// Logs lists the run's logs, oldest first.
func (s Shelf) Logs(ctx context.Context) ([]LogInfo, error) {
	names, err := s.site.Store.Folders(ctx, s.Key.Join("logs"))
	var logs []LogInfo
	for _, name := range names {
		logs = append(logs, s.logInfo(name))
	}
	return logs, err
}
