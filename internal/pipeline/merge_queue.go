package pipeline

import (
	"time"
)

// MustLeaveQueue reports whether someone has objected to a pull request that the forge is about to merge.
func (s *State) MustLeaveQueue() bool {
	pull := s.Facts.Pull
	return !s.Publication.Enqueued.IsZero() && pull != nil && (pull.objection() != "" || s.anyFinding(Finding.open))
}

func leaveQueue() Step {
	return Step{Do: DoMerge, Stage: StageMerge, Reason: "taking the pull request out of the merge queue"}
}

func (s *State) awaitMergeQueue() Step {
	if !s.Facts.Pull.Queued && s.Facts.At.After(s.Publication.Enqueued.Add(mergeQueueLag)) {
		return record(s.needsPerson("the merge queue dropped the pull request"))
	}
	recheck := redBaseRecheck
	if !s.Facts.Pull.Queued {
		recheck = mergeQueueLag
	}
	return s.awaitBounded("in the forge's merge queue", recheck)
}

// mergeQueueLag is how long a forge may take to show a pull request as queued.
const mergeQueueLag = time.Minute

// EndedInQueue reports whether the run is over, and the forge's queue would still merge its pull request.
func (s *State) EndedInQueue() bool {
	return s.Ended() && s.Merge == nil && !s.Publication.Enqueued.IsZero()
}

// StillQueued says that an ended run's pull request could not be taken out of the merge queue.
type StillQueued struct{ Cause string }

func (e StillQueued) apply(s *State) {
	s.Reason += "; WARNING: take its pull request out of the merge queue, as drover could not: " + Clip(e.Cause, 500)
}
