package githubfake

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/testkit/parts"
)

func TestValidationRejectsWhatGitHubLacks(t *testing.T) {
	parts.NodeModule(t, "@octokit/openapi")
	spec := loadDescription(t)
	validate := func(query, body string, answer reply) error {
		req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/"+query, strings.NewReader(body))
		req.Header.Set("Content-Type", "application/json")
		for name, value := range map[string]string{"owner": "acme", "repo": "shop", "issue_number": "1"} {
			req.SetPathValue(name, value)
		}
		return spec.validate(route{method: http.MethodPost, path: onIssue + "/comments"}, req, answer, false)
	}
	const comment = `{"body": "Hello"}`
	good := created(under("ana", "user", "login"))
	assert.NoError(t, validate("", comment, good))
	assert.Error(t, validate("?invented=1", comment, good))
	assert.Error(t, validate("", `{"text": "Hello"}`, good))
	assert.Error(t, validate("", comment, created(under("ana", "user", "invented"))))
	assert.Error(t, validate("", comment, created(under(7, "user", "login"))))
	assert.Error(t, validate("", comment, ok(good.body)))
}
