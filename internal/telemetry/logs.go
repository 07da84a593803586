package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"slices"
)

// The variables that shape a daemon's log.
const (
	formatEnv = "DROVER_LOG_FORMAT"
	levelEnv  = "DROVER_LOG_LEVEL"
)

// plain is slog's first handler, which writes "TIME LEVEL message key=value" through package log.
var plain = slog.Default().Handler()

// SetUpLogs makes slog's default logger write to w, redacted, in the format and from the level that the environment asks for.
func SetUpLogs(w io.Writer, redact func(string) string) error {
	handler := &runHandler{next: plain}
	if err := handler.level.UnmarshalText([]byte(cmp.Or(setting(levelEnv), "info"))); err != nil {
		return fmt.Errorf("%s is %q; set it to debug, info, warn or error", levelEnv, setting(levelEnv))
	}
	w = redactedLines{w, redact}
	switch format := setting(formatEnv); format {
	case "", "text":
		slog.SetDefault(slog.New(handler))
		// SetDefault has pointed package log at the handler, which itself writes through package log.
		log.SetOutput(w)
		log.SetFlags(log.LstdFlags)
	case "json":
		handler.next = slog.NewJSONHandler(w, nil)
		slog.SetDefault(slog.New(handler))
	default:
		return fmt.Errorf("%s is %q; set it to text or json", formatEnv, format)
	}
	return nil
}

// redactedLines relies on a logger's writing each line whole.
type redactedLines struct {
	w      io.Writer
	redact func(string) string
}

func (r redactedLines) Write(line []byte) (int, error) {
	_, err := io.WriteString(r.w, r.redact(string(line)))
	return len(line), err
}

func (r run) logAttrs() []any { return []any{"issue", r.Issue.String(), "trace_id", TraceID(r.ID)} }

// runHandler adds the issue and trace of a line's context. It names no key twice, which JSON would not allow.
type runHandler struct {
	next  slog.Handler
	level slog.Level
	keys  []string
}

func (h *runHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h *runHandler) Handle(ctx context.Context, record slog.Record) error {
	line := slog.NewRecord(record.Time, record.Level, record.Message, record.PC)
	keys := slices.Clone(h.keys)
	add := func(attr slog.Attr) bool {
		if err, ok := attr.Value.Any().(error); ok {
			attr.Value = slog.StringValue(err.Error()) // as %+v, some errors print a stack trace
		}
		if !slices.Contains(keys, attr.Key) {
			keys = append(keys, attr.Key)
			line.AddAttrs(attr)
		}
		return true
	}
	if s, ok := scopeOf(ctx); ok {
		for _, attr := range slog.Group("", s.run.logAttrs()...).Value.Group() {
			add(attr)
		}
	}
	record.Attrs(add)
	return h.next.Handle(ctx, line)
}

func (h *runHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	with := &runHandler{next: h.next.WithAttrs(attrs), level: h.level, keys: slices.Clone(h.keys)}
	for _, attr := range attrs {
		with.keys = append(with.keys, attr.Key)
	}
	return with
}

func (h *runHandler) WithGroup(name string) slog.Handler {
	return &runHandler{next: h.next.WithGroup(name), level: h.level}
}

// routine are the SDK's warnings and errors about what drover handles, and reports itself if it matters.
var routine = []string{"Activity error.", "RecordActivityHeartbeat with error"}

// quieted turns what Temporal's SDK says of its normal work into debug lines.
type quieted struct{ slog.Handler }

func (q quieted) Handle(ctx context.Context, record slog.Record) error {
	if record.Level < slog.LevelWarn || slices.Contains(routine, record.Message) {
		record.Level = slog.LevelDebug
	}
	if !q.Enabled(ctx, record.Level) {
		return nil
	}
	record.Message = "temporal: " + record.Message
	return q.Handler.Handle(ctx, record)
}

func (q quieted) WithAttrs(attrs []slog.Attr) slog.Handler {
	return quieted{q.Handler.WithAttrs(attrs)}
}

func (q quieted) WithGroup(name string) slog.Handler { return quieted{q.Handler.WithGroup(name)} }
