// Package woodpecker fetches the logs behind a commit status of Woodpecker CI.
package woodpecker

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

// maxReplyBytes bounds one step's log as JSON, which the API sends whole.
const maxReplyBytes = 64 << 20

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
	inside := rest.Authorize(bounded(classified), "Bearer", rest.Fixed(strings.TrimSpace(options.Token)))
	outside := rest.Func(func(req *http.Request) (*http.Response, error) {
		return nil, fmt.Errorf("a redirect from Woodpecker to %s: %w", req.URL.Host, forge.ErrUnsupported)
	})
	return &Client{server: server, client: rest.NewClient(server, inside, outside)}, nil
}

func bounded(next http.RoundTripper) http.RoundTripper {
	return rest.Func(func(req *http.Request) (*http.Response, error) {
		resp, err := next.RoundTrip(req)
		if err == nil {
			resp.Body = http.MaxBytesReader(nil, resp.Body, maxReplyBytes)
		}
		return resp, err
	})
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
	repo, number, workflowPID := ids[1], ids[2], ids[3]

	var run pipeline
	if err := c.get(ctx, &run, repo, "pipelines", number); err != nil {
		return forge.CheckLog{}, err
	}
	var text bytes.Buffer
	for _, problem := range run.Errors {
		fmt.Fprintln(&text, problem.Message)
	}
	for _, workflow := range run.Workflows {
		if workflowPID != "" && workflowPID != strconv.Itoa(workflow.PID) {
			continue
		}
		if workflow.Error != "" {
			fmt.Fprintf(&text, "%s: %s\n", workflow.Name, workflow.Error)
		}
		for _, step := range workflow.Children {
			if step.State != "failure" && step.State != "error" {
				continue
			}
			var lines []struct{ Data []byte }
			if err := c.get(ctx, &lines, repo, "logs", number, strconv.FormatInt(step.ID, 10)); err != nil {
				return forge.CheckLog{}, err
			}
			for _, line := range lines {
				fmt.Fprintf(&text, "%s\n", bytes.TrimRight(line.Data, "\r\n"))
			}
			// Last, so that it survives when only the end is kept.
			fmt.Fprintln(&text, strings.TrimSpace(fmt.Sprintf("Step %s/%s failed with exit code %d. %s",
				workflow.Name, step.Name, step.ExitCode, step.Error)))
		}
	}
	return forge.ReadLog(&text)
}

func (c *Client) get(ctx context.Context, out any, route ...string) error {
	_, err := rest.Call(ctx, c.client, http.MethodGet, c.server.JoinPath("api", "repos").JoinPath(route...).String(), nil, out)
	return err
}
