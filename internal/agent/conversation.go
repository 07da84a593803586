package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// MaxConversationBytes bounds a conversation's file. A longer one is started afresh.
const MaxConversationBytes = 64 << 20

// ErrNoConversation means that there is nothing to export: the agent keeps no
// conversation, hasn't yet written it, or has spoilt it. The files of a
// checkpoint are worth keeping without one.
var ErrNoConversation = errors.New("no conversation to keep")

// Store says where a CLI keeps each conversation, as one file of JSON lines.
type Store struct {
	// Format names the kind, so that none is given another's conversation.
	Format string
	// Dir is the CLI's directory under its home, such as .claude.
	Dir string
	// Login means that the home is the user's, where Dir may be a link of their
	// own making, or have been moved to LoginDir.
	Login    bool
	LoginDir string
	// Glob matches a conversation's file in Dir, with %s for its id.
	Glob string
	// Place names the file in Dir for a conversation that is brought to a workspace.
	Place func(id, workspace string) string
}

// Find returns a conversation's file.
func (s *Store) Find(home, id string) (Folder, string, error) {
	folder, dir := s.under(home)
	if !conversationID.MatchString(id) {
		return folder, "", fmt.Errorf("%q is not a conversation's id", Shorten(id, 60))
	}
	name, err := folder.Find(path.Join(dir, fmt.Sprintf(s.Glob, id)))
	return folder, name, err
}

func (s *Store) under(home string) (folder Folder, dir string) {
	if s.Login {
		return Folder(cmp.Or(s.LoginDir, filepath.Join(home, s.Dir))), "."
	}
	return Folder(home), s.Dir
}

// Conversation is one that an agent is having or has had.
type Conversation struct {
	// ID is empty if there is none.
	ID    string
	store *Store
	home  string
}

// An id comes from the agent and goes into a path and a command line.
var conversationID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// Export writes the conversation for a later Request, on any worker. It works
// while the agent runs, and until its home is removed. With ErrNoConversation
// it has written nothing.
func (c Conversation) Export(w io.Writer) error {
	if c.store == nil {
		return ErrNoConversation
	}
	content, err := c.read()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoConversation, err)
	}
	if _, err := fmt.Fprintf(w, "%s %s\n", c.store.Format, c.ID); err != nil {
		return err
	}
	_, err = w.Write(content)
	return err
}

func (c Conversation) read() ([]byte, error) {
	folder, name, err := c.store.Find(c.home, c.ID)
	if err != nil {
		return nil, err
	}
	content, err := folder.Read(name, MaxConversationBytes+1)
	if err != nil {
		return nil, err
	}
	if len(content) > MaxConversationBytes {
		return nil, fmt.Errorf("it is longer than %d MiB", MaxConversationBytes>>20)
	}
	// The agent may be in the middle of a line.
	return content[:bytes.LastIndexByte(content, '\n')+1], nil
}

// importConversation puts an export where the agent will look for it, and returns its id.
func importConversation(export io.Reader, store *Store, home, workspace string) (string, error) {
	const headerBytes = 100
	data, err := io.ReadAll(io.LimitReader(export, MaxConversationBytes+headerBytes))
	if err != nil {
		return "", err
	}
	header, content, _ := bytes.Cut(data, []byte("\n"))
	format, id, _ := strings.Cut(string(header), " ")
	switch {
	case format != store.Format || !conversationID.MatchString(id):
		return "", fmt.Errorf("it is not a %s conversation", store.Format)
	case len(content) > MaxConversationBytes:
		return "", fmt.Errorf("it is longer than %d MiB", MaxConversationBytes>>20)
	}
	// A user's own home still has it from the last attempt, and two copies would diverge.
	folder, name, err := store.Find(home, id)
	if err != nil {
		_, dir := store.under(home)
		name = path.Join(dir, store.Place(id, workspace))
	}
	return id, folder.Write(name, content)
}
