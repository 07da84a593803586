package webhook_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge/webhook"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
)

const (
	secret   = "a secret"
	jsonType = "application/json"
	formType = "application/x-www-form-urlencoded"
)

func sign(key, body string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(body))
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

func secretOf(repo string) string {
	if repo == "acme/unhooked" {
		return ""
	}
	return secret
}

func deliver(t *testing.T, contentType, body, signature string) (code int, nudges []webhook.Nudge) {
	req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body))
	req.Header.Set("Content-Type", contentType)
	req.Header.Set("X-Hub-Signature-256", signature)
	reply := httptest.NewRecorder()
	webhook.GitHub(webhook.Options{Secret: secretOf, Nudge: func(n webhook.Nudge) { nudges = append(nudges, n) }}).ServeHTTP(reply, req)
	return reply.Code, nudges
}

func TestOnlySignedDeliveriesNudge(t *testing.T) {
	const body = `{"repository": {"full_name": "acme/api", "custom_properties": {"teams": ["a"]}}, "issue": {"number": 4}}`
	form := url.Values{"payload": {body}}.Encode()
	unhooked, largest := strings.Replace(body, "api", "unhooked", 1), body+strings.Repeat(" ", webhook.MaxBytes-len(body))
	for name, c := range map[string]struct {
		contentType, body, signature string
		want                         int
	}{
		"JSON":              {jsonType, body, sign(secret, body), http.StatusAccepted},
		"form":              {formType + "; charset=utf-8", form, sign(secret, form), http.StatusAccepted},
		"unsigned":          {jsonType, body, "", http.StatusUnauthorized},
		"wrong secret":      {jsonType, body, sign("guess", body), http.StatusUnauthorized},
		"no secret is kept": {jsonType, unhooked, sign("", unhooked), http.StatusUnauthorized},
		"the largest":       {jsonType, largest, sign(secret, largest), http.StatusAccepted},
		"not JSON":          {jsonType, "hello", sign(secret, "hello"), http.StatusBadRequest},
	} {
		code, nudges := deliver(t, c.contentType, c.body, c.signature)
		assert.Equal(t, c.want, code, name)
		if c.want == http.StatusAccepted {
			assert.Equal(t, []webhook.Nudge{{Repo: "acme/api", Numbers: []int{4}}}, nudges, name)
		} else {
			assert.Empty(t, nudges, name)
		}
	}
}

func TestADeliveryPastTheLimitIsRefused(t *testing.T) {
	const unstated = -1
	for length, unread := range map[int64]int{webhook.MaxBytes + 1: webhook.MaxBytes + 1, unstated: 0} {
		body := bytes.NewReader(make([]byte, webhook.MaxBytes+1))
		req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", body)
		req.ContentLength = length
		req.Header.Set("X-Hub-Signature-256", sign(secret, ""))
		reply := httptest.NewRecorder()
		webhook.GitHub(webhook.Options{}).ServeHTTP(reply, req)
		assert.Equal(t, http.StatusRequestEntityTooLarge, reply.Code)
		assert.Equal(t, unread, body.Len())
	}
}

func TestEveryExampleOfGitHubs(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(parts.NodeModule(t, "@octokit/webhooks-examples"), "api.github.com", "index.json"))
	require.NoError(t, err)
	var events []struct {
		Name     string
		Examples []json.RawMessage
	}
	require.NoError(t, json.Unmarshal(text, &events))
	seen := map[string]bool{}
	for _, event := range events {
		for _, example := range event.Examples {
			code, nudges := deliver(t, jsonType, string(example), sign(secret, string(example)))
			require.Contains(t, []int{http.StatusAccepted, http.StatusNoContent}, code, event.Name)
			switch event.Name {
			case "issues", "issue_comment", "pull_request", "pull_request_review", "pull_request_review_comment", "pull_request_review_thread":
				require.Len(t, nudges, 1, event.Name)
				assert.Len(t, nudges[0].Numbers, 1, event.Name)
				assert.NotEmpty(t, nudges[0].Editor, event.Name)
			case "check_run", "check_suite", "status", "workflow_run", "workflow_job":
				require.Len(t, nudges, 1, event.Name)
				assert.Len(t, nudges[0].SHA, 40, event.Name)
				assert.Empty(t, nudges[0].Editor, event.Name)
			default:
				continue
			}
			seen[event.Name] = true
		}
	}
	assert.Len(t, seen, 11)
}

func TestRealGiteaDeliveries(t *testing.T) {
	s := scene.Gitea(t).NewRepo(t, nil)
	var received sync.Map
	for _, contentType := range []string{"json", "form"} {
		receiver := httptest.NewServer(webhook.Gitea(webhook.Options{Secret: secretOf, Nudge: func(n webhook.Nudge) { received.Store(contentType, n) }}))
		t.Cleanup(receiver.Close)
		s.Call(scene.Maintainer, http.MethodPost, "/hooks", sdk.CreateHookOption{Type: sdk.HookTypeGitea, Active: true, Events: []string{"issues"},
			Config: map[string]string{"url": receiver.URL, "content_type": contentType, "secret": secret}}, nil)
	}
	want := webhook.Nudge{Repo: s.Name, Numbers: []int{s.OpenIssue(scene.Outsider, "Hello", "")}, Editor: scene.Outsider}
	for _, contentType := range []string{"json", "form"} {
		assert.EventuallyWithT(t, func(c *assert.CollectT) {
			got, _ := received.Load(contentType)
			assert.Equal(c, want, got, contentType)
		}, time.Minute, 50*time.Millisecond)
	}
}

func FuzzUnsignedBodyNeverNudges(f *testing.F) {
	f.Add(jsonType, `{"repository": {"full_name": "acme/api"}}`)
	f.Add(formType, "payload=%7B%7D&%")
	f.Fuzz(func(t *testing.T, contentType, body string) {
		_, nudges := deliver(t, contentType, body, sign("guess", body))
		require.Empty(t, nudges)
	})
}
