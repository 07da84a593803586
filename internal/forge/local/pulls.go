package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/drover/drover/internal/forge"
)

// pullFloor keeps pull requests clear of the numbers that people give to files.
const pullFloor = 1000

// followBranches brings open pull requests up to date with the repository.
func (f *Forge) followBranches(ctx context.Context, s *state) error {
	for _, p := range s.Pulls {
		if err := f.settleLanding(ctx, p); err != nil {
			return err
		}
		if p.Closed {
			continue
		}
		head, err := f.BranchHead(ctx, p.Branch)
		switch {
		case errors.Is(err, forge.ErrNotFound):
			p.Closed = true
			p.touch()
		case err != nil:
			return err
		case head != p.Head:
			p.Head = head
			p.touch()
		}
	}
	return nil
}

func (p *pull) public(number int) forge.PullRequest {
	pr := forge.PullRequest{Number: number, Title: p.Title, Body: p.Body, Author: Bot, Branch: p.Branch, Head: p.Head,
		Base: p.Base, Open: !p.Closed, Draft: p.Draft, Merged: p.Merged, Labels: p.Labels}
	if p.Merged {
		pr.MergeCommit, pr.MergedBy = p.Landing, p.MergedBy
	}
	return pr
}

func (f *Forge) updatePull(ctx context.Context, number int, change func(*state, *pull) error) error {
	return f.update(ctx, func(s *state) error {
		found, err := s.pull(number)
		if err != nil {
			return err
		}
		return change(s, found)
	})
}

// PullRequest implements forge.Forge.
func (f *Forge) PullRequest(ctx context.Context, number int) (pr forge.PullRequest, err error) {
	err = f.updatePull(ctx, number, func(_ *state, p *pull) error {
		pr = p.public(number)
		return nil
	})
	return pr, err
}

// OpenPullRequests implements forge.Forge.
func (f *Forge) OpenPullRequests(ctx context.Context) ([]forge.PullHead, error) {
	return query(ctx, f, func(s *state) (heads []forge.PullHead, _ error) {
		for _, number := range slices.Sorted(maps.Keys(s.Pulls)) {
			if p := s.Pulls[number]; !p.Closed {
				heads = append(heads, forge.PullHead{Number: number, Branch: p.Branch, Head: p.Head, Base: p.Base})
			}
		}
		return heads, nil
	})
}

// LinkedPullRequests implements forge.Forge.
func (f *Forge) LinkedPullRequests(ctx context.Context, number int) ([]forge.PullRequest, error) {
	mention := regexp.MustCompile(fmt.Sprintf(`\B#%d\b`, number))
	return query(ctx, f, func(s *state) (prs []forge.PullRequest, _ error) {
		for _, n := range slices.Backward(slices.Sorted(maps.Keys(s.Pulls))) {
			if p := s.Pulls[n]; mention.MatchString(p.Title + "\n" + p.Body) {
				prs = append(prs, p.public(n))
			}
		}
		return prs, nil
	})
}

// OpenPullRequest implements forge.Forge.
func (f *Forge) OpenPullRequest(ctx context.Context, proposal forge.Proposal) (forge.PullRequest, error) {
	if err := f.needBare(ctx); err != nil {
		return forge.PullRequest{}, err
	}
	return query(ctx, f, func(s *state) (forge.PullRequest, error) {
		for number, p := range s.Pulls {
			if pr := p.public(number); pr.Open && pr.Branch == proposal.Branch {
				return pr, nil
			}
		}
		head, headErr := f.BranchHead(ctx, proposal.Branch)
		_, baseErr := f.BranchHead(ctx, proposal.Base)
		if err := errors.Join(headErr, baseErr); err != nil {
			return forge.PullRequest{}, err
		}
		proposal.Title, proposal.Body = forge.FitTitle(proposal.Title), forge.Fit(proposal.Body)
		number, p := s.freeNumber(pullFloor), &pull{Proposal: proposal, Head: head}
		p.touch()
		s.Pulls[number] = p
		return p.public(number), nil
	})
}

// EditPullRequest implements forge.Forge.
func (f *Forge) EditPullRequest(ctx context.Context, number int, title, body string) error {
	return f.updatePull(ctx, number, func(_ *state, p *pull) error {
		p.Title, p.Body = forge.FitTitle(title), forge.Fit(body)
		p.touch()
		return nil
	})
}

// MarkReady implements forge.Forge.
func (f *Forge) MarkReady(ctx context.Context, number int) error {
	return f.updatePull(ctx, number, func(_ *state, p *pull) error {
		p.Draft = false
		p.touch()
		return nil
	})
}
