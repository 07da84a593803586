package setup

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

type reply struct {
	status int
	header http.Header
	body   []byte
}

// A redirect could carry a credential to another host.
var prober = &http.Client{
	Timeout:       15 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func get(ctx context.Context, address string, header http.Header) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return reply{}, err
	}
	if header != nil {
		request.Header = header
	}
	response, err := prober.Do(request)
	if err != nil {
		return reply{}, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	return reply{response.StatusCode, response.Header, body}, errors.Join(err, response.Body.Close())
}
