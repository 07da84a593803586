package agent

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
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
	folder, name, err := c.store.Find(c.home, c.ID)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoConversation, err)
	}
	file, err := folder.Open(name)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoConversation, err)
	}
	defer func() { _ = file.Close() }()
	size, err := wholeLines(file)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoConversation, err)
	}
	if _, err := fmt.Fprintf(w, "%s %s\n", c.store.Format, c.ID); err != nil {
		return err
	}
	_, err = io.Copy(w, io.NewSectionReader(file, 0, size))
	return err
}

var errConversationTooLong = fmt.Errorf("it is longer than %d MiB", MaxConversationBytes>>20)

// wholeLines returns a conversation's size up to its last line end, since the agent may be in the middle of a line.
func wholeLines(file *os.File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if info.Size() > MaxConversationBytes {
		return 0, errConversationTooLong
	}
	buffer := make([]byte, 32<<10)
	for end := info.Size(); end > 0; {
		start := max(0, end-int64(len(buffer)))
		n, err := file.ReadAt(buffer[:end-start], start)
		if at := bytes.LastIndexByte(buffer[:n], '\n'); at >= 0 || err != nil {
			return start + int64(at) + 1, err
		}
		end = start
	}
	return 0, nil
}

// importConversation puts an export where the agent will look for it, and returns its id.
func importConversation(export io.Reader, store *Store, home, workspace string) (string, error) {
	content := bufio.NewReader(export)
	header, err := content.ReadSlice('\n')
	if err != nil {
		return "", fmt.Errorf("reading its first line: %w", err)
	}
	format, id, _ := strings.Cut(strings.TrimSpace(string(header)), " ")
	if format != store.Format || !conversationID.MatchString(id) {
		return "", fmt.Errorf("it is not a %s conversation", store.Format)
	}
	// A user's own home still has it from the last attempt, and two copies would diverge.
	folder, name, err := store.Find(home, id)
	if err != nil {
		_, dir := store.under(home)
		name = path.Join(dir, store.Place(id, workspace))
	}
	size, err := folder.WriteFrom(name, io.LimitReader(content, MaxConversationBytes+1))
	if err == nil && size > MaxConversationBytes {
		err = errConversationTooLong
	}
	if err != nil {
		return "", errors.Join(err, folder.Remove(name))
	}
	return id, nil
}
