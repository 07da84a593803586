package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
)

func (s *Server) serveUI(ctx context.Context, opts Options) error {
	handler, err := uiHandler(s.Address, opts.Namespace)
	if err != nil {
		return fmt.Errorf("setting up the Web UI: %w", err)
	}
	listener, err := listen(ctx, "temporal.ui_listen", opts.UIListen)
	if err != nil {
		return err
	}
	s.UIURL = "http://" + listener.Addr().String()
	s.ui = &http.Server{Handler: sameOriginOnly(handler), ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := s.ui.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.log.out.Error("the Temporal Web UI stopped", "error", err)
		}
	}()
	return nil
}

// uiHandler mounts ui-server's routes itself. Its own server opens a port that
// answers to any Host name, and a proxy in front would leave that port open.
func uiHandler(temporalAddress, namespace string) (http.Handler, error) {
	settings, err := uiconfig.NewConfigProviderWithRefresh(&uiconfig.Config{
		TemporalGRPCAddress: temporalAddress,
		DefaultNamespace:    namespace,
		EnableUI:            true,
		DisableNewsFetch:    true,
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err != nil {
		return nil, err
	}
	if assets, err = fs.Sub(assets, "local"); err != nil {
		return nil, err
	}
	router := echo.New()
	router.Use(middleware.Recover(), middleware.Secure())
	route.SetHealthRoute(router)
	route.SetRenderRoute(router, "/")
	return router, errors.Join(route.SetAPIRoutes(router, settings, nil), route.SetUIRoutes(router, "", assets, settings))
}

// sameOriginOnly keeps web pages from using the operator's browser to send
// signals. A page whose own name was re-pointed at 127.0.0.1 counts as the same
// origin, so the Host name must be a loopback one too. Any port will do, for tunnels.
func sameOriginOnly(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch origin := r.Header.Get("Origin"); {
		case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "This server answers only to localhost and loopback addresses.", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "This server takes no requests from other origins.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
