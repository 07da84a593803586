package dockerd

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/image"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/parts"
)

var (
	programs = []string{
		"sh", "cat", "chmod", "cp", "env", "grep", "head", "id", "ls", "mkdir", "rm", "setsid", "sleep", "tail", "touch", "true", "wc",
	}
	libraryPath = regexp.MustCompile(`/\S+`)
)

// Import adds an image with Image's files. Changes are Dockerfile instructions, such as CMD or ENV.
func (e *Engine) Import(t testing.TB, name string, changes ...string) {
	t.Helper()
	source := image.ImportSource{Source: rootFiles(t), SourceName: "-"}
	changes = append([]string{"ENV PATH=/usr/local/go/bin:/usr/local/bin:/usr/bin"}, changes...)
	report, err := e.Client.ImageImport(t.Context(), source, name, image.ImportOptions{Changes: changes})
	require.NoError(t, err)
	defer func() { _ = report.Close() }()
	said, err := io.ReadAll(report)
	require.NoError(t, err)
	_, err = e.Client.ImageInspect(t.Context(), name)
	require.NoError(t, err, "%s", said)
}

// rootFiles archives the machine's own copies of the programs, with the libraries that they load.
func rootFiles(t testing.TB) io.Reader {
	t.Helper()
	sources := map[string]string{}
	var paths []string
	for _, name := range programs {
		path := parts.Program(t, name)
		sources["usr/bin/"+name] = path
		paths = append(paths, path)
	}
	loaded, err := exec.CommandContext(t.Context(), parts.Program(t, "ldd"), paths...).Output()
	require.NoError(t, err)
	for _, library := range libraryPath.FindAllString(string(loaded), -1) {
		if !strings.HasSuffix(library, ":") { // ldd heads each program's list so
			sources[filepath.Join("usr", strings.TrimPrefix(library, "/usr"))] = library
		}
	}

	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	require.NoError(t, w.WriteHeader(&tar.Header{Name: "tmp/", Typeflag: tar.TypeDir, Mode: 0o1777}))
	for _, link := range []string{"bin", "sbin", "lib", "lib64"} {
		require.NoError(t, w.WriteHeader(&tar.Header{Name: link, Typeflag: tar.TypeSymlink, Linkname: "usr/" + link, Mode: 0o777}))
	}
	for name, source := range sources {
		content, err := os.ReadFile(source)
		require.NoError(t, err)
		require.NoError(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		_, err = w.Write(content)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return &archive
}
