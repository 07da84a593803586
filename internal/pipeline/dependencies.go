package pipeline

import (
	"fmt"
	"slices"
	"strings"
)

func (s *State) awaitDependencies() Step {
	if s.waitsInVain() {
		return record(needsDropped{})
	}
	if cycle := s.Facts.Cycle; len(cycle) > 0 {
		return record(s.blocked("these issues wait for each other: "+List(cycle), "remove one of the dependencies"))
	}
	return await(StageWaitingDeps, "waiting for "+List(s.Facts.Blockers)+" to close", "")
}

// waitsInVain reports whether the architect named an issue that can never close first: one that does not exist, or that waits for this one.
func (s *State) waitsInVain() bool {
	return slices.ContainsFunc(s.Needs, func(number int) bool {
		name := fmt.Sprintf("#%d", number)
		// Only a blocker that cannot be found has words after its number.
		unfound := slices.ContainsFunc(s.Facts.Blockers, func(blocker string) bool { return strings.HasPrefix(blocker, name+" ") })
		return unfound || slices.Contains(s.Facts.Cycle, name)
	})
}

// needsDropped ends such a wait. No edit on the forge could, since only this state holds what the architect said.
type needsDropped struct{}

func (needsDropped) apply(s *State) {
	problem := List(s.Facts.Blockers)
	if len(s.Facts.Cycle) > 0 {
		problem += ", but these issues would wait for each other: " + List(s.Facts.Cycle)
	}
	s.Needs = nil
	s.needsPerson("the architect said to wait for " + problem).apply(s)
}
