package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
)

// addCompletions teaches the shell each command's argument, which its usage line names, and its flags' values.
func addCompletions(a *app, command *cobra.Command) {
	for _, sub := range command.Commands() {
		addCompletions(a, sub)
	}
	_, argument, _ := strings.Cut(command.Use, " ")
	switch argument = strings.TrimPrefix(argument, "["); {
	case strings.HasPrefix(argument, "ISSUE|"):
		command.ValidArgsFunction = firstArgument(a.issueNames, cobra.ShellCompDirectiveDefault)
	case strings.HasPrefix(argument, "ISSUE"):
		command.ValidArgsFunction = firstArgument(a.issueNames, cobra.ShellCompDirectiveNoFileComp)
	case strings.HasPrefix(argument, "REPO"):
		command.ValidArgsFunction = firstArgument(a.repoNames, cobra.ShellCompDirectiveNoFileComp)
	}
	var states []string
	for _, stage := range pipeline.Stages() {
		states = append(states, string(stage))
	}
	words := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	flags := map[string]cobra.CompletionFunc{
		"state": words(states...), "sandbox": words("auto", "docker", "bwrap", "host"), "forge": words("github", "gitea"),
		"queues": words("control", "agents", "gates"), "repo": anyArgument(a.repoNames, cobra.ShellCompDirectiveNoFileComp),
	}
	for name, complete := range flags {
		if flag := command.Flags().Lookup(name); flag != nil && !strings.Contains(flag.Usage, "`DIR`") {
			_ = command.RegisterFlagCompletionFunc(name, complete) // it fails for a flag that has its own
		}
	}
}

// requireShell makes an unknown shell a wrong call. By itself cobra would print help, for the shell to run.
func requireShell(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = func(*cobra.Command, []string) error { return usagef("name a shell: bash, zsh, fish or powershell") }
	}
}

type choices func(context.Context) []cobra.Completion

func anyArgument(list choices, directive cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return list(command.Context()), directive
	}
}

func firstArgument(list choices, directive cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return list(command.Context()), directive
	}
}

func (a *app) repoNames(context.Context) []cobra.Completion {
	cfg, err := a.loadConfig()
	if err != nil {
		return nil
	}
	names, _ := chooseRepos(cfg, nil)
	return names
}

// issueNames asks only a Temporal that is already up, since a key press must not start one.
func (a *app) issueNames(ctx context.Context) (names []cobra.Completion) {
	cfg, err := a.loadConfig()
	if err != nil {
		return nil
	}
	if _, hosted := currentHost(cfg); !hosted && !usesExternalTemporal(cfg) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	s, err := openSession(ctx, cfg, sessionOptions{command: "completion"})
	if err != nil {
		return nil
	}
	defer s.close()
	runs, _ := s.client.List(ctx, client.Filter{Limit: 200})
	for _, run := range client.Latest(runs) {
		names = append(names, cobra.CompletionWithDesc(render.OneLine(run.Issue, 250), string(run.State)+": "+render.OneLine(run.Title, 60)))
	}
	return names
}
