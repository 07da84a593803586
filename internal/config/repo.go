package config

import "time"

// Repo is one repository, with `defaults:` already merged under it. It
// survives a round trip through encoding/json.
type Repo struct {
	Name     string `yaml:"name" doc:"drover's name for the repository, in ids and commands."`
	URL      string `yaml:"url" doc:"The repository's web address, or its path for the local forge."`
	Settings `yaml:",inline"`
}

// Settings are the keys of a repository that may also stand under `defaults:`.
type Settings struct {
	Forge              Forge         `yaml:"forge" doc:"The kind of forge. Follows from url if left out."`
	APIURL             string        `yaml:"api_url" doc:"The forge's API, if not at its usual place."`
	Base               string        `yaml:"base" doc:"Branch to merge into. Empty asks the forge for its default branch."`
	TokenEnv           EnvName       `yaml:"token_env" doc:"Variable holding the forge token that may write."`
	ReadTokenEnv       EnvName       `yaml:"read_token_env" doc:"Variable holding a read-only token, for fetching."`
	App                App           `yaml:"app" doc:"A GitHub App to act as, in place of a token."`
	WebhookSecretEnv   EnvName       `yaml:"webhook_secret_env" doc:"Variable holding the webhook secret. Empty means polling only."`
	TrustedUsers       []string      `yaml:"trusted_users" doc:"Who may start and direct work. Empty means whoever has write access."`
	ReviewBots         []string      `yaml:"review_bots" doc:"Bots whose review comments count as findings."`
	Label              string        `yaml:"label" doc:"The label that starts work on an issue."`
	HoldLabels         []string      `yaml:"hold_labels" doc:"Labels that keep a pull request from merging."`
	PriorityLabels     []string      `yaml:"priority_labels" doc:"Labels that move an issue up the queue, highest first."`
	Poll               time.Duration `yaml:"poll" doc:"How often to look at the forge."`
	Budget             string        `yaml:"budget" doc:"The budget to spend from."`
	Agent              string        `yaml:"agent" doc:"The agent for every role."`
	Roles              Roles         `yaml:"roles" doc:"Other agents for single roles."`
	Reviewers          []Reviewer    `yaml:"reviewers" doc:"The reviews that every change gets."`
	Setup              string        `yaml:"setup" doc:"Shell command run before agents and gates."`
	Context            string        `yaml:"context" doc:"Shell command whose output joins the agents' prompts."`
	Gates              []Gate        `yaml:"gates" doc:"Commands that must pass on every change."`
	RequireFailingTest bool          `yaml:"require_failing_test" doc:"A change must bring a test that fails without it."`
	OnRedBase          OnRedBase     `yaml:"on_red_base" doc:"What to do when a gate already fails on the base."`
	Protected          []string      `yaml:"protected" doc:"Globs of files that change only with a person's approval."`
	RequireApproval    []Effect      `yaml:"require_approval" doc:"Steps that wait for a person."`
	Lessons            bool          `yaml:"lessons" doc:"Keep tips from repaired failures and give them to agents."`
	Draft              bool          `yaml:"draft" doc:"Open pull requests as drafts."`
	DeleteBranch       bool          `yaml:"delete_branch" doc:"Delete drover's branch after the merge."`
	MergeMethod        MergeMethod   `yaml:"merge_method" doc:"How pull requests are merged."`
	Commit             Commit        `yaml:"commit" doc:"Who drover's commits are from."`
	CI                 CI            `yaml:"ci" doc:"The forge's checks."`
	Sandbox            Sandbox       `yaml:"sandbox" doc:"Where agents and gates run."`
	NonRetryable       []string      `yaml:"non_retryable" doc:"Regular expressions for errors that block an issue at once."`
	Limits             Limits        `yaml:"limits" doc:"Bounds on rounds, money and time."`
}

// App is a GitHub App installation. ID is zero when none is configured.
type App struct {
	ID             int64   `yaml:"id" doc:"The App's id."`
	InstallationID int64   `yaml:"installation_id" doc:"The installation's id."`
	PrivateKeyEnv  EnvName `yaml:"private_key_env" doc:"Variable holding the App's private key."`
	PrivateKeyFile string  `yaml:"private_key_file" doc:"File holding the App's private key."`
}

// Gate is a command that must pass.
type Gate struct {
	Name  string   `yaml:"name" doc:"The gate's name in findings."`
	Run   string   `yaml:"run" doc:"Shell command. Exit status 0 passes."`
	Dir   string   `yaml:"dir" doc:"Directory within the repository to run in."`
	Paths []string `yaml:"paths" doc:"Run only if the change touches these globs."`
	Tests []string `yaml:"tests" doc:"Globs of the test files that this gate runs."`
	Spec  []string `yaml:"spec" doc:"Globs of the files that define this gate, which agents are shown."`
	// Timeout is zero unless set, which leaves the gate to limits.wall_clock.
	Timeout time.Duration `yaml:"timeout" doc:"Longest run, in place of limits.wall_clock."`
	// RequireFailingTest holds the repository's value unless the gate sets its own.
	RequireFailingTest bool `yaml:"require_failing_test" doc:"Overrides the repository's require_failing_test for this gate."`
}

// Commit is the identity on drover's commits.
type Commit struct {
	Name          string        `yaml:"name" doc:"Author and committer name."`
	Email         string        `yaml:"email" doc:"Author and committer address."`
	SigningKey    string        `yaml:"signing_key" doc:"Path of an SSH key, or id of an OpenPGP key. Empty leaves commits unsigned."`
	SigningFormat SigningFormat `yaml:"signing_format" doc:"The kind of signing_key."`
}

// CI says which of the forge's checks count, and where their logs are.
type CI struct {
	Checks     Checks     `yaml:"checks" doc:"auto, none, or a list of the required checks' names."`
	LogCommand string     `yaml:"log_command" doc:"Shell command that prints a failed check's log."`
	Woodpecker Woodpecker `yaml:"woodpecker" doc:"A Woodpecker server to read logs from."`
}

// Checks is the value of ci.checks. Names is set only in mode ChecksNamed.
type Checks struct {
	Mode  ChecksMode
	Names []string
}

// Woodpecker locates a Woodpecker CI server.
type Woodpecker struct {
	URL      string  `yaml:"url" doc:"The server's address."`
	TokenEnv EnvName `yaml:"token_env" doc:"Variable holding its token."`
}

// Sandbox describes where agents and gates run.
type Sandbox struct {
	Kind           SandboxKind `yaml:"kind" doc:"The kind of sandbox. auto never means host."`
	Image          string      `yaml:"image" doc:"Container image, for docker."`
	AllowHosts     []string    `yaml:"allow_hosts" doc:"Hosts and registry presets that the sandbox may reach."`
	AllowAddresses []string    `yaml:"allow_addresses" doc:"Private IP addresses or CIDR ranges that allowed hosts may resolve to."`
	Mounts         []string    `yaml:"mounts" doc:"Paths that the sandbox may read."`
	Env            []EnvName   `yaml:"env" doc:"Variables passed to setup and gates, never to an agent."`
	Services       []Service   `yaml:"services" doc:"Servers started for each attempt, on its loopback."`
	Memory         Bytes       `yaml:"memory" doc:"Memory limit, such as 4g."`
	CPUs           float64     `yaml:"cpus" doc:"CPU limit, in cores."`
	PIDs           int         `yaml:"pids" doc:"Limit on processes."`
	DockerHost     string      `yaml:"docker_host" doc:"The engine's address, in place of DOCKER_HOST."`
}

// Service is a server, such as a database, that each attempt gets for itself.
type Service struct {
	Name  string            `yaml:"name" doc:"The service's name in logs."`
	Run   string            `yaml:"run" doc:"Shell command that runs it in the foreground."`
	Port  int               `yaml:"port" doc:"The port that it listens on once ready."`
	Image string            `yaml:"image" doc:"Its own container image, for docker."`
	Env   map[string]string `yaml:"env" doc:"Its environment, as names and values."`
}

// Bytes is an amount of memory. Zero means that no limit is set.
type Bytes int64

// Limits bound every loop and wait of an issue.
type Limits struct {
	ReviewRounds int           `yaml:"review_rounds" doc:"Inspections since the last push."`
	SameError    int           `yaml:"same_error" doc:"Failures in a row with one signature."`
	TotalErrors  int           `yaml:"total_errors" doc:"Failed attempts of any signature."`
	CIFixes      int           `yaml:"ci_fixes" doc:"Repairs of red CI."`
	Conflicts    int           `yaml:"conflicts" doc:"Repairs of merge conflicts."`
	IssueUSD     float64       `yaml:"issue_usd" doc:"US dollars for one issue."`
	MaxActive    int           `yaml:"max_active" doc:"Issues of this repository worked on at once."`
	WallClock    time.Duration `yaml:"wall_clock" doc:"Longest agent or gate run."`
	Inactivity   time.Duration `yaml:"inactivity" doc:"Longest time without progress."`
	Heartbeat    time.Duration `yaml:"heartbeat" doc:"Silence after which a worker counts as gone."`
	Backoff      time.Duration `yaml:"backoff" doc:"First wait after a failed attempt."`
	CIWait       time.Duration `yaml:"ci_wait" doc:"Longest wait for CI."`
	ApprovalTTL  time.Duration `yaml:"approval_ttl" doc:"How long an approval stays good."`
}
