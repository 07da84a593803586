package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/datadir"
)

// version is set by the linker for an archive. Otherwise the module's own is used.
var version string

func buildVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok && version == "" {
		return build.Main.Version
	}
	return version
}

// versionJSON is the output of `drover version --json`.
type versionJSON struct {
	Version    string `json:"version"`
	Go         string `json:"go"`
	DataFormat int    `json:"data_format"`
}

func newVersion() *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	out := newPrinter(command)
	command.RunE = func(*cobra.Command, []string) error {
		v := versionJSON{Version: buildVersion(), Go: runtime.Version(), DataFormat: datadir.Format}
		return out.print(v, fmt.Sprintf("drover %s (%s, data format %d)\n", v.Version, v.Go, v.DataFormat))
	}
	return command
}
