package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"

	"github.com/bradleyfalzon/ghinstallation/v2"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

// installation mints and renews an App's tokens.
type installation struct {
	root *url.URL
	// asApp signs requests as the App itself.
	asApp *http.Client
	// mu is held because Permissions reads what Token writes.
	mu     sync.Mutex
	tokens *ghinstallation.Transport
}

func newInstallation(root *url.URL, transport http.RoundTripper, app App) (*installation, error) {
	signer, err := ghinstallation.NewAppsTransport(transport, app.ID, app.PrivateKey)
	if err != nil {
		return nil, &forge.Refusal{Op: "reading the App's private key", Cause: fmt.Errorf("%w (%w)", forge.ErrCredential, err),
			Next: "use the whole .pem file from the App's settings"}
	}
	tokens := ghinstallation.NewFromAppsTransport(signer, app.InstallationID)
	tokens.BaseURL = root.String()
	// Left nil, the options are posted as "null", which GitHub's description doesn't allow.
	allocate(&tokens.InstallationTokenOptions)
	return &installation{root: root, asApp: rest.NewClient(root, signer, transport), tokens: tokens}, nil
}

// allocate spares an import of the other go-github that ghinstallation uses.
func allocate[T any](field **T) { *field = new(T) }

func (i *installation) token(ctx context.Context) (string, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	token, err := i.tokens.Token(ctx)
	if errors.Is(err, forge.ErrNotFound) {
		return "", &forge.Refusal{Op: "getting an installation token",
			Cause: fmt.Errorf("%w: the App has no installation %d", forge.ErrCredential, i.tokens.InstallationID()),
			Next:  "install the App on the repository, and check installation_id"}
	}
	return token, err
}

func (i *installation) login(ctx context.Context) (string, error) {
	var app struct{ Slug string }
	_, err := rest.Call(ctx, i.asApp, http.MethodGet, i.root.JoinPath("app").String(), nil, &app)
	return app.Slug + "[bot]", err
}

func (i *installation) canPush(ctx context.Context) (bool, error) {
	if _, err := i.token(ctx); err != nil {
		return false, err
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	granted, err := i.tokens.Permissions()
	return granted.GetContents() == "write", err
}
