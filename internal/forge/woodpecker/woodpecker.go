// Package woodpecker fetches the logs behind a commit status of Woodpecker CI.
package woodpecker

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

// Options say which server to ask.
type Options struct {
	URL   string
	Token string
	// Transport carries every request. The default is http.DefaultTransport.
	Transport http.RoundTripper
}

// Client reads from one Woodpecker server, of version 1.0 or later.
type Client struct {
	server *url.URL
	client *http.Client
}

// New returns the client. It sends no request.
func New(options Options) (*Client, error) {
	server, err := rest.ParseServer(options.URL)
	if err != nil {
		return nil, fmt.Errorf("woodpecker url: %w", err)
	}
	classified := rest.Classify(rest.Base(options.Transport), "read access to the repository in Woodpecker")
	inside := rest.Authorize(classified, "Bearer", rest.Fixed(strings.TrimSpace(options.Token)))
	outside := rest.Func(func(req *http.Request) (*http.Response, error) {
		return nil, fmt.Errorf("a redirect from Woodpecker to %s: %w", req.URL.Host, forge.ErrUnsupported)
	})
	return &Client{server: server, client: rest.NewClient(server, inside, outside)}, nil
}

type pipeline struct {
	Errors    []struct{ Message string }
	Workflows []struct {
		PID      int
		Name     string
		Error    string
		Children []step
	}
}

type step struct {
	ID       int64
	Name     string
	State    string
	Error    string
	ExitCode int `json:"exit_code"`
}

type logEntry struct{ Data []byte }

var pipelineLink = regexp.MustCompile(`^/repos/(\d+)/pipeline/(\d+)(?:/(\d+))?/?$`)

// Log returns the output of the steps that failed in the pipeline or workflow
// that a status links to. A link to anywhere else is ErrUnsupported; only
// numbers are taken from it, so the token goes to the configured server alone.
func (c *Client) Log(ctx context.Context, link string) (forge.CheckLog, error) {
	var ids []string
	if target, err := url.Parse(link); err == nil && rest.SameOrigin(target, c.server) {
		ids = pipelineLink.FindStringSubmatch(strings.TrimPrefix(target.Path, c.server.Path))
	}
	if ids == nil {
		return forge.CheckLog{}, fmt.Errorf("%q isn't a pipeline on %s: %w", link, c.server, forge.ErrUnsupported)
	}
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(c.writeFailures(ctx, writer, ids[1], ids[2], ids[3])) }()
	return forge.ReadLog(reader)
}

// writeFailures covers every workflow of the pipeline if workflowPID is empty.
func (c *Client) writeFailures(ctx context.Context, w io.Writer, repo, number, workflowPID string) error {
	// The reader takes everything, so no write fails.
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(w, format+"\n", args...) }
	api := c.server.JoinPath("api", "repos", repo)
	var run pipeline
	if _, err := rest.Call(ctx, c.client, http.MethodGet, api.JoinPath("pipelines", number).String(), nil, &run); err != nil {
		return err
	}
	for _, problem := range run.Errors {
		line("%s", problem.Message)
	}
	for _, workflow := range run.Workflows {
		if workflowPID != "" && workflowPID != strconv.Itoa(workflow.PID) {
			continue
		}
		if workflow.Error != "" {
			line("%s: %s", workflow.Name, workflow.Error)
		}
		for _, step := range workflow.Children {
			if step.State != "failure" && step.State != "error" {
				continue
			}
			address := api.JoinPath("logs", number, strconv.FormatInt(step.ID, 10)).String()
			if err := rest.Each(ctx, c.client, address, func(entry logEntry) { line("%s", bytes.TrimRight(entry.Data, "\r\n")) }); err != nil {
				return err
			}
			// Last, so that it survives when only the end is kept.
			line("%s", strings.TrimSpace(fmt.Sprintf("Step %s/%s failed with exit code %d. %s", workflow.Name, step.Name, step.ExitCode, step.Error)))
		}
	}
	return nil
}
