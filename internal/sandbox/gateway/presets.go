package gateway

// presets are the hosts that each package manager uses by default. None is a
// forge, since an agent must not reach one.
var presets = map[string][]string{
	"go":       {"proxy.golang.org", "sum.golang.org", "storage.googleapis.com"},
	"npm":      {"registry.npmjs.org", "registry.yarnpkg.com"},
	"pypi":     {"pypi.org", "files.pythonhosted.org"},
	"crates":   {"index.crates.io", "static.crates.io"},
	"rubygems": {"rubygems.org", "index.rubygems.org"},
	"maven":    {"repo.maven.apache.org", "repo1.maven.org"},
	"gradle":   {"plugins.gradle.org", "plugins-artifacts.gradle.org"},
	"nuget":    {"api.nuget.org"},
}
