package pipeline

// Foresight is the gating that an issue does while it waits for its turn: of the tree that
// will land if all that are ahead of it merge. It is a guess, and counts only if it comes true.
type Foresight struct {
	// Tried is set as the gating begins, and cleared when what is ahead changes.
	Tried bool `json:"tried,omitempty"`
	Foreseen
}

// Foreseen is the result of DoGateAhead. Gates is nil if the change would conflict.
type Foreseen struct {
	// Policy is the digest of the settings under which the gates ran.
	Policy   string   `json:"policy,omitempty"`
	BaseTree string   `json:"base_tree,omitempty"`
	Gates    *GateRun `json:"gates,omitempty"`
}

func (e Foreseen) apply(s *State) { s.Foresight.Foreseen = e }

// mayGateAhead leaves out a forge's own merge queue, whose turns end before anything lands.
func (s *State) mayGateAhead() bool {
	turn := &s.Leases.Turn
	return !s.Foresight.Tried && len(turn.Ahead) > 0 && len(s.Inspection.Gates.Results) > 0 && !s.Facts.Pull.MergeQueue
}

// foresaw compares the base's tree too, since what differs from it decides which gates apply.
func (s *State) foresaw(landing *Landing) bool {
	f := &s.Foresight
	return f.Gates != nil && f.Gates.Tree == landing.Change.Tree && f.BaseTree == landing.BaseTree && f.Policy == s.Policy.Digest
}

// MergedAsForeseen reports whether those behind this issue in the lane have guessed right, as far as it knows.
func (s *State) MergedAsForeseen() bool {
	return s.Merge != nil && s.Landing != nil && (s.Foresight.Gates == nil || s.foresaw(s.Landing))
}
