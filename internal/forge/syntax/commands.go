package syntax

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/yuin/goldmark/ast"
)

// Verb is what a command asks for.
type Verb string

// The verbs. Approve and Reject take a request's id.
const (
	Retry   Verb = "retry"
	Unblock Verb = "unblock"
	Approve Verb = "approve"
	Reject  Verb = "reject"
	Steer   Verb = "steer"
	Cancel  Verb = "cancel"
)

var verbs = []Verb{Retry, Unblock, Approve, Reject, Steer, Cancel}

func (v Verb) takesID() bool { return v == Approve || v == Reject }

func (v Verb) usage() string {
	if v.takesID() {
		return "/drover " + string(v) + " ID"
	}
	return "/drover " + string(v)
}

// Command is one `/drover` line of a comment.
type Command struct {
	Verb Verb
	// ID keeps the letter case in which it was typed.
	ID string
	// Note is the rest of the line and what follows it, up to the next command.
	Note string
}

// Problem is a `/drover` line that is no command. Its fields hold none of the
// commenter's text, so they are safe to post.
type Problem struct {
	Message string
	// Nearest is the closest valid form, such as "/drover approve ID", if any.
	Nearest string
}

func (p Problem) String() string {
	if p.Nearest == "" {
		return p.Message
	}
	return fmt.Sprintf("%s; did you mean `%s`?", p.Message, p.Nearest)
}

var (
	commandStart = regexp.MustCompile(`(?i)^/drover(?:[:,]?[\s\p{Zs}]|$)`)
	commandVerb  = regexp.MustCompile(`(?is)^/drover[:,]?[\t\p{Zs}]*([^\s\p{Zs}:,.!]{0,40})[:,.!]*(.*)`)
	commandID    = regexp.MustCompile("(?s)^[\\t\\p{Zs}]+[`\"'*]*([A-Za-z0-9](?:[\\w.:/-]*[A-Za-z0-9])?)[`\"'*]*[:,.!]*([\\s\\p{Zs}].*)?$")
)

// Commands finds the commands in a comment, in order. A command starts its
// line, outside quotes, code and HTML comments.
func Commands(body string) ([]Command, []Problem) {
	if !strings.Contains(strings.ToLower(body), "/drover") {
		return nil, nil
	}
	if len(body) > maxCommentBytes {
		return nil, []Problem{{Message: tooLarge("it is over %d KiB; put the command in a shorter comment", maxCommentBytes>>10).Error()}}
	}
	doc, err := parse(body)
	if err != nil {
		return nil, []Problem{{Message: err.Error()}}
	}
	var commands []Command
	var problems []Problem
	bounds := append(doc.commandOffsets(), len(doc.source))
	for i, start := range bounds[:len(bounds)-1] {
		if command, problem := parseCommand(string(doc.source[start:bounds[i+1]])); problem != nil {
			problems = append(problems, *problem)
		} else {
			commands = append(commands, command)
		}
	}
	return commands, problems
}

func (d document) commandOffsets() []int {
	var offsets []int
	d.walk(func(n ast.Node, own bool) bool {
		words, ok := n.(*ast.Text)
		if !ok || !own {
			return true
		}
		at := words.Segment.Stop - len(bytes.TrimLeftFunc(d.source[words.Segment.Start:words.Segment.Stop], isBlank))
		before := bytes.TrimRightFunc(d.source[:at], isBlank)
		if at < words.Segment.Stop && (len(before) == 0 || before[len(before)-1] == '\n') && commandStart.Match(d.source[at:]) {
			offsets = append(offsets, at)
		}
		return true
	})
	return offsets
}

// isBlank includes the no-break space that phones and mail programs insert.
func isBlank(r rune) bool { return r == ' ' || r == '\t' || r == '\u00a0' }

func parseCommand(text string) (Command, *Problem) {
	m := commandVerb.FindStringSubmatch(text)
	command, rest := Command{Verb: Verb(strings.ToLower(m[1]))}, m[2]
	if !slices.Contains(verbs, command.Verb) {
		problem := &Problem{Message: "the commands are retry, unblock, approve ID, reject ID, steer and cancel"}
		if command.Verb != "" {
			problem.Nearest = slices.MinFunc(verbs, func(a, b Verb) int {
				return levenshtein.ComputeDistance(string(command.Verb), string(a)) - levenshtein.ComputeDistance(string(command.Verb), string(b))
			}).usage()
		}
		return Command{}, problem
	}
	if command.Verb.takesID() {
		id := commandID.FindStringSubmatch(rest)
		if id == nil {
			return Command{}, &Problem{Message: string(command.Verb) + " needs the request's id on the same line", Nearest: command.Verb.usage()}
		}
		command.ID, rest = id[1], id[2]
	}
	command.Note = strings.TrimSpace(rest)
	return command, nil
}
