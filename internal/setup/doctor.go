package setup

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/notify"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/redact"
	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/site"
	"github.com/drover/drover/internal/web"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts. A warning is something that drover can work with.
const (
	Passed    Verdict = "ok"
	Warned    Verdict = "warning"
	Failed    Verdict = "failed"
	Unchecked Verdict = "unchecked"
)

// Check is one thing that the doctor looked at.
type Check struct {
	// Repo is empty for what all repositories share.
	Repo    string  `json:"repo,omitempty"`
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	Found   string  `json:"found"`
	Cure    string  `json:"cure,omitempty"`
}

// Doctor checks a configuration. It starts no paid run, and writes nothing to a forge.
type Doctor struct {
	Repos     []string
	SkipGates bool
	// ReachTemporal is set if the server is not the embedded one.
	ReachTemporal func(context.Context) error
	// Report hears of each check as it ends.
	Report func(Check)
}

// reporter fills in and redacts checks.
type reporter struct {
	repo     string
	redactor *redact.Redactor
	report   func(Check)
}

func (r reporter) add(name string, verdict Verdict, found, cure string) {
	r.report(Check{Repo: r.repo, Name: name, Verdict: verdict, Found: r.redactor.String(found), Cure: r.redactor.String(cure)})
}

// fail reports an error with its own cure, or else with the one given.
func (r reporter) fail(name string, err error, cure string) {
	found := err.Error()
	if e, ok := errors.AsType[*pipeline.Failure](err); ok && e.Cure != "" {
		found, cure = e.Cause, e.Cure
	} else if e, ok := errors.AsType[*agent.Failure](err); ok && e.Cure != "" {
		found, cure = e.Cause, e.Cure
	} else if e, ok := errors.AsType[*forge.Refusal](err); ok {
		found, cure = e.Op+": "+e.Cause.Error(), e.Next
	} else if e, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
		found, cure = e.Cause.Error(), e.Next
	}
	r.add(name, Failed, found, cure)
}

// expect reports either the error or what was found, and returns whether the check passed.
func (r reporter) expect(name string, err error, found, cure string) bool {
	if err != nil {
		r.fail(name, err, cure)
	} else {
		r.add(name, Passed, found, "")
	}
	return err == nil
}

func (r reporter) skip(why string, names ...string) {
	for _, name := range names {
		r.add(name, Unchecked, why, "")
	}
}

// Examine runs every check that the earlier ones leave possible, and names the rest.
func (d Doctor) Examine(ctx context.Context, cfg *config.Config) {
	r := reporter{redactor: redact.New(), report: d.Report}
	r.add("config", Passed, cfg.Path, "")
	r.expect("git", git.CheckVersion(ctx), "new enough", "install a newer git")
	s, err := site.Open(ctx, cfg)
	if err != nil {
		r.fail("storage", err, "mend data_dir or artifacts")
		r.skip("needs storage", "repositories")
		return
	}
	defer func() { _ = s.Close() }()
	r.redactor = s.Redactor()
	probe := site.RunsFolder.Join("doctor")
	if err = s.Store.PutBytes(ctx, probe, []byte("probe")); err == nil {
		err = s.Store.Delete(ctx, probe)
	}
	r.expect("storage", err, "the artifact store can be written", "mend data_dir or artifacts, or the store's credentials")
	if d.ReachTemporal != nil {
		r.expect("temporal", d.ReachTemporal(ctx), "it answers", "check temporal.address and the TEMPORAL_* variables")
	}
	token, err := web.Token(cfg)
	access := " takes only this machine's users"
	if token != "" {
		access = " asks for the token in " + cfg.DashboardTokenEnv
	}
	r.expect("dashboard", err, cfg.Listen+access, "mend listen or dashboard_token_env")
	if name := cfg.NotifyURLEnv; name != "" {
		if err := notify.CheckURL(strings.TrimSpace(os.Getenv(name))); err != nil {
			r.fail("notifications", err, "set "+name+" to the webhook's URL")
		} else {
			r.skip(name+" holds a URL, and nothing was sent to it", "notifications")
		}
	}
	for _, r.repo = range d.Repos {
		project, err := s.Project(r.repo, "")
		if err != nil {
			r.fail("config", err, "mend the repository's entry")
			continue
		}
		exam := &repoExam{reporter: r, project: project}
		exam.forge(ctx)
		exam.work(ctx, d.SkipGates)
	}
}

// repoExam is the examination of one repository.
type repoExam struct {
	reporter
	project *site.Project
	// base is empty until the forge has confirmed it.
	base string
}
