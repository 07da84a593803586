package githubfake

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"
)

const maxBodyCharacters = 65536

// call is a REST request with what its path names. It holds the server's lock.
type call struct {
	*Server
	req  *http.Request
	body []byte
	user User
	repo *Repo
	item *item
}

type reply struct {
	status   int
	body     any
	link     string
	location string
}

type message struct {
	Message string `json:"message"`
}

type account struct {
	Login string `json:"login"`
}

var (
	notFound       = problem(http.StatusNotFound, "Not Found")
	badCredentials = problem(http.StatusUnauthorized, "Bad credentials")
	forbidden      = problem(http.StatusForbidden, "Resource not accessible by personal access token")
)

func ok(body any) reply                     { return reply{status: http.StatusOK, body: body} }
func created(body any) reply                { return reply{status: http.StatusCreated, body: body} }
func problem(status int, text string) reply { return reply{status: status, body: message{text}} }

func invalid(text string) reply {
	return reply{status: http.StatusUnprocessableEntity, body: struct {
		message
		Errors []message `json:"errors"`
	}{message{"Validation Failed"}, []message{{text}}}}
}

func (r reply) encode() []byte {
	if r.body == nil {
		return nil
	}
	body, err := json.Marshal(r.body)
	if err != nil {
		panic(err)
	}
	return body
}

func (r reply) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	for name, value := range map[string]string{"Link": r.link, "Location": r.location} {
		if value != "" {
			w.Header().Set(name, value)
		}
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(r.encode())
}

func (s *Server) serveREST(w http.ResponseWriter, r *http.Request, route route) {
	// serve has already read it into memory.
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	user, _ := s.authenticate(r)
	defer s.lock()()
	c := &call{Server: s, req: r, body: body, user: user}
	answer, refused := c.resolve(route)
	if !refused {
		answer = route.handle(c)
	}
	if err := s.spec.validate(route, r, answer, refused); err != nil {
		s.t.Errorf("%s %s disagrees with GitHub's description: %.600s", r.Method, r.URL, err)
	}
	answer.write(w)
}

// resolve checks the credential and finds what the path names.
func (c *call) resolve(route route) (answer reply, refused bool) {
	var text struct{ Body string }
	switch {
	case route.needs == asApp:
		return badCredentials, !c.signedByApp()
	case c.user.Login == "":
		return badCredentials, true
	case route.needs != Read && c.user.Role != route.needs && c.user.Role != Admin:
		return forbidden, true
	case c.user.FineGrained && strings.Contains(route.path, "/check-runs"):
		return forbidden, true
	case json.Unmarshal(c.body, &text) == nil && utf8.RuneCountInString(text.Body) > maxBodyCharacters:
		return invalid("Body is too long (maximum is 65536 characters)"), true
	case !strings.HasPrefix(route.path, onRepo):
		return reply{}, false
	}
	name := c.req.PathValue("owner") + "/" + c.req.PathValue("repo")
	if c.repo = c.repos[strings.ToLower(name)]; c.repo == nil {
		return notFound, true
	}
	if !strings.EqualFold(c.repo.name, name) {
		status := http.StatusTemporaryRedirect
		if route.method == http.MethodGet {
			status = http.StatusMovedPermanently
		}
		return c.redirect(status, name, c.repo.name), true
	}
	number := int(c.id("issue_number") + c.id("pull_number"))
	if number == 0 {
		return reply{}, false
	}
	c.item = c.repo.item(number)
	switch {
	case c.item == nil, c.item.pull == nil && strings.HasPrefix(route.path, onPull):
		return notFound, true
	case c.item.deleted:
		return problem(http.StatusGone, "This issue was deleted"), true
	case c.item.movedTo != nil:
		return c.redirect(http.StatusMovedPermanently, fmt.Sprintf("%s/issues/%d", name, number),
			fmt.Sprintf("%s/issues/%d", c.item.movedTo.repo.name, c.item.movedTo.number)), true
	}
	return reply{}, false
}

func (c *call) redirect(status int, from, to string) reply {
	answer := problem(status, "Moved Permanently")
	answer.location = c.URL + strings.Replace(c.req.URL.RequestURI(), from, to, 1)
	return answer
}

// id returns a number in the path, or 0.
func (c *call) id(name string) int64 {
	id, _ := strconv.ParseInt(c.req.PathValue(name), 10, 64)
	return id
}

func (c *call) query(name string) string { return c.req.URL.Query().Get(name) }

func input[T any](c *call) (value T) {
	if err := json.Unmarshal(c.body, &value); err != nil {
		c.t.Errorf("%s %s: %v", c.req.Method, c.req.URL, err)
	}
	return value
}

// page returns the part of a list that the request asks for, and the Link to the next.
func page[T any](c *call, all []T) (part []T, link string) {
	size, _ := strconv.Atoi(c.query("per_page"))
	number, _ := strconv.Atoi(c.query("page"))
	size, number = min(cmp.Or(size, 30), 100), max(number, 1)
	if number*size < len(all) {
		query := c.req.URL.Query()
		query.Set("page", strconv.Itoa(number+1))
		link = fmt.Sprintf(`<%s%s?%s>; rel="next"`, c.URL, c.req.URL.EscapedPath(), query.Encode())
	}
	return append([]T{}, all[min((number-1)*size, len(all)):min(number*size, len(all))]...), link
}

func paged[T any](c *call, all []T) reply {
	part, link := page(c, all)
	return reply{status: http.StatusOK, body: part, link: link}
}
