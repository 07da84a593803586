package github

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/drover/drover/internal/forge"
)

const (
	cacheEntries = 4096
	cacheBytes   = 32 << 20
)

// cache makes every read conditional. Beyond one look it never answers by
// itself, whatever max-age says: a 304 is as fresh as a 200, and costs no quota.
type cache struct {
	next http.RoundTripper

	mu      sync.Mutex
	entries *simplelru.LRU[string, cached]
	size    int
}

type cached struct {
	header http.Header
	body   []byte
}

func newCache(next http.RoundTripper) *cache {
	c := &cache{next: next}
	// It fails only for a size below one.
	c.entries, _ = simplelru.NewLRU(cacheEntries, func(_ string, entry cached) { c.size -= len(entry.body) })
	return c
}

func (c *cache) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet {
		return c.next.RoundTrip(req)
	}
	key := req.URL.String()
	c.mu.Lock()
	entry, known := c.entries.Get(key)
	c.mu.Unlock()
	if forge.ReadBefore(req.Context(), key) && known {
		return &http.Response{StatusCode: http.StatusOK, Request: req, Header: entry.header.Clone(), Body: io.NopCloser(bytes.NewReader(entry.body))}, nil
	}
	if known && !mayHaveGrown(req, entry) {
		req = req.Clone(req.Context())
		req.Header.Set("If-None-Match", entry.header.Get("ETag"))
	}
	resp, err := c.next.RoundTrip(req)
	switch {
	case err != nil:
		c.drop(key)
		return nil, err
	case known && resp.StatusCode == http.StatusNotModified:
		_ = resp.Body.Close()
		resp.StatusCode, resp.Header = http.StatusOK, entry.header.Clone()
	case resp.StatusCode == http.StatusOK && resp.Header.Get("ETag") != "":
		entry.header = resp.Header.Clone()
		entry.body, err = io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		if err != nil {
			return nil, err
		}
		c.keep(key, entry)
	default:
		c.drop(key)
		return resp, nil
	}
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(entry.body)), int64(len(entry.body))
	return resp, nil
}

// mayHaveGrown reports whether entry is a last page that is full. When the list
// grows, that page's body and ETag stay the same, and only its Link changes.
// A list that puts the newest first changes on every page.
func mayHaveGrown(req *http.Request, entry cached) bool {
	if query := req.URL.Query(); !query.Has("per_page") || query.Get("direction") == "desc" || nextLink.MatchString(entry.header.Get("Link")) {
		return false
	}
	var page []struct{}
	return json.Unmarshal(entry.body, &page) == nil && len(page) == pageSize
}

// drop keeps a look from taking an old reply for the one that it just got.
func (c *cache) drop(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
}

func (c *cache) keep(key string, entry cached) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, entry)
	c.size += len(entry.body)
	for c.size > cacheBytes {
		c.entries.RemoveOldest()
	}
}
