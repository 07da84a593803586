package cluster

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/drover/drover/internal/testkit/parts"
)

// S3 is a SeaweedFS server. The first write to a bucket makes it.
type S3 struct {
	// Env has its credentials, and keeps the AWS SDK from looking anywhere else for some.
	Env []string
	// Await waits until a first write succeeds.
	Await    func(write func() error)
	endpoint string
}

// StartS3 returns before the server is ready.
func StartS3(t *testing.T) S3 {
	t.Helper()
	program, dir := parts.Program(t, "weed"), t.TempDir()
	args := []string{
		"server", "-s3", "-dir=" + dir, "-ip=127.0.0.1", "-master.peers=none", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=16", "-volume.max=32", "-volume.minFreeSpace=0", "-s3.port.iceberg=0",
		"-filer.localSocket=" + dir + "/filer", "-s3.localSocket=" + dir + "/s3",
	}
	flags := []string{"s3.port", "s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"}
	ports := freePorts(t, len(flags))
	for i, flag := range flags {
		args = append(args, fmt.Sprintf("-%s=%s", flag, ports[i]))
	}
	s := S3{endpoint: "http://" + net.JoinHostPort("127.0.0.1", ports[0]), Env: []string{
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=made-up-s3-secret", "AWS_PROFILE=", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}}
	server := exec.CommandContext(t.Context(), program, args...)
	server.Dir, server.Env = dir, append([]string{"HOME=" + dir}, s.Env...)
	s.Await = daemon(t, server)
	return s
}

// URL is the value of drover's artifacts key for BUCKET[/PREFIX].
func (s S3) URL(path string) string {
	return "s3://" + path + "?region=us-east-1&use_path_style=true&endpoint=" + s.endpoint
}

// SetEnv gives this process the credentials, for a test that is not parallel.
func (s S3) SetEnv(t *testing.T) {
	for _, entry := range s.Env {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}
