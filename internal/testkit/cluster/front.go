package cluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

// Front stands before a Temporal as a hosted one's does. It speaks only TLS,
// wants an API key or a client certificate, and keeps the operator API closed.
type Front struct {
	Address, APIKey string
	// CA is the file of the front's own certificate. ClientCert and ClientKey are those of one that it accepts.
	CA, ClientCert, ClientKey string
}

// StartFront serves until the test ends.
func StartFront(t *testing.T, behind Temporal) Front {
	t.Helper()
	dir := t.TempDir()
	save := func(name, kind string, der []byte) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	certificate, key := newClientCertificate(t)
	f := Front{APIKey: rand.Text(), ClientCert: save("client.pem", "CERTIFICATE", certificate.Raw), ClientKey: save("client.key", "PRIVATE KEY", key)}

	quiet := slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: behind.Address})
	proxy.Transport, proxy.ErrorLog = transport, quiet
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case len(r.TLS.VerifiedChains) == 0 && r.Header.Get("Authorization") != "Bearer "+f.APIKey:
			refuse(w, codes.Unauthenticated)
		case strings.HasPrefix(r.URL.Path, "/temporal.api.operatorservice."):
			refuse(w, codes.PermissionDenied)
		default:
			proxy.ServeHTTP(unflushed{w}, r)
		}
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.TLS = &tls.Config{ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AddCert(certificate)
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		transport.CloseIdleConnections()
	})
	f.Address, f.CA = server.Listener.Addr().String(), save("ca.pem", "CERTIFICATE", server.Certificate().Raw)
	return f
}

// unflushed lets a gRPC error, which is headers alone, go out as the one frame that it must be.
type unflushed struct{ http.ResponseWriter }

func refuse(w http.ResponseWriter, code codes.Code) {
	w.Header().Set("Content-Type", "application/grpc")
	w.Header().Set("Grpc-Status", strconv.Itoa(int(code)))
	w.Header().Set("Grpc-Message", "Request unauthorized.")
}

func newClientCertificate(t *testing.T) (certificate *x509.Certificate, key []byte) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), DNSNames: []string{"worker.test"}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	certificate, err = x509.ParseCertificate(der)
	require.NoError(t, err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return certificate, key
}
