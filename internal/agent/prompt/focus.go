package prompt

import (
	"cmp"
	"strings"
)

var builtInFocus = map[string]string{
	"correctness": "Whether the change does what the issue asks, in every case that the issue implies. " +
		"Trace each acceptance criterion through the code. Look for wrong logic, unhandled errors, " +
		"empty and boundary inputs, races, leaked resources, unsafe handling of outside input, " +
		"callers and documents that the change leaves wrong, and behaviour changed without being asked for.",
	"tests": "Whether the tests would catch this change being wrong. Each acceptance criterion that can be " +
		"tested needs a test that fails without the change and asserts on behaviour, failure paths included. " +
		"Look for tests that were deleted, skipped or loosened, assertions that cannot fail, mocks of the " +
		"very thing under test, code that special-cases test inputs, and reliance on timing or order. " +
		"A change to documents alone, or a refactor that existing tests cover, needs no new test.",
}

// Remit is what the reviewer looks at: its configured focus, or the one that its name implies.
func (r Reviewer) Remit() string {
	return cmp.Or(strings.TrimSpace(r.Focus), builtInFocus[strings.ToLower(r.Name)],
		"The change as a specialist in "+r.Name+" would judge it.")
}
