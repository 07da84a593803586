package githubfake

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"
)

// Call is a request of a watched account.
type Call struct {
	Method string
	Path   string
	Query  string
	// Write is true of REST writes, GraphQL mutations and git pushes.
	Write bool
	// Git is true of git's own requests.
	Git bool
}

// Fault is what goes wrong with a call.
type Fault int

// The faults.
const (
	NoFault Fault = iota
	// FailBefore answers 502 and does nothing.
	FailBefore
	// FailAfter does the work and answers 502.
	FailAfter
	// LoseReply does the work and drops the connection.
	LoseReply
	// StaleRead answers a REST read as it was last answered.
	StaleRead
	// Throttle answers 429, with a Retry-After of a minute.
	Throttle
	// Absent answers 404, as an older server does for a newer route.
	Absent
)

// Counts are the API calls of watched accounts.
type Counts struct {
	// Charged calls use quota; Free ones were answered 304.
	Charged, Free int
	// Writes includes git pushes.
	Writes int
}

// SetFault has choose pick each call's fault; nil ends that. It may be called concurrently.
func (s *Server) SetFault(choose func(Call) Fault) {
	defer s.lock()()
	s.fault = choose
}

// OnWrite has notify called after each write has taken effect, before it is answered.
func (s *Server) OnWrite(notify func(Call)) {
	defer s.lock()()
	s.onWrite = notify
}

// Counts returns the calls so far.
func (s *Server) Counts() Counts {
	defer s.lock()()
	return s.counts
}

// SetQuota sets what remains of the watched accounts' 5,000 calls, and when they renew.
func (s *Server) SetQuota(remaining int, reset time.Time) {
	defer s.lock()()
	s.remaining, s.reset = remaining, reset
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	// CGI can't take the chunked body that git sends for a large push.
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	user, _ := s.authenticate(r)
	if !user.Watched {
		s.api.ServeHTTP(w, r)
		return
	}
	call := describe(r, body)
	s.mu.Lock()
	choose, notify, earlier := s.fault, s.onWrite, s.replies[r.URL.String()]
	s.mu.Unlock()
	fault := NoFault
	if choose != nil {
		fault = choose(call)
	}

	answer := httptest.NewRecorder()
	switch {
	case fault == FailBefore:
	case fault == Absent:
		notFound.write(answer)
	case fault == Throttle:
		answer.Header().Set("Retry-After", "60")
		problem(http.StatusTooManyRequests, "You have exceeded a secondary rate limit.").write(answer)
	case fault == StaleRead && earlier != nil && r.Method == http.MethodGet:
		answer = earlier
	case !call.Git && s.exhausted():
		problem(http.StatusForbidden, "API rate limit exceeded").write(answer)
	default:
		s.api.ServeHTTP(answer, r)
		if call.Write && answer.Code < http.StatusMultipleChoices && notify != nil {
			notify(call)
		}
	}
	s.deliver(w, r, call, fault, answer)
}

func describe(r *http.Request, body []byte) Call {
	call := Call{Method: r.Method, Path: r.URL.Path, Query: r.URL.RawQuery, Git: !strings.HasPrefix(r.URL.Path, "/api/")}
	switch {
	case call.Git:
		// Before a large push, git probes with a bare flush packet.
		call.Write = strings.HasSuffix(call.Path, "/git-receive-pack") && string(body) != "0000"
	case call.Path == "/api/graphql":
		call.Write = bytes.Contains(body, []byte(`"mutation `))
	default:
		call.Write = r.Method != http.MethodGet
	}
	return call
}

func (s *Server) exhausted() bool {
	defer s.lock()()
	if time.Now().After(s.reset) {
		s.remaining, s.reset = quotaLimit, time.Now().Add(time.Hour)
	}
	return s.remaining == 0
}

// deliver sends an answer as the fault, the ETag and the quota have it.
func (s *Server) deliver(w http.ResponseWriter, r *http.Request, call Call, fault Fault, answer *httptest.ResponseRecorder) {
	status, body := answer.Code, answer.Body.Bytes()
	maps.Copy(w.Header(), answer.Header())
	s.mu.Lock()
	if !call.Git && r.Method == http.MethodGet && status == http.StatusOK && fault != FailBefore {
		s.replies[r.URL.String()] = answer
		tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(body))
		w.Header().Set("ETag", tag)
		w.Header().Set("Cache-Control", "private, max-age=60, s-maxage=60")
		if r.Header.Get("If-None-Match") == tag {
			status, body = http.StatusNotModified, nil
		}
	}
	s.count(w.Header(), call, status)
	s.mu.Unlock()

	switch fault {
	case LoseReply:
		panic(http.ErrAbortHandler)
	case FailBefore, FailAfter:
		problem(http.StatusBadGateway, "Server Error").write(w)
	default:
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}
}

func (s *Server) count(header http.Header, call Call, status int) {
	if call.Write {
		s.counts.Writes++
	}
	switch {
	case call.Git:
		return
	case status == http.StatusNotModified:
		s.counts.Free++
	default:
		s.counts.Charged++
		s.remaining = max(0, s.remaining-1)
	}
	header.Set("X-RateLimit-Limit", strconv.Itoa(quotaLimit))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(s.remaining))
	header.Set("X-RateLimit-Reset", strconv.FormatInt(s.reset.Unix(), 10))
}
