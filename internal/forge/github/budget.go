package github

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

// reserveShare is the part of the quota, one in so many, that polling leaves
// for issues that are under way.
const reserveShare = 20

// budgets holds a budget for each credential. It is global because the limits are.
var budgets sync.Map

// budget is what is left of one credential's rate limits.
type budget struct {
	writes *rate.Limiter

	mu sync.Mutex
	// until is the end of a limit that GitHub has announced.
	until time.Time
	quota rest.Quota
}

func budgetFor(root *url.URL, options Options) *budget {
	credential := options.Token
	if options.App != nil {
		credential = fmt.Sprint(options.App.ID, options.App.InstallationID)
	}
	spacing := options.WriteSpacing
	if host := root.Hostname(); spacing == 0 && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		spacing = time.Second
	}
	key := sha256.Sum256([]byte(root.String() + " " + credential))
	shared, _ := budgets.LoadOrStore(key, &budget{writes: rate.NewLimiter(rate.Every(spacing), 1)})
	return shared.(*budget)
}

// spend sends nothing while a limit lasts, since GitHub bans those who keep asking.
func (b *budget) spend(next http.RoundTripper) http.RoundTripper {
	return rest.Func(func(req *http.Request) (*http.Response, error) {
		// GraphQL has a quota of its own, and posts its reads too.
		isREST := !strings.HasSuffix(req.URL.Path, "/graphql")
		if isREST && req.Method != http.MethodGet {
			if err := b.writes.Wait(req.Context()); err != nil {
				return nil, err
			}
		}
		if err := b.allow(false); err != nil {
			return nil, err
		}
		resp, err := next.RoundTrip(req)

		b.mu.Lock()
		defer b.mu.Unlock()
		if limited, ok := errors.AsType[*forge.RateLimited](err); ok && limited.Until.After(b.until) {
			b.until = limited.Until
		}
		if err == nil && isREST {
			if quota, ok := rest.ReadQuota(resp.Header); ok {
				b.quota = quota
			}
			// Otherwise go-github would keep its own count, and refuse with its own error.
			resp.Header.Del("X-RateLimit-Reset")
		}
		return resp, err
	})
}

func (b *budget) allow(polling bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	reserve := 0
	if polling {
		reserve = b.quota.Limit / reserveShare
	}
	switch now := time.Now(); {
	case now.Before(b.until):
		return &forge.RateLimited{Until: b.until}
	case b.quota.Remaining <= reserve && now.Before(b.quota.Reset):
		return &forge.RateLimited{Until: b.quota.Reset}
	}
	return nil
}
