// Package notify tells people, through a JSON webhook that Slack accepts, that drover waits for them.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// ErrBadURL means that the webhook's address can never work.
var ErrBadURL = errors.New("the notification URL is no http:// or https:// address")

// Rejection is an answer other than success.
type Rejection struct {
	Status int
	// Said is the start of the answer's body, where Slack names the cause.
	Said       string
	RetryAfter time.Duration
}

func (r *Rejection) Error() string {
	return fmt.Sprintf("the notification webhook answered %d %q", r.Status, r.Said)
}

// Final reports whether sending the same again would be in vain.
func (r *Rejection) Final() bool {
	return r.Status < http.StatusInternalServerError && r.Status != http.StatusRequestTimeout && r.Status != http.StatusTooManyRequests
}

// CheckURL is ErrBadURL for an address that Send would refuse.
func CheckURL(address string) error {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return ErrBadURL
	}
	return nil
}

// A redirect would turn the POST into a GET, which looks like success and delivers nothing.
var client = &http.Client{
	Timeout:       20 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Send posts a message once. The address is a secret, so no error holds it.
func Send(ctx context.Context, address string, message Message) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil || CheckURL(address) != nil {
		return ErrBadURL
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("reaching the notification webhook: %w", errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	said, _ := io.ReadAll(io.LimitReader(response.Body, 200))
	if path := request.URL.Path; len(path) > 1 {
		said = bytes.ReplaceAll(said, []byte(path), []byte("/…")) // many servers' error pages repeat it
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return &Rejection{Status: response.StatusCode, Said: string(said), RetryAfter: time.Duration(max(0, seconds)) * time.Second}
}
