package pipeline

import (
	"slices"
	"time"
)

// Stage is a state name as users see it.
type Stage string

// The stages, in the order of the pipeline.
const (
	StageIntake           Stage = "intake"
	StageWaitingDeps      Stage = "waiting_deps"
	StageQueued           Stage = "queued"
	StageSurvey           Stage = "survey"
	StageDraft            Stage = "draft"
	StageBuild            Stage = "build"
	StageInspect          Stage = "inspect"
	StageApply            Stage = "apply"
	StageDiagnose         Stage = "diagnose"
	StageAwaitingApproval Stage = "awaiting_approval"
	StagePublish          Stage = "publish"
	StageAwaitingCI       Stage = "awaiting_ci"
	StageAwaitingReview   Stage = "awaiting_review"
	StageMerge            Stage = "merge"

	StageBlocked        Stage = "blocked"
	StageReviewRequired Stage = "review_required_human"

	StageMerged    Stage = "merged"
	StageDelivered Stage = "delivered"
	StageClosed    Stage = "closed"
	StageCancelled Stage = "cancelled"

	// These two appear in the path only.
	StageWorkerError   Stage = "worker_error"
	StageWorkerTimeout Stage = "worker_timeout"
)

// Stages lists every state that an issue can be in.
func Stages() []Stage {
	return []Stage{
		StageIntake, StageWaitingDeps, StageQueued, StageSurvey, StageDraft, StageBuild, StageInspect, StageApply,
		StageDiagnose, StageAwaitingApproval, StagePublish, StageAwaitingCI, StageAwaitingReview, StageMerge,
		StageBlocked, StageReviewRequired, StageMerged, StageDelivered, StageClosed, StageCancelled,
	}
}

// Stopped reports whether the issue has stopped for a person.
func (s Stage) Stopped() bool { return s == StageBlocked || s == StageReviewRequired }

// Ended reports whether the run is over.
func (s Stage) Ended() bool {
	return slices.Contains([]Stage{StageMerged, StageDelivered, StageClosed, StageCancelled}, s)
}

// StateLabel is a label that shows an issue's stage on the forge.
type StateLabel string

// The state labels. An ended issue has none.
const (
	LabelQueued     StateLabel = "drover:queued"
	LabelWorking    StateLabel = "drover:working"
	LabelInReview   StateLabel = "drover:in-review"
	LabelNeedsHuman StateLabel = "drover:needs-human"
	LabelBlocked    StateLabel = "drover:blocked"
)

// IsStateLabel reports whether a label's name is one of drover's state labels.
func IsStateLabel(name string) bool {
	return slices.Contains([]StateLabel{LabelQueued, LabelWorking, LabelInReview, LabelNeedsHuman, LabelBlocked}, StateLabel(name))
}

// Label is the state label that the issue should carry.
func (s Stage) Label() StateLabel {
	switch s {
	case StageMerged, StageDelivered, StageClosed, StageCancelled:
		return ""
	case StageIntake, StageWaitingDeps, StageQueued:
		return LabelQueued
	case StageAwaitingCI, StageAwaitingReview, StageMerge:
		return LabelInReview
	case StageAwaitingApproval, StageReviewRequired:
		return LabelNeedsHuman
	case StageBlocked:
		return LabelBlocked
	default:
		return LabelWorking
	}
}

// Visit is one entry of the state path.
type Visit struct {
	Stage Stage     `json:"state"`
	At    time.Time `json:"at"`
	// CostUSD is what the run had spent on entering.
	CostUSD float64 `json:"cost_usd,omitempty"`
	Note    string  `json:"note,omitempty"`
}

const maxPath = 400

func (s *State) enter(stage Stage) {
	if s.Ended() {
		return // the result of a step that was under way changes nothing
	}
	s.Stage = stage
	if len(s.Path) == 0 || s.Path[len(s.Path)-1].Stage != stage {
		s.mark(stage, "")
	}
}

func (s *State) mark(stage Stage, note string) {
	s.Path = keepLast(append(s.Path, Visit{Stage: stage, At: s.Now, CostUSD: s.Ledger.Total(), Note: Clip(note, 200)}), maxPath)
}
