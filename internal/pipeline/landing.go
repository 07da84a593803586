package pipeline

import (
	"fmt"
	"slices"
	"time"
)

// Landing is the branch merged with the newest base: the tree that would land.
type Landing struct {
	Change   Change `json:"change"`
	BaseTree string `json:"base_tree"`
	// Behind says that the branch lacks the newest base. Empty, that it would add nothing to it.
	Behind    bool     `json:"behind,omitempty"`
	Empty     bool     `json:"empty,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
	Gates     *GateRun `json:"gates,omitempty"`
	BaseGates *GateRun `json:"base_gates,omitempty"`
}

// apply takes in the result of DoIntegrate.
func (e Landing) apply(s *State) {
	e.Change.ID = s.Change.ID
	switch {
	case e.Change.Tree == s.Inspection.Gates.Tree:
		e.Gates = s.Inspection.Gates
	case s.foresaw(&e) && s.Foresight.Gates.Passed():
		e.Gates = s.Foresight.Gates
	}
	s.Landing = &e
	s.Facts.Pull.BaseHead = e.Change.Base
	s.Stale = s.Stale || e.Empty // a person may have merged it a moment ago
}

func (l *Landing) behind() bool { return l != nil && l.Behind }

func (l *Landing) baseIsToBlame() bool {
	failed := l.Gates.Failed()
	return len(failed) > 0 && !slices.ContainsFunc(failed, func(gate string) bool { return !slices.Contains(l.BaseGates.Failed(), gate) })
}

// clashed hands the applier a merge from the base that conflicts or fails its gates.
type clashed struct{}

func (clashed) apply(s *State) {
	landing := s.Landing
	s.Counters.Conflicts++
	s.adopt(landing.Change)
	s.Inspection.Checked = true
	s.raiseConflicts(landing.Conflicts, "the newest "+s.Policy.Base)
	if landing.Gates != nil {
		circumstance := fmt.Sprintf(" now that the newest %s is merged into the change, though each passes alone", s.Policy.Base)
		s.settle(from(SourceGate), s.gateFindings(landing.Gates, circumstance))
	}
}

// refreshed makes a clean merge from the base the change. It keeps its reviews and approvals, and is gated again.
type refreshed struct{}

func (refreshed) apply(s *State) {
	landing := s.Landing
	s.Counters.MergeTries++
	s.Change, s.Landing = &landing.Change, nil
	s.Publication.Refreshed = true
	if !landing.Gates.Passed() {
		s.Inspection.Gates = nil
		return
	}
	gates := *landing.Gates
	gates.Tests = s.Inspection.Gates.Tests
	s.Inspection.Gates = &gates
}

// Merge is a merged pull request.
type Merge struct {
	Commit string `json:"commit"`
	// By is the person who merged it. Empty means drover.
	By string `json:"by,omitempty"`
	// Head is the branch's tip when it was merged.
	Head   string   `json:"head,omitempty"`
	Landed *Change  `json:"landed,omitempty"`
	Gates  *GateRun `json:"gates,omitempty"`
	// Late says that what landed had not been gated beforehand.
	Late    bool   `json:"late,omitempty"`
	Receipt Ref    `json:"receipt,omitempty"`
	Digest  string `json:"digest,omitempty"`
}

func (e Merge) apply(s *State) {
	if s.Publication.Merging || !s.Publication.Enqueued.IsZero() {
		e.By = ""
	}
	if e.By == "" {
		s.useApproval(EffectMerge)
	}
	// A cancellation that came during the merge undoes nothing.
	s.Merge, s.End, s.Stop, s.Hold, s.Approval = &e, nil, nil, nil, nil
	s.Stale = false // nothing on the forge can change what is left to do
	s.Breaker.clear()
}

// MergeTried is the result of DoMerge. Exactly one field is set.
type MergeTried struct {
	Merge *Merge `json:"merge,omitempty"`
	// Changed is the last look before merging, if it found anything new.
	Changed  *Observed `json:"changed,omitempty"`
	Enqueued bool      `json:"enqueued,omitempty"`
	// Withdrawn says that the pull request is out of the merge queue again.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// Behind says that the forge wants the newest base in the branch first.
	Behind  bool   `json:"behind,omitempty"`
	Refusal string `json:"refusal,omitempty"`
}

func (e MergeTried) apply(s *State) {
	s.Publication.Merging = false
	switch {
	case e.Merge != nil:
		e.Merge.apply(s)
	case e.Changed != nil:
		s.Counters.MergeTries++
		e.Changed.apply(s)
	case e.Enqueued:
		s.Publication.Enqueued, s.Publication.WaitingSince, s.Stale = s.Now, s.Now, true
	case e.Withdrawn:
		s.Publication.Enqueued, s.Stale = time.Time{}, true
	case e.Behind:
		s.Counters.MergeTries++
		s.Publication.WasBehind, s.Stale = true, true
	default:
		s.Publication.Refusal, s.Facts.At = Clip(e.Refusal, 500), s.Now
	}
}

// Landed is the result of DoReadLanded.
type Landed struct {
	Change Change `json:"change"`
}

func (e Landed) apply(s *State) {
	s.Merge.Landed = &e.Change
	candidates := []*GateRun{s.Inspection.Gates}
	if s.Landing != nil {
		candidates = append(candidates, s.Landing.Gates)
	}
	for _, run := range candidates {
		if run != nil && run.Tree == e.Change.Tree {
			s.Merge.Gates = run
		}
	}
	s.Merge.Late = s.Merge.Gates == nil
}

// Concluded is the result of DoConclude.
type Concluded struct {
	Receipt Ref    `json:"receipt"`
	Digest  string `json:"digest"`
	// Remark tells of a tidying step that the forge refused.
	Remark string `json:"remark,omitempty"`
}

func (e Concluded) apply(s *State) {
	merge := s.Merge
	merge.Receipt, merge.Digest = e.Receipt, e.Digest
	reason := fmt.Sprintf("merged into %s as %s", s.Policy.Base, Short(merge.Commit))
	if merge.By != "" {
		reason += " by " + merge.By
	}
	switch {
	case !merge.Gates.Passed():
		reason += fmt.Sprintf("; WARNING: what landed fails %s", List(merge.Gates.Failed()))
	case merge.Late:
		reason += "; what landed was not the tree that had been gated, so it was gated afterwards, and passed"
	}
	if e.Remark != "" {
		reason += "; " + e.Remark
	}
	Ending{StageMerged, reason}.apply(s)
}
