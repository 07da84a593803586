package pipeline

import "fmt"

// Next picks the step to take.
func Next(s State) Step { return s.withLeases(s.route()) }

// route puts interruptions ahead of the pipeline.
func (s *State) route() Step {
	switch {
	case s.unreported():
		return Step{Do: DoReport}
	case s.Ended():
		return Step{Do: DoFinish, place: drop, turn: drop}
	case s.WantsLook() && !s.headsForMerge():
		return Step{Do: DoObserve}
	case s.Stop != nil:
		return await(s.Stop.Stage, s.Stop.Reason, s.Stop.Advice)
	case s.holding():
		return s.Hold.step()
	case s.Merge != nil:
		return s.conclude()
	case s.MustLeaveQueue():
		return leaveQueue()
	case s.pushedByPerson():
		return Step{Do: DoAdoptPush, turn: drop}
	}
	return s.advance()
}

// advance is the pipeline: survey, draft, build, inspect and repair, publish, land.
func (s *State) advance() Step {
	switch {
	case s.Survey == nil && len(s.Facts.Blockers) > 0:
		return s.awaitDependencies()
	case s.Survey == nil:
		return work(DoSurvey, StageSurvey, "reading the base")
	case s.Survey.Gates == nil:
		return work(DoRunGates, StageSurvey, "running the gates on the base").of(SubjectBase)
	case s.Plan == nil:
		return work(DoPlan, StageDraft, "planning")
	case s.Change == nil:
		return s.approved(EffectPlan, work(DoBuild, StageBuild, "writing the change"))

	case !s.Inspection.Checked:
		return work(DoCheckEvidence, StageInspect, "checking the change and its claims")
	case s.Inspection.Gates == nil && !s.anyFinding(Finding.barsGates):
		return s.approved(EffectGates, work(DoRunGates, StageInspect, "running the gates").of(SubjectChange))
	case s.Inspection.Gates.Passed() && len(s.PendingReviewers()) > 0:
		return work(DoReview, StageInspect, "reviewing")
	case s.Progress.Lesson != nil:
		return Step{Do: DoLearn}
	case s.anyFinding(Finding.open):
		return s.repair()

	case s.unpublished():
		return s.publish()
	case s.Policy.Deliver:
		return record(Ending{Stage: StageDelivered, Reason: "the change is on branch " + s.Publication.Branch})
	case s.Publication.Described != s.Change.ID:
		return s.describe()
	case s.owesAnswers():
		return record(answeredThreads{})
	}
	return s.land()
}

// repair is the one loop that every kind of finding goes through.
func (s *State) repair() Step {
	open := s.OpenFindings()
	if s.Counters.Rounds >= s.Policy.Limits.ReviewRounds {
		return record(s.needsPerson(fmt.Sprintf("%s still open after %s; the change so far: %s",
			Count(len(open), "finding"), Count(s.Counters.Rounds, "round"), s.Change.Stat)))
	}
	if stuck := s.Stuck(); stuck != nil {
		return work(DoDiagnose, StageDiagnose, stuck.String())
	}
	return work(DoApply, StageApply, "working through "+Count(len(open), "finding"))
}

func (s *State) publish() Step {
	if s.Publication.Commit == nil {
		return s.approved(EffectCommit, Step{Do: DoCommit, Stage: StagePublish, Reason: "committing"})
	}
	return s.approved(EffectPush, Step{Do: DoPush, Stage: StagePublish, Reason: "pushing " + s.Publication.Branch})
}

func (s *State) describe() Step {
	if s.Publication.PullRequest != 0 {
		return Step{Do: DoOpenPullRequest, Stage: StagePublish, Reason: "updating the pull request"}
	}
	return s.approved(EffectPullRequest, Step{Do: DoOpenPullRequest, Stage: StagePublish, Reason: "opening the pull request"})
}
