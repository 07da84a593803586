package pipeline

import (
	"fmt"
	"regexp"
	"strconv"
)

// MaxBranches bounds the search for a branch name that is free.
const MaxBranches = 100

// BranchName is the nth choice of name for an issue's branch, counting from 1.
func BranchName(issue, n int) string {
	if n == 1 {
		return fmt.Sprintf("drover/%d", issue)
	}
	return fmt.Sprintf("drover/%d-%d", issue, n)
}

var branchName = regexp.MustCompile(`^drover/([1-9]\d{0,8})(?:-\d+)?$`)

// IssueOfBranch returns the number of the issue that a branch is named for.
func IssueOfBranch(branch string) (number int, ok bool) {
	match := branchName.FindStringSubmatch(branch)
	if match == nil {
		return 0, false
	}
	number, err := strconv.Atoi(match[1])
	return number, err == nil
}
