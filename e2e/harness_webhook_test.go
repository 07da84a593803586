package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/scene"
)

const hookSecret = "a-made-up-webhook-secret"

// deliver sends a webhook about a repository, signed as both forges sign, and returns the status of the answer.
func deliver(t testing.TB, url, secret string, repo *scene.Scene, fields string) int {
	body := fmt.Sprintf(`{"repository": {"full_name": %q}, %s}`, repo.Name, fields)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	request.Header.Set("X-Gitea-Signature", fmt.Sprintf("%x", mac.Sum(nil)))
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode
}
