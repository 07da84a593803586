package activities

import (
	"context"
	"errors"
	"time"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
)

// A forge's reads lag behind its writes. These bound the wait for one to catch up.
const (
	lagReads = 6
	lagPause = time.Second
)

// putComment creates or edits the comment that carries the marker.
func (t *task) putComment(ctx context.Context, api forge.Forge, number int, marker forge.Marker, text string) error {
	look := ctx
	err := t.awaitEarlierPost(ctx, marker, func() (bool, error) {
		look = forge.OneLook(ctx) // so that the write goes by this list, and not by a staler one
		comments, err := api.Comments(look, number)
		_, listed := forge.FindOwn(comments, marker)
		return listed, err
	})
	if err != nil {
		return err
	}
	return api.PutComment(look, number, marker, text)
}

func (t *task) putReply(ctx context.Context, api forge.Forge, thread pipeline.Thread, marker forge.Marker, text string) error {
	err := t.awaitEarlierPost(ctx, marker, func() (bool, error) {
		comments, err := api.ReviewComments(ctx, thread.Number)
		return forge.Replied(comments, thread.ID, marker), err
	})
	if err != nil {
		return err
	}
	return api.Reply(ctx, thread.Number, thread.ID, marker, text)
}

// awaitEarlierPost keeps a stale list from doubling a comment, since no forge takes an idempotency key.
// The intent to post is stored first. Once it is there, a list that lacks the comment is believed
// only if it goes on lacking it: the post then never arrived, or a person has deleted it.
func (t *task) awaitEarlierPost(ctx context.Context, marker forge.Marker, listed func() (bool, error)) error {
	intent := t.shelf.Key.Join("posts", pipeline.Digest(marker))
	if _, err := t.site.Store.GetBytes(ctx, intent); errors.Is(err, artifact.ErrNotFound) {
		return t.site.Store.PutBytes(ctx, intent, []byte(marker))
	} else if err != nil {
		return err
	}
	return allowForLag(ctx, listed)
}

// allowForLag asks until the answer is yes, or the forge has had time to catch up.
func allowForLag(ctx context.Context, shows func() (bool, error)) error {
	for read := 1; ; read++ {
		if shown, err := shows(); shown || err != nil || read == lagReads {
			return err
		}
		select {
		case <-time.After(time.Duration(read-1) * lagPause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
