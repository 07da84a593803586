// Package webhook receives GitHub's and Gitea's webhooks. A delivery only says
// where to look again; nothing in it is taken as a fact.
package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
)

// MaxBytes is the size of the largest delivery, which is GitHub's own limit.
const MaxBytes = 25 << 20

// Nudge says what may have changed. Only Repo is always set.
type Nudge struct {
	// Repo is "owner/name", as the forge spells it.
	Repo string
	// Numbers are those of issues and pull requests.
	Numbers []int
	SHA     string
	// Editor is who pushed, or changed an issue or pull request. A check has none: its sender only set it off.
	Editor string
}

// Options connect a handler to the rest of drover.
type Options struct {
	// Secret returns the secret of "owner/name". Empty refuses the delivery.
	Secret func(repo string) string
	// Nudge is called before the delivery is answered, and must not block.
	Nudge func(Nudge)
}

// GitHub returns the handler for GitHub's deliveries.
func GitHub(options Options) http.Handler {
	return handler{Options: options, signatureHeader: "X-Hub-Signature-256"}
}

// Gitea returns the handler for Gitea's and Forgejo's deliveries.
func Gitea(options Options) http.Handler {
	return handler{Options: options, signatureHeader: "X-Gitea-Signature", signsFormField: true}
}

type handler struct {
	Options
	signatureHeader string
	// signsFormField means that of a form, only the JSON inside is signed.
	signsFormField bool
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "webhooks are sent with POST", http.StatusMethodNotAllowed)
		return
	}
	signature, err := hex.DecodeString(strings.TrimPrefix(r.Header.Get(h.signatureHeader), "sha256="))
	if err != nil || len(signature) != sha256.Size {
		http.Error(w, "the delivery isn't signed; give the webhook a secret", http.StatusUnauthorized)
		return
	}
	body, err := readBody(w, r)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("the delivery is over %d MiB", MaxBytes>>20), http.StatusRequestEntityTooLarge)
		return
	}
	document, signed := h.unwrap(r.Header.Get("Content-Type"), body)
	nudge, parseErr := parse(document)
	switch {
	case err != nil || parseErr != nil:
		http.Error(w, "the delivery is neither JSON nor a form with a JSON payload", http.StatusBadRequest)
	case nudge.Repo == "":
		// An App is also told of its installations, which concern no repository.
		w.WriteHeader(http.StatusNoContent)
	case !genuine(h.Secret(nudge.Repo), signed, signature):
		// One answer for both, so that it doesn't tell which repositories are served.
		http.Error(w, "the signature is wrong, or the repository has no webhook_secret_env", http.StatusUnauthorized)
	default:
		h.Nudge(nudge)
		w.WriteHeader(http.StatusAccepted)
	}
}

// readBody reads nothing of a delivery that says it is too large.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > MaxBytes {
		return nil, &http.MaxBytesError{Limit: MaxBytes}
	}
	return io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBytes))
}

// unwrap returns the JSON of a delivery, and the bytes that its signature covers.
func (h handler) unwrap(contentType string, body []byte) (document, signed []byte) {
	if kind, _, _ := mime.ParseMediaType(contentType); kind != "application/x-www-form-urlencoded" {
		return body, body
	}
	// A broken form yields no payload, which is then refused as JSON.
	form, _ := url.ParseQuery(string(body))
	document = []byte(form.Get("payload"))
	if h.signsFormField {
		return document, document
	}
	return document, body
}

func genuine(secret string, signed, signature []byte) bool {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(signed)
	return secret != "" && hmac.Equal(mac.Sum(nil), signature)
}
