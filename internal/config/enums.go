package config

// Forge is the kind of service that hosts a repository.
type Forge string

// The forges. Gitea also covers Forgejo.
const (
	ForgeGitHub Forge = "github"
	ForgeGitea  Forge = "gitea"
	ForgeLocal  Forge = "local"
)

func (Forge) values() []string { return names(ForgeGitHub, ForgeGitea, ForgeLocal) }

// Effect is a step that can be made to wait for a person's approval.
type Effect string

// The effects, in the order in which an issue meets them.
const (
	EffectPlan        Effect = "plan"
	EffectGates       Effect = "gates"
	EffectCommit      Effect = "commit"
	EffectPush        Effect = "push"
	EffectPullRequest Effect = "pull_request"
	EffectMerge       Effect = "merge"
)

func (Effect) values() []string {
	return names(EffectPlan, EffectGates, EffectCommit, EffectPush, EffectPullRequest, EffectMerge)
}

// OnRedBase is what happens when a gate fails before any change is made.
type OnRedBase string

// The answers to a red base.
const (
	RedBaseContinue OnRedBase = "continue"
	RedBaseStop     OnRedBase = "stop"
)

func (OnRedBase) values() []string { return names(RedBaseContinue, RedBaseStop) }

// MergeMethod is how a pull request lands.
type MergeMethod string

// The merge methods.
const (
	MergeSquash MergeMethod = "squash"
	MergeCommit MergeMethod = "merge"
	MergeRebase MergeMethod = "rebase"
)

func (MergeMethod) values() []string { return names(MergeSquash, MergeCommit, MergeRebase) }

// SigningFormat is git's gpg.format.
type SigningFormat string

// The signing formats.
const (
	SigningSSH     SigningFormat = "ssh"
	SigningOpenPGP SigningFormat = "openpgp"
)

func (SigningFormat) values() []string { return names(SigningSSH, SigningOpenPGP) }

// ChecksMode is how the required checks are chosen.
type ChecksMode string

// The branch's own required checks, no CI at all, or the checks in Checks.Names.
const (
	ChecksAuto  ChecksMode = "auto"
	ChecksNone  ChecksMode = "none"
	ChecksNamed ChecksMode = "named"
)

// ChecksNamed is left out: it is written as a list, not as a word.
func (ChecksMode) values() []string { return names(ChecksAuto, ChecksNone) }

// SandboxKind is the means by which agents and gates are contained.
type SandboxKind string

// The kinds of sandbox.
const (
	SandboxAuto   SandboxKind = "auto"
	SandboxDocker SandboxKind = "docker"
	SandboxBwrap  SandboxKind = "bwrap"
	SandboxHost   SandboxKind = "host"
)

func (SandboxKind) values() []string {
	return names(SandboxAuto, SandboxDocker, SandboxBwrap, SandboxHost)
}

// enum is a string type with a closed set of values.
type enum interface{ values() []string }

func names[T ~string](values ...T) []string {
	out := make([]string, len(values))
	for i, v := range values {
		out[i] = string(v)
	}
	return out
}
