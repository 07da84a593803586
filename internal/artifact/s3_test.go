package artifact

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/parts"
)

func TestS3Store(t *testing.T) {
	endpoint := startSeaweedFS(t)
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	open := func(path string) *Store {
		store, err := Open(t.Context(), "s3://"+path+"?region=us-east-1&use_path_style=true&endpoint="+endpoint)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, store.Close()) })
		return store
	}
	whole := open("drover")
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		// The first write makes the bucket.
		require.NoError(c, whole.PutBytes(t.Context(), "outside", []byte("the prefix")))
	}, 3*time.Minute, 200*time.Millisecond)

	contract(t, open("drover/team/a"))

	assert.NotEmpty(t, keys(t, whole, "team/a/"))
}

// startSeaweedFS returns the URL of an S3 server on loopback, which may not be ready yet.
func startSeaweedFS(t *testing.T) (endpoint string) {
	program, dir := parts.Program(t, "weed"), t.TempDir()
	args := []string{
		"server", "-s3", "-dir=" + dir, "-ip=127.0.0.1", "-master.peers=none", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=16", "-volume.max=32", "-volume.minFreeSpace=0", "-s3.port.iceberg=0",
		"-filer.localSocket=" + dir + "/filer", "-s3.localSocket=" + dir + "/s3",
	}
	var held []net.Listener
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
		held = append(held, listener)
		args = append(args, fmt.Sprintf("-%s=%d", flag, listener.Addr().(*net.TCPAddr).Port))
		endpoint = "http://" + listener.Addr().String()
	}
	for _, listener := range held {
		require.NoError(t, listener.Close())
	}
	server := exec.CommandContext(t.Context(), program, args...)
	server.Dir, server.Env = dir, []string{"HOME=" + dir, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test"}
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	return endpoint
}
