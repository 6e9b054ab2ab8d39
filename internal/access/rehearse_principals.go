package access

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"terraform-provider-lakehouse/internal/principal"
)

// This file chooses the principals of a rehearsal, and asks IAM about them.

// concerned lists those whose access the plan can change, taking IAM to allow everything. everybody means any role or user too.
func (s *stage) concerned() (who []principal.ID, everybody bool) {
	holders := append(s.grantees(false), unlisted(s.Account))
	for _, c := range changesOf[OptIn](s.steps) {
		for _, o := range c {
			holders = append(holders, o.Principal)
		}
	}
	for _, p := range slices.Compact(slices.Sorted(slices.Values(holders))) {
		s.addPrincipal(p)
	}
	s.later = s.Snapshot.Principals
	who = s.compare(s.after("")).rerouted(false)
	everybody = slices.ContainsFunc(who, isUnlisted) || len(s.Tables) > 0 && slices.ContainsFunc(s.steps, isA[SetResourcePolicy])
	s.Snapshot.Principals, s.later = nil, nil
	return slices.AppendSeq(slices.DeleteFunc(who, isUnlisted), maps.Keys(s.iam.sources)), everybody
}

func (s *stage) askIAM(ctx context.Context) error {
	who, everybody := s.concerned()
	if len(who) == 0 && !everybody {
		return nil
	}
	if s.iam.before == nil {
		s.iam = s.planIAM(ctx, nil)
	}
	listed := map[string]principal.ID{}
	for arn := range s.iam.before {
		if listed[principal.ID(arn).Key()] = principal.ID(arn); everybody {
			who = append(who, principal.ID(arn))
		}
	}
	for i, p := range who {
		who[i] = cmp.Or(listed[p.Key()], p)
	}
	for _, p := range slices.Compact(slices.Sorted(slices.Values(who))) {
		s.addPrincipal(p)
	}
	s.readTableARNs(ctx)
	s.shareFilesWithSuccessors()

	policies := resourcePolicies{s.gatherer, map[string]*resourcePolicy{}}
	now := s.iamQuestions(ctx, policies)
	next, edits := now, changesOf[SetResourcePolicy](s.steps)
	for _, c := range edits {
		if old := policies.read[c.name()]; old != nil {
			old.edited = true
		}
		if policies.read[c.name()] = nil; c.Document != "" {
			policies.read[c.name()] = newResourcePolicy(c.name(), c.Document)
			policies.read[c.name()].edited = true
		}
	}
	if len(edits) > 0 {
		next = s.iamQuestions(ctx, policies)
	}
	if err := s.askAbout(ctx, s.Snapshot.Principals, s.iam.before, now); err != nil {
		return err
	}
	s.later = slices.Clone(s.Snapshot.Principals)
	if len(edits)+len(s.iam.sources) > 0 {
		// The simulator's answers are shared, so only a changed policy costs a request.
		if err := s.askAbout(ctx, s.later, s.iam.after, next); err != nil {
			return err
		}
	}
	if everybody {
		s.noteOutsiders(s.Snapshot, now)
		s.noteOutsiders(s.after(""), next)
	}
	s.noteOutlivedGrants()
	return nil
}
