package notify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/render"
)

// Message is the webhook's body. Slack shows Text, and other programs can read Notice.
type Message struct {
	Text string `json:"text"`
	// These stay false: an issue's title must not format the message, nor have its links fetched.
	Markup      bool `json:"mrkdwn"`
	UnfurlLinks bool `json:"unfurl_links"`
	UnfurlMedia bool `json:"unfurl_media"`

	Notice protocol.Notice `json:"drover"`
}

// Slack reads <…> as a link or a mention. Its look-alikes also read a bare @channel, which a zero-width space breaks.
var escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b")

// NewMessage words a notice. It links to the dashboard, if that has a public URL.
func NewMessage(notice protocol.Notice, publicURL string) Message {
	headline, page := notice.Repo+" is paused", "/"
	if notice.Event == protocol.NeedsPerson {
		issue := pipeline.IssueID{Repo: notice.Repo, Number: notice.Number}
		headline = strings.TrimSuffix(fmt.Sprintf("%s needs a person (%s): %s", issue, notice.State, notice.Title), ": ")
		page = protocol.IssuePath("issues", issue)
	}
	lines := []string{headline, notice.Reason}
	if notice.Next != "" {
		lines = append(lines, "Next: "+notice.Next)
	}
	if publicURL != "" {
		lines = append(lines, publicURL+page)
	}
	lines = append(lines, notice.URL)
	for i, line := range lines {
		lines[i] = escape.Replace(render.OneLine(line, 600))
	}
	return Message{Text: strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n"), Notice: notice}
}
