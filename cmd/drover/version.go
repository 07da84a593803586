package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/datadir"
)

// version is set by the linker for an archive. Otherwise the module's own is used.
var version string

// versionJSON is the output of `drover version --json`.
type versionJSON struct {
	Version    string `json:"version"`
	Go         string `json:"go"`
	DataFormat int    `json:"data_format"`
}

func newVersion(*app) *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	out := newPrinter(command)
	command.RunE = func(*cobra.Command, []string) error {
		v := versionJSON{Version: version, Go: runtime.Version(), DataFormat: datadir.Format}
		if build, ok := debug.ReadBuildInfo(); ok {
			v.Version = cmp.Or(v.Version, build.Main.Version)
		}
		return out.print(v, fmt.Sprintf("drover %s (%s, data format %d)\n", v.Version, v.Go, v.DataFormat))
	}
	return command
}
