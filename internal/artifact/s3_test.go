package artifact

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/cluster"
)

func TestS3Store(t *testing.T) {
	server := cluster.StartS3(t)
	server.SetEnv(t)
	open := func(path string) *Store {
		store, err := Open(t.Context(), server.URL(path))
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, store.Close()) })
		return store
	}
	whole := open("drover")
	server.Await(func() error { return whole.PutBytes(t.Context(), "outside", []byte("the prefix")) })

	contract(t, open("drover/team/a"))

	assert.NotEmpty(t, keys(t, whole, "team/a/"))
}
