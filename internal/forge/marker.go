package forge

import (
	"errors"
	"net/url"
	"strings"
)

const (
	markerOpen  = "<!-- drover:"
	markerClose = " -->"

	// MaxBody is the most bytes that are posted as one body. GitHub allows as
	// many characters, and Gitea on MySQL no fewer bytes.
	MaxBody = 65535
	// maxTitle leaves room for a draft prefix under both forges' limits.
	maxTitle = 250
	// keptEnding is how much of its end a body keeps when it is cut.
	keptEnding = 2000
	cutNotice  = "\n\n[… cut to fit …]\n\n"
)

// Marker is a hidden first line by which drover finds a comment of its own.
type Marker string

// NewMarker returns the marker for a key such as "status".
func NewMarker(key string) Marker {
	return Marker(markerOpen + url.QueryEscape(key) + markerClose)
}

// Stamp returns body as it is posted: under the marker, and cut to fit.
func (m Marker) Stamp(body string) string {
	return Fit(strings.TrimSpace(string(m) + "\n\n" + body))
}

// Marks reports whether body was stamped with m. Only the first line counts, so
// neither a quotation nor an agent's text can pass for a marker.
func (m Marker) Marks(body string) bool { return strings.HasPrefix(body, string(m)) }

// HasMarker reports whether body was stamped with any of drover's markers.
// Anyone can type one; Comment.Own also checks the author.
func HasMarker(body string) bool { return strings.HasPrefix(body, markerOpen) }

// Fit cuts a body to MaxBody. It keeps both ends, where markers and links stand.
func Fit(body string) string {
	if len(body) > MaxBody {
		body = body[:MaxBody-keptEnding-len(cutNotice)] + cutNotice + body[len(body)-keptEnding:]
	}
	return strings.ToValidUTF8(body, "")
}

// FitTitle makes a title one line that every forge accepts.
func FitTitle(title string) string {
	line := []rune(strings.Join(strings.Fields(title), " "))
	if len(line) > maxTitle {
		line = append(line[:maxTitle-1], '…')
	}
	return string(line)
}

// IsOwn reports whether a comment is drover's, given drover's login. The author
// alone won't do, since the operator may share the account.
func IsOwn(login, author, body string) bool {
	return strings.EqualFold(login, author) && HasMarker(body)
}

// FindOwn returns drover's comment that carries marker.
func FindOwn(comments []Comment, marker Marker) (Comment, bool) {
	for _, comment := range comments {
		if comment.Own && marker.Marks(comment.Body) {
			return comment, true
		}
	}
	return Comment{}, false
}

// RemoveTwins removes drover's comments that carry marker, but for the first.
// A twin is born when a lost reply is followed by a stale list.
func RemoveTwins(comments []Comment, marker Marker, remove func(id int64) error) error {
	first, _ := FindOwn(comments, marker)
	for _, comment := range comments {
		if !comment.Own || !marker.Marks(comment.Body) || comment.ID == first.ID {
			continue
		}
		if err := remove(comment.ID); err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}

// Replied reports whether a thread holds drover's reply that carries marker.
func Replied(comments []ReviewComment, thread int64, marker Marker) bool {
	for _, comment := range comments {
		if comment.Own && comment.Thread == thread && marker.Marks(comment.Body) {
			return true
		}
	}
	return false
}
