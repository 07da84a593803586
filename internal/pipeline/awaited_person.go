package pipeline

import (
	"slices"
	"time"
)

// NeedsPerson reports whether the stage is one that only a person ends.
func (s *State) NeedsPerson() bool { return needsPerson(s.Stage) }

// Need identifies what the issue now waits for a person to do. It is empty while
// anything else is under way, as when a decision has come and the stage is yet to follow.
func (s *State) Need() string {
	if !s.NeedsPerson() {
		return ""
	}
	switch step := Next(*s); {
	case step.Do != DoAwait || step.Stage != s.Stage:
		return ""
	case s.Stop != nil:
		return Digest(s.Run, s.Stage, s.stayBegan().UnixNano())
	case s.holding():
		return ""
	case s.Approval != nil && !s.Approval.granted():
		return Digest(s.Run, s.Approval.ID)
	default:
		// Not by time: a merge that the forge refuses is tried again and again.
		return Digest(s.Run, s.Publication.Head, step.Reason)
	}
}

// stayBegan is when the issue came to its stage. A failed look at the forge meanwhile begins no new stay.
func (s *State) stayBegan() (began time.Time) {
	for _, visit := range slices.Backward(s.Path) {
		if visit.Stage == s.Stage {
			began = visit.At
		} else if visit.Stage != StageWorkerError && visit.Stage != StageWorkerTimeout {
			break
		}
	}
	return began
}
