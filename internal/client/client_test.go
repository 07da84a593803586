package client

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
)

func TestOnlyACallThatMetAFailedWorkflowTaskIsRepeated(t *testing.T) {
	replies := []error{serviceerror.NewWorkflowNotReady("the task failed"), nil, serviceerror.NewNotFound("gone"), nil}
	calls := 0
	call := func() (int, error) {
		calls++
		return calls, replies[calls-1]
	}

	answer, err := onceReady(t.Context(), "acme/api#42", call)
	require.NoError(t, err)
	assert.Equal(t, 2, answer)

	_, err = onceReady(t.Context(), "acme/api#42", call)
	assert.ErrorIs(t, err, ErrNoWorkflow)
	assert.Equal(t, 3, calls)
}
