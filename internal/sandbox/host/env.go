package host

import (
	"os"
	"path/filepath"

	"github.com/drover/drover/internal/sandbox/internal/toolchain"
)

// inherited names the variables, beyond the toolchain's, that a process takes from the worker.
var inherited = []string{
	"PATH", "USER", "LOGNAME", "SHELL",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE",
	"GOFLAGS", "GOPROXY", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB", "GOMODCACHE",
	"npm_config_registry", "NPM_CONFIG_REGISTRY", "PIP_INDEX_URL", "DEVELOPER_DIR", "SDKROOT",
}

// operatorEnv is the allow-listed part of the worker's environment. It also
// points tools back at the caches that a private HOME would hide.
func operatorEnv(home string) []string {
	env := append(toolchain.Inherit(inherited...), toolchain.Locale()...)
	env = append(env, toolchain.Env(home)...)
	// Both fail only without a HOME, and then the paths are left out below.
	cache, _ := os.UserCacheDir()
	config, _ := os.UserConfigDir()
	for name, usual := range map[string]string{
		"GOPATH":           filepath.Join(home, "go"),
		"GOCACHE":          filepath.Join(cache, "go-build"),
		"GOENV":            filepath.Join(config, "go", "env"),
		"npm_config_cache": filepath.Join(home, ".npm"),
		"CARGO_HOME":       filepath.Join(home, ".cargo"),
		"GRADLE_USER_HOME": filepath.Join(home, ".gradle"),
		"PIP_CACHE_DIR":    filepath.Join(cache, "pip"),
		"XDG_CACHE_HOME":   cache,
	} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		} else if filepath.IsAbs(usual) {
			env = append(env, name+"="+usual)
		}
	}
	return env
}
