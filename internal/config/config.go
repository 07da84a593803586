// Package config reads drover.yaml, the operator's configuration.
//
// A loaded Config is complete: defaults are filled in, paths are absolute and
// names refer to things that exist. It holds the names of the environment
// variables that hold secrets, never their values.
//
// The yaml tag of a field is its key, and the doc tag is its description in
// the JSON Schema.
package config

import "time"

// Version is the newest version of drover.yaml that this build reads.
const Version = 1

// DefaultName names the budget that a repository uses unless it picks another.
const DefaultName = "default"

// Config is the whole of drover.yaml.
type Config struct {
	// Path is the absolute path of the file, or empty when there is none.
	Path string `yaml:"-"`

	Version           int               `yaml:"version" doc:"Version of this file's format."`
	DataDir           string            `yaml:"data_dir" doc:"Directory for Temporal's database, artifacts, mirrors and scratch work."`
	Listen            string            `yaml:"listen" doc:"Address of the dashboard, /healthz, /metrics and webhooks."`
	WebhookListen     string            `yaml:"webhook_listen" doc:"If set, webhooks alone are served on this address."`
	PublicURL         string            `yaml:"public_url" doc:"URL at which other machines reach drover."`
	DashboardTokenEnv EnvName           `yaml:"dashboard_token_env" doc:"Variable holding the token that the dashboard asks for."`
	NotifyURLEnv      EnvName           `yaml:"notify_url_env" doc:"Variable holding the webhook URL that hears when a person is needed."`
	Temporal          Temporal          `yaml:"temporal" doc:"The Temporal server to use or embed."`
	Artifacts         string            `yaml:"artifacts" doc:"A file:// or s3:// URL. Empty keeps artifacts under data_dir."`
	ArtifactRetention time.Duration     `yaml:"artifact_retention" doc:"How long bundles, transcripts and logs are kept."`
	Slots             Slots             `yaml:"slots" doc:"How much this worker runs at once."`
	Budgets           map[string]Budget `yaml:"budgets" doc:"Daily spending caps, by name."`
	Agents            map[string]Agent  `yaml:"agents" doc:"Coding agents, by name."`
	Defaults          Settings          `yaml:"defaults" doc:"Settings for every repository. Nested keys merge and lists replace."`
	Repos             []Repo            `yaml:"repos" doc:"The repositories that drover works on."`
}

// EnvName is the name of an environment variable. It is an alias, so that it
// can be passed straight to os.Getenv.
type EnvName = string

// Temporal says which Temporal server holds drover's state.
type Temporal struct {
	Address   string        `yaml:"address" doc:"host:port of an existing server. Empty embeds one."`
	Namespace string        `yaml:"namespace" doc:"Temporal namespace."`
	Listen    string        `yaml:"listen" doc:"Loopback address of the embedded server."`
	UIListen  string        `yaml:"ui_listen" doc:"Loopback address of the embedded Web UI. Empty turns it off."`
	UIURL     string        `yaml:"ui_url" doc:"Address of an existing server's Web UI, for the dashboard's links."`
	Retention time.Duration `yaml:"retention" doc:"How long the embedded server keeps closed workflows."`
}

// Slots bounds the attempts that one worker runs at once.
type Slots struct {
	Agents int `yaml:"agents" doc:"Agent runs at once."`
	Gates  int `yaml:"gates" doc:"Gate runs at once."`
}

// Budget caps what the repositories that name it spend together.
type Budget struct {
	DailyUSD float64 `yaml:"daily_usd" doc:"US dollars a day."`
}
