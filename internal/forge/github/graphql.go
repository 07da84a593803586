package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

// variables are those of every query here. Each query sets what it declares.
type variables struct {
	Owner  string `json:"owner,omitempty"`
	Repo   string `json:"repo,omitempty"`
	Number int    `json:"number,omitempty"`
	Branch string `json:"branch,omitempty"`
	Ref    string `json:"ref,omitempty"`
	ID     string `json:"id,omitempty"`
	Head   string `json:"head,omitempty"`
}

// errUnprocessable is GraphQL's "no" to a mutation that doesn't fit the present state.
var errUnprocessable = errors.New("GitHub declined")

// graphql runs a query and decodes its data into out. Failures come with status 200.
func (f *Forge) graphql(ctx context.Context, query string, with variables, out any) error {
	if strings.HasPrefix(query, "mutation") {
		if err := f.budget.writes.Wait(ctx); err != nil {
			return err
		}
	}
	// On Enterprise Server it is beside /api/v3, not under it.
	address := strings.TrimSuffix(f.api.BaseURL.String(), "v3/") + "graphql"
	request := struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}{query, with}
	reply := struct {
		Data   any
		Errors []struct{ Type, Message string }
	}{Data: out}
	header, err := rest.Call(ctx, f.client, http.MethodPost, address, request, &reply)
	if err != nil || len(reply.Errors) == 0 {
		return err
	}
	switch first := reply.Errors[0]; first.Type {
	case "RATE_LIMITED", "RATE_LIMIT":
		if quota, ok := rest.ReadQuota(header); ok && quota.Remaining == 0 {
			return &forge.RateLimited{Until: quota.Reset}
		}
		return &forge.RateLimited{Until: time.Now().Add(time.Minute)}
	case "NOT_FOUND":
		return fmt.Errorf("%w: %s", forge.ErrNotFound, first.Message)
	case "FORBIDDEN", "INSUFFICIENT_SCOPES":
		return &forge.Refusal{Op: "asking GitHub's GraphQL API", Cause: fmt.Errorf("%w (%s)", forge.ErrForbidden, first.Message),
			Next: "grant it " + permissions}
	case "UNPROCESSABLE":
		return fmt.Errorf("%w: %s", errUnprocessable, first.Message)
	default:
		return fmt.Errorf("GitHub's GraphQL API: %s", first.Message)
	}
}
