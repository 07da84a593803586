// Package toolchain finds what the operator's compilers and interpreters need
// in order to run with another HOME.
package toolchain

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
)

// managers lists version managers: the variable that locates each, and its usual place under HOME.
var managers = []struct{ variable, usual string }{
	{"RUSTUP_HOME", ".rustup"},
	{"PYENV_ROOT", ".pyenv"},
	{"RBENV_ROOT", ".rbenv"},
	{"NVM_DIR", ".nvm"},
	{"VOLTA_HOME", ".volta"},
	{"ASDF_DATA_DIR", ".asdf"},
	{"SDKMAN_DIR", ".sdkman"},
	{"MISE_DATA_DIR", ".local/share/mise"},
	{"GOROOT", ""},
	{"JAVA_HOME", ""},
}

// Home is the operator's home directory, or "/" if they have none.
func Home() string {
	home := os.Getenv("HOME")
	if account, err := user.Current(); home == "" && err == nil {
		home = account.HomeDir
	}
	return filepath.Join("/", home)
}

// Env returns the variables that locate and configure the installed toolchains.
func Env(home string) []string {
	env := Inherit("GOTOOLCHAIN", "CGO_ENABLED", "RUSTUP_TOOLCHAIN", "PYENV_VERSION")
	for variable, dir := range installed(home) {
		env = append(env, variable+"="+dir)
	}
	return env
}

func installed(home string) map[string]string {
	dirs := map[string]string{}
	for _, manager := range managers {
		dir := os.Getenv(manager.variable)
		if manager.usual != "" {
			dir = cmp.Or(dir, filepath.Join(home, manager.usual))
		}
		if filepath.IsAbs(dir) && exists(dir) {
			dirs[manager.variable] = dir
		}
	}
	return dirs
}

// Locale returns the worker's language and time zone variables.
func Locale() []string { return Inherit("LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ") }

// Inherit returns NAME=value for each of the names that is set in the worker.
func Inherit(names ...string) []string {
	var env []string
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
