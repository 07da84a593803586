package woodpecker_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/woodpecker"
)

// replies are shaped like those of Woodpecker's API, where a log line is base64 or null.
var replies = map[string]string{
	"/ci/api/repos/5/pipelines/9": `{"number": 9, "status": "failure", "errors": null, "workflows": [
		{"id": 40, "pid": 1, "name": "test", "state": "failure", "children": [
			{"id": 71, "pid": 2, "name": "clone", "state": "success", "exit_code": 0},
			{"id": 72, "pid": 3, "name": "go", "state": "failure", "exit_code": 1}]},
		{"id": 41, "pid": 4, "name": "lint", "state": "failure", "children": [
			{"id": 73, "pid": 5, "name": "vet", "state": "failure", "exit_code": 2}]}]}`,
	"/ci/api/repos/5/pipelines/10": `{"number": 10, "status": "error", "errors": [{"type": "compiler", "message": "no steps"}]}`,
	"/ci/api/repos/5/logs/9/72":    `[{"line": 0, "data": "RkFJTAo="}, {"line": 1, "data": null}, {"line": 2, "data": "ZW5k"}]`,
	"/ci/api/repos/5/logs/9/73":    `[{"line": 0, "data": "dW51c2Vk"}]`,
	"/ci/api/repos/5/pipelines/11": `{"workflows": [{"name": "test", "children": [
		{"id": 80, "name": "long", "state": "failure"}, {"id": 81, "name": "silent", "state": "error"}]}]}`,
	"/ci/api/repos/5/logs/11/80": `[` + strings.Repeat(`{"data": "`+strings.Repeat("eHh4", 1000)+`"},`, 400) + `{"data": "ZW5k"}]`,
	"/ci/api/repos/5/logs/11/81": `null`,
}

func start(t *testing.T, token string) (client *woodpecker.Client, url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer token" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if reply, found := replies[r.URL.Path]; found {
			_, _ = io.WriteString(w, reply)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	client, err := woodpecker.New(woodpecker.Options{URL: server.URL + "/ci/", Token: token})
	require.NoError(t, err)
	return client, server.URL + "/ci"
}

func TestLogHoldsTheFailedSteps(t *testing.T) {
	client, url := start(t, "token")
	const test, lint = "FAIL\n\nend\nStep test/go failed with exit code 1.\n", "unused\nStep lint/vet failed with exit code 2.\n"
	for link, want := range map[string]string{"9": test + lint, "9/1": test, "9/4": lint, "10": "no steps\n"} {
		log, err := client.Log(t.Context(), url+"/repos/5/pipeline/"+link)
		require.NoError(t, err)
		assert.Equal(t, want, log.Text)
	}
}

func TestALongLogKeepsItsEnd(t *testing.T) {
	client, url := start(t, "token")
	log, err := client.Log(t.Context(), url+"/repos/5/pipeline/11")
	require.NoError(t, err)
	assert.True(t, log.Truncated)
	assert.True(t, strings.HasSuffix(log.Text, "xxx\nend\nStep test/long failed with exit code 0.\nStep test/silent failed with exit code 0.\n"))
}

func TestOnlyTheConfiguredServerIsAsked(t *testing.T) {
	client, url := start(t, "token")
	_, elsewhere := start(t, "token")
	for _, link := range []string{elsewhere + "/repos/5/pipeline/9", url + "/repos/../user", ""} {
		_, err := client.Log(t.Context(), link)
		assert.ErrorIs(t, err, forge.ErrUnsupported, link)
	}
}

func TestWrongTokenIsARefusal(t *testing.T) {
	client, url := start(t, "wrong")
	_, err := client.Log(t.Context(), url+"/repos/5/pipeline/9")
	assert.ErrorIs(t, err, forge.ErrCredential)
}
