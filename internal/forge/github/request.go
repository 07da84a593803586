package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v60/github"
)

// repo returns the repository's owner and name.
func (f *Forge) repo() (owner, repo string) {
	name := f.name.Load()
	return name.Owner, name.Repo
}

// route returns the path of a route of this repository.
func (f *Forge) route(format string, args ...any) string {
	return "repos/" + f.name.Load().String() + fmt.Sprintf(format, args...)
}

// call is for routes that go-github lacks, or whose replies it can't always decode.
func (f *Forge) call(ctx context.Context, method, route string, in, out any) (*gh.Response, error) {
	req, err := f.api.NewRequest(method, route, in)
	if err != nil {
		return nil, err
	}
	resp, err := f.api.Do(ctx, req, out)
	if accepted, ok := errors.AsType[*gh.AcceptedError](err); ok {
		return resp, json.Unmarshal(accepted.Raw, out)
	}
	return resp, err
}

func (f *Forge) get(ctx context.Context, route string, out any) error {
	_, err := f.call(ctx, http.MethodGet, route, nil, out)
	return err
}

var nextLink = regexp.MustCompile(`<([^>]+)>; rel="next"`)

// walk decodes each page of a route as a P, until visit returns false. It
// follows Link as given, since long lists of issues page by cursor.
func walk[P any](ctx context.Context, f *Forge, route string, query url.Values, visit func(P) bool) error {
	route += "?" + strings.TrimPrefix(query.Encode()+"&per_page="+strconv.Itoa(pageSize), "&")
	for {
		var page P
		resp, err := f.call(ctx, http.MethodGet, route, nil, &page)
		if err != nil {
			return err
		}
		next := nextLink.FindStringSubmatch(resp.Header.Get("Link"))
		if !visit(page) || next == nil {
			return nil
		}
		route = next[1]
	}
}

// list reads every page of a route whose pages are arrays.
func list[T any](ctx context.Context, f *Forge, route string, query url.Values) (all []T, err error) {
	err = walk(ctx, f, route, query, func(page []T) bool {
		all = append(all, page...)
		return true
	})
	return all, err
}
