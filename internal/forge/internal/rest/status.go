package rest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/drover/drover/internal/forge"
)

const (
	maxErrorBody = 64 << 10
	// defaultWait is what GitHub asks for when a limit names no time.
	defaultWait = time.Minute
)

// StatusError is a reply with a status of 400 or more.
type StatusError struct {
	Code int
	// Message is the server's own explanation.
	Message string
	Body    []byte
}

func (e *StatusError) Error() string { return fmt.Sprintf("HTTP %d: %s", e.Code, e.Message) }

// Status returns the reply behind an error. Its Code is 0 if there was none.
func Status(err error) *StatusError {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status
	}
	return &StatusError{}
}

// Hidden reports whether the server lacks a route or won't show it to this credential.
func Hidden(err error) bool {
	return errors.Is(err, forge.ErrNotFound) || errors.Is(err, forge.ErrForbidden)
}

// Classify turns failed replies into errors. permissions names what the
// credential should have, as the cure for a 403.
func Classify(next http.RoundTripper, permissions string) http.RoundTripper {
	return Func(func(req *http.Request) (*http.Response, error) {
		resp, err := next.RoundTrip(req)
		if err != nil {
			return nil, fmt.Errorf("reaching %s: %w", req.URL.Host, err)
		}
		if resp.StatusCode < http.StatusBadRequest {
			return resp, nil
		}
		defer func() { _ = resp.Body.Close() }()
		// A body that breaks off costs only the explanation.
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
		status := &StatusError{Code: resp.StatusCode, Body: body,
			Message: cmp.Or(explanation(body), http.StatusText(resp.StatusCode))}
		if until, limited := limitedUntil(status, resp.Header); limited {
			return nil, &forge.RateLimited{Until: until}
		}
		return nil, classify(operation(req), status, permissions)
	})
}

func classify(op string, status *StatusError, permissions string) error {
	refuse := func(cause error, next string) error {
		return &forge.Refusal{Op: op, Cause: fmt.Errorf("%w (%w)", cause, status), Next: next}
	}
	switch status.Code {
	case http.StatusUnauthorized:
		return refuse(forge.ErrCredential, "give drover a valid one and restart it")
	case http.StatusForbidden:
		return refuse(forge.ErrForbidden, "grant it "+permissions)
	case http.StatusNotFound:
		return fmt.Errorf("%s: %w (%w)", op, forge.ErrNotFound, status)
	case http.StatusGone:
		return fmt.Errorf("%s: %w (%w)", op, forge.ErrGone, status)
	case http.StatusBadRequest, http.StatusPreconditionFailed, http.StatusRequestEntityTooLarge,
		http.StatusUnprocessableEntity, http.StatusLocked, http.StatusUnavailableForLegalReasons:
		return refuse(forge.ErrRejected, "remove that cause on the forge, then retry")
	}
	return fmt.Errorf("%s: %w", op, status)
}

func operation(req *http.Request) string { return req.Method + " " + req.URL.Path }

func explanation(body []byte) string {
	var reply struct {
		Message string
		Errors  []struct{ Message string }
	}
	// What doesn't fit is left out: errors may be strings, and a proxy answers in HTML.
	_ = json.Unmarshal(body, &reply)
	text := reply.Message
	for _, detail := range reply.Errors {
		if detail.Message != "" {
			text += ": " + detail.Message
		}
	}
	return strings.Join(strings.Fields(text), " ")
}

func limitedUntil(status *StatusError, header http.Header) (time.Time, bool) {
	tooMany := status.Code == http.StatusTooManyRequests
	if !tooMany && status.Code != http.StatusForbidden {
		return time.Time{}, false
	}
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		return time.Now().Add(time.Duration(seconds) * time.Second), true
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return date, true
	}
	if quota, ok := ReadQuota(header); ok && quota.Remaining == 0 {
		return quota.Reset, true
	}
	return time.Now().Add(defaultWait), tooMany || strings.Contains(strings.ToLower(status.Message), "rate limit")
}

// Quota is what a reply says of the primary rate limit.
type Quota struct {
	Limit     int
	Remaining int
	Reset     time.Time
}

// ReadQuota reads the X-RateLimit headers, if they are there.
func ReadQuota(header http.Header) (Quota, bool) {
	limit, limitErr := strconv.Atoi(header.Get("X-RateLimit-Limit"))
	remaining, remainingErr := strconv.Atoi(header.Get("X-RateLimit-Remaining"))
	reset, resetErr := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	return Quota{Limit: limit, Remaining: remaining, Reset: time.Unix(reset, 0)},
		errors.Join(limitErr, remainingErr, resetErr) == nil
}
