package forge

import (
	"encoding/base64"
	"slices"
	"strings"
	"time"
)

// Repository describes a repository.
type Repository struct {
	FullName      string
	DefaultBranch string
	// Delivers means that there are no pull requests: the result is a pushed branch.
	Delivers bool
}

// Remote is how git reaches a repository.
type Remote struct {
	URL string
	// AuthHeader is a secret: the value for git's http.extraHeader, or empty.
	AuthHeader string
}

// BasicAuthHeader builds a Remote's AuthHeader. Without a token it is empty.
func BasicAuthHeader(user, token string) string {
	if token == "" {
		return ""
	}
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+token))
}

// Identity is the account behind a credential.
type Identity struct {
	Login   string
	CanPush bool
}

// Protection is what a branch demands of a merge, as far as the credential can see.
type Protection struct {
	// RequiredChecks are names, or on Gitea patterns: test with Check.Matches.
	RequiredChecks    []string
	RequiredApprovals int
	CodeOwners        bool
	UpToDate          bool
	MergeQueue        bool
}

// Labels are the names of the labels on an issue or pull request.
type Labels []string

// Has reports whether name is among the labels, in any letter case.
func (l Labels) Has(name string) bool {
	return slices.ContainsFunc(l, func(label string) bool { return strings.EqualFold(label, name) })
}

// Item is an issue or pull request as a poll sees it.
type Item struct {
	Number    int
	IsPull    bool
	Open      bool
	Labels    Labels
	Comments  int
	UpdatedAt time.Time
}

// Issue is an issue's present text and state.
type Issue struct {
	Number int
	Title  string
	Body   string
	Author string
	Open   bool
	Labels Labels
	URL    string
}

// LabelEvent is the adding or removal of a label. A later event has a greater ID.
type LabelEvent struct {
	ID    int64
	Added bool
	Actor string
	At    time.Time
}

// Edit is a change to an issue's title or body.
type Edit struct {
	Actor string
	At    time.Time
	// Presumed means that the forge doesn't say who edited, or whether the text
	// was what changed. Actor is then the issue's author, the only person
	// without write access who could have.
	Presumed bool
	// Beside is set if a Presumed edit may be no edit at all: it names who did
	// something else to the issue at that moment.
	Beside string
}

// Comment is one entry in the conversation of an issue or pull request.
type Comment struct {
	ID        int64
	Author    string
	Body      string
	CreatedAt time.Time
	Edited    bool
	// Own means written by drover: by its account, and with one of its markers.
	Own bool
}

// Dependency is an issue that blocks another.
type Dependency struct {
	// Repo is "owner/name", or empty for this repository.
	Repo   string
	Number int
	Open   bool
}
