// Package cilog turns a failed CI check into a finding that an agent can act on.
package cilog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/site"
)

const (
	commandTimeout = 2 * time.Minute
	// These keep a finding within pipeline.MaxText.
	maxAnnotations = 5
	maxExcerpt     = 1800
)

var gravity = map[string]int{"warning": 1, "failure": 2}

// Failure is a check that failed on a pull request's head.
type Failure struct {
	Check       forge.Check
	Head        string
	PullRequest int
}

// Finding gives the job's own name, link, annotations and the telling part of its log. The whole log is its detail.
func Finding(ctx context.Context, project *site.Project, shelf site.Shelf, failure Failure) (pipeline.Finding, error) {
	check := failure.Check
	finding := pipeline.Finding{Source: pipeline.Source{Kind: pipeline.SourceCI, Name: pipeline.Clip(check.Name, 200)}}
	lines := []string{strings.TrimSpace(fmt.Sprintf("The CI job %s failed. %s", check.Name, pipeline.Clip(check.Description, 500)))}
	if check.URL != "" {
		lines = append(lines, check.URL)
	}
	log, err := fetch(ctx, project, failure)
	if _, limited := errors.AsType[*forge.RateLimited](err); limited || ctx.Err() != nil {
		return finding, errors.Join(err, ctx.Err())
	} else if err != nil && !errors.Is(err, forge.ErrUnsupported) {
		lines = append(lines, "Its log could not be read: "+err.Error()) // the repair can still start from the rest
	}
	// Warnings about the workflow itself tend to come first.
	slices.SortStableFunc(log.Annotations, func(a, b forge.Annotation) int { return gravity[b.Level] - gravity[a.Level] })
	for _, a := range log.Annotations[:min(len(log.Annotations), maxAnnotations)] {
		lines = append(lines, fmt.Sprintf("%s:%d: %s: %s", a.Path, a.Line, a.Level, pipeline.Clip(a.Message, 200)))
		if finding.Path == "" && a.Path != ".github" { // where GitHub pins what has no place
			finding.Path, finding.Line = a.Path, a.Line
		}
	}
	redactor := project.Site.Redactor()
	if text := Clean(redactor.String(log.Text)); text != "" {
		lines = append(lines, Relevant(text, maxExcerpt))
		if finding.Detail, err = shelf.PutString(ctx, text); err != nil {
			return finding, err
		}
	}
	finding.Text = redactor.String(strings.Join(lines, "\n"))
	return finding, nil
}

// fetch asks each source in turn, until one knows the check.
func fetch(ctx context.Context, project *site.Project, failure Failure) (forge.CheckLog, error) {
	api, err := project.API()
	if err != nil {
		return forge.CheckLog{}, err
	}
	log, err := api.CheckLog(ctx, failure.Check)
	if log.Text != "" {
		return log, err
	}
	annotations := log.Annotations
	if woodpecker, openErr := project.Woodpecker(); openErr != nil {
		return log, openErr
	} else if woodpecker != nil {
		log, err = woodpecker.Log(ctx, failure.Check.URL)
	}
	if log.Text == "" && project.CI.LogCommand != "" {
		log, err = runCommand(ctx, project, failure)
	}
	log.Annotations = annotations
	return log, err
}

// runCommand runs the operator's own command, outside any sandbox, since it needs their credentials.
// What comes from the forge reaches it only as variables, so that it stays text.
func runCommand(ctx context.Context, project *site.Project, failure Failure) (forge.CheckLog, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, "sh", "-c", project.CI.LogCommand)
	command.WaitDelay = time.Second
	command.Env = append(os.Environ(),
		"DROVER_REPO="+project.Name, "DROVER_PULL_REQUEST="+strconv.Itoa(failure.PullRequest), "DROVER_HEAD="+failure.Head,
		"DROVER_CHECK="+failure.Check.Name, "DROVER_CHECK_URL="+failure.Check.URL)
	reader, writer := io.Pipe()
	var complaints sandbox.Tail
	command.Stdout, command.Stderr = writer, &complaints
	go func() { writer.CloseWithError(command.Run()) }()
	log, err := forge.ReadLog(reader)
	if err = errors.Join(err, reader.Close()); err != nil {
		return log, fmt.Errorf("ci.log_command: %w: %s", err, pipeline.Clip(complaints.String(), 300))
	}
	return log, nil
}
