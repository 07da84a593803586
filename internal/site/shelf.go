package site

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/pipeline"
)

// The top folders of the artifact store. Records and receipts are kept for good.
const (
	RunsFolder     artifact.Key = "runs"
	GatesFolder    artifact.Key = "gates"
	RecordsFolder  artifact.Key = "records"
	ReceiptsFolder artifact.Key = "receipts"
)

// IssueFolder is an issue's part of a top folder.
func IssueFolder(top artifact.Key, issue pipeline.IssueID) artifact.Key {
	return top.Join(url.PathEscape(issue.Repo), strconv.Itoa(issue.Number))
}

// Shelf is one run's part of the artifact store. Text is redacted on its way in.
type Shelf struct {
	site  *Site
	Issue pipeline.IssueID
	Key   artifact.Key
}

// Shelf returns the shelf of a run.
func (s *Site) Shelf(issue pipeline.IssueID, run string) Shelf {
	return Shelf{site: s, Issue: issue, Key: IssueFolder(RunsFolder, issue).Join(run)}
}

// In returns a folder of the shelf.
func (s Shelf) In(parts ...string) Shelf {
	s.Key = s.Key.Join(parts...)
	return s
}

// Put stores bytes as they are, under their digest.
func (s Shelf) Put(ctx context.Context, write func(io.Writer) error) (pipeline.Ref, error) {
	key, err := s.site.Store.PutContent(ctx, s.Key.Join("blobs"), write)
	return pipeline.Ref(key), err
}

// PutText stores text under its digest.
func (s Shelf) PutText(ctx context.Context, write func(io.Writer) error) (pipeline.Ref, error) {
	return s.Put(ctx, func(w io.Writer) error {
		redacted := s.site.Redactor().Writer(w)
		return errors.Join(write(redacted), redacted.Close())
	})
}

// PutString is PutText for text that is in memory.
func (s Shelf) PutString(ctx context.Context, text string) (pipeline.Ref, error) {
	return s.PutText(ctx, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// PutJSON stores a value under its digest.
func (s Shelf) PutJSON(ctx context.Context, value any) (pipeline.Ref, error) {
	return s.PutText(ctx, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

// GetJSON reads what PutJSON stored.
func GetJSON[T any](ctx context.Context, s *Site, ref pipeline.Ref) (T, error) {
	return artifact.GetJSON[T](ctx, s.Store, artifact.Key(ref))
}

// MaxReadBytes bounds what is read of one artifact for a prompt.
const MaxReadBytes = 8 << 20

// ReadText returns the start of a text. One that has been collected reads as empty.
func (s *Site) ReadText(ctx context.Context, ref pipeline.Ref) (string, error) {
	if ref == "" {
		return "", nil
	}
	r, err := s.Store.Get(ctx, artifact.Key(ref))
	if errors.Is(err, artifact.ErrNotFound) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return readStart(r)
}

// readStart reads up to MaxReadBytes, says so in the text if there was more, and closes the reader.
func readStart(r io.ReadCloser) (string, error) {
	text, err := io.ReadAll(io.LimitReader(r, MaxReadBytes+1))
	if len(text) > MaxReadBytes {
		text = fmt.Appendf(text[:MaxReadBytes], "\n[cut after %d MiB; the rest is not shown anywhere in this prompt or its files]\n", MaxReadBytes>>20)
	}
	return string(text), errors.Join(err, r.Close())
}
