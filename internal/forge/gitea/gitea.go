// Package gitea is the forge for Gitea and Forgejo.
package gitea

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

const (
	apiPath     = "/api/v1"
	pageSize    = 50
	permissions = "write access to the repository and the scopes write:repository, write:issue, read:user and read:organization"
)

// Options say which repository to use, and as whom.
type Options struct {
	// URL is the repository's web address.
	URL string
	// APIURL is needed only where the API isn't at /api/v1 on the same server.
	APIURL string
	Token  string
	// Transport carries every request. The default is http.DefaultTransport.
	Transport http.RoundTripper
}

// Forge is one repository on a Gitea or Forgejo server.
type Forge struct {
	web     *url.URL
	apiRoot string
	token   string
	client  *http.Client
	// name follows a rename.
	name  atomic.Pointer[rest.Name]
	login atomic.Pointer[string]

	creatingLabel sync.Mutex
	labelIDs      sync.Map
}

var _ forge.Forge = (*Forge)(nil)

// New returns the forge. It sends no request.
func New(options Options) (*Forge, error) {
	web, name, err := rest.ParseRepository(options.URL)
	if err != nil {
		return nil, err
	}
	api := web
	if options.APIURL != "" {
		if api, err = rest.ParseServer(options.APIURL); err != nil {
			return nil, fmt.Errorf("api_url: %w", err)
		}
	}
	f := &Forge{web: web, apiRoot: strings.TrimSuffix(api.String(), apiPath), token: strings.TrimSpace(options.Token)}
	outside := rest.Classify(rest.Base(options.Transport), permissions)
	f.client = rest.NewClient(api, rest.Authorize(followRenames(outside), "token", rest.Fixed(f.token)), outside)
	f.name.Store(&name)
	return f, nil
}

// followRenames has a write repeated at a renamed repository's new path. Gitea
// redirects there with a 301, on which Go would drop the method and the body.
func followRenames(next http.RoundTripper) http.RoundTripper {
	return rest.Func(func(req *http.Request) (*http.Response, error) {
		resp, err := next.RoundTrip(req)
		if err == nil && resp.StatusCode == http.StatusMovedPermanently {
			if target, err := req.URL.Parse(resp.Header.Get("Location")); err == nil && rest.SameOrigin(target, req.URL) {
				resp.StatusCode = http.StatusPermanentRedirect
			}
		}
		return resp, err
	})
}

// api returns an SDK client, which is bound to one context, and the repository's name.
func (f *Forge) api(ctx context.Context) (client *sdk.Client, owner, repo string) {
	// Only the version check can fail, and an empty version turns it off.
	client, _ = sdk.NewClient(f.apiRoot, sdk.SetContext(ctx), sdk.SetHTTPClient(f.client), sdk.SetGiteaVersion(""))
	name := f.name.Load()
	return client, name.Owner, name.Repo
}

// address returns the URL of a route of this repository, for what the SDK gets wrong.
func (f *Forge) address(format string, args ...any) string {
	return f.apiRoot + apiPath + "/repos/" + f.name.Load().String() + fmt.Sprintf(format, args...)
}

// pages reads a list to its end.
// Link is often missing and a server may shorten pages, so the end is the total
// count or an empty page.
func pages[T any](read func(sdk.ListOptions) ([]T, *sdk.Response, error)) ([]T, error) {
	var all []T
	for page := 1; ; page++ {
		entries, resp, err := read(sdk.ListOptions{Page: page, PageSize: pageSize})
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
		if len(entries) == 0 || resp != nil && resp.Header.Get("X-Total-Count") == strconv.Itoa(len(all)) {
			break
		}
	}
	return all, nil
}

// rawPages is pages for a route that the SDK can't read. It ignores the total
// count, which for the timeline covers one page.
func rawPages[T any](ctx context.Context, f *Forge, address string, query url.Values) ([]T, error) {
	if query == nil {
		query = url.Values{}
	}
	return pages(func(page sdk.ListOptions) (entries []T, _ *sdk.Response, err error) {
		query.Set("page", strconv.Itoa(page.Page))
		query.Set("limit", strconv.Itoa(page.PageSize))
		_, err = rest.Call(ctx, f.client, http.MethodGet, address+"?"+query.Encode(), nil, &entries)
		return entries, nil, err
	})
}

func loginOf(user *sdk.User) string {
	if user == nil {
		return ""
	}
	return user.UserName
}
