package config

// Agent defines a coding agent.
type Agent struct {
	// Name is the agent's key under agents.
	Name string `yaml:"-"`

	Kind     AgentKind `yaml:"kind" doc:"The program's protocol. An agent named claude or codex has that kind, and one with a command has kind command."`
	Command  []string  `yaml:"command" doc:"The program and its arguments. The claude and codex kinds find theirs on PATH."`
	Model    string    `yaml:"model" doc:"Model name. Empty leaves the choice to the agent."`
	BaseURL  string    `yaml:"base_url" doc:"URL of the model's API, if not the vendor's own."`
	KeyEnv   EnvName   `yaml:"key_env" doc:"Variable holding the API key or subscription token."`
	Auth     Auth      `yaml:"auth" doc:"How the agent signs in."`
	Prices   Prices    `yaml:"prices" doc:"US dollars per million tokens."`
	Fallback string    `yaml:"fallback" doc:"Agent to use while this one is at its usage limit."`
}

// Prices are US dollars per million tokens. The zero value means none are set.
type Prices struct {
	Input       float64 `yaml:"input" doc:"Input tokens."`
	CachedInput float64 `yaml:"cached_input" doc:"Input tokens read from the cache."`
	CacheWrite  float64 `yaml:"cache_write" doc:"Input tokens written to the cache."`
	Output      float64 `yaml:"output" doc:"Output tokens."`
}

// AgentKind is the protocol that an agent's program speaks.
type AgentKind string

// The kinds of agent.
const (
	AgentClaude  AgentKind = "claude"
	AgentCodex   AgentKind = "codex"
	AgentCommand AgentKind = "command"
)

func (AgentKind) values() []string { return names(AgentClaude, AgentCodex, AgentCommand) }

// Auth is how an agent signs in to its model.
type Auth string

// An API key, a subscription's token, or the login of the user who runs drover.
const (
	AuthKey   Auth = "key"
	AuthToken Auth = "token"
	AuthLogin Auth = "login"
)

func (Auth) values() []string { return names(AuthKey, AuthToken, AuthLogin) }

// Role is a job that an agent does.
type Role string

// The roles. Each reviewer picks its own agent; see Config.ReviewerAgent.
const (
	RolePlanner   Role = "planner"
	RoleBuilder   Role = "builder"
	RoleApplier   Role = "applier"
	RoleArchitect Role = "architect"
)

// Roles names the agent for each role that doesn't use the repository's own.
type Roles struct {
	Planner   string `yaml:"planner" doc:"Agent that writes the plan."`
	Builder   string `yaml:"builder" doc:"Agent that writes the first version."`
	Applier   string `yaml:"applier" doc:"Agent that works through findings."`
	Architect string `yaml:"architect" doc:"Agent that diagnoses a stuck issue."`
}

// Reviewer is one independent review of every change.
type Reviewer struct {
	Name  string   `yaml:"name" doc:"The reviewer's name in findings."`
	Agent string   `yaml:"agent" doc:"Agent to use in place of the repository's."`
	Focus string   `yaml:"focus" doc:"What this reviewer looks for."`
	Paths []string `yaml:"paths" doc:"Review only changes that touch these globs."`
}
