package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	lf "github.com/aws/aws-sdk-go-v2/service/lakeformation"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
)

// OptInOutcome is how far a change of opt-ins got. It is meaningful beside an error too.
type OptInOutcome struct {
	// Held is what is in force, or may be, of the old and the new opt-ins.
	Held []OptIn
	// Unconfirmed says why opt-ins that AWS accepted could not be read back.
	Unconfirmed error
}

// OptIn makes optIns. One that exists is no error.
func (s *Service) OptIn(ctx context.Context, optIns []OptIn) error {
	_, err := s.changeOptIns(ctx, nil, optIns, func(OptIn) bool { return false })
	return err
}

// ReconcileOptIns is to opt-ins what ReconcileGrants is to grants.
func (s *Service) ReconcileOptIns(ctx context.Context, from, to []OptIn) (OptInOutcome, error) {
	s.ClaimOptIns(to)
	if err := s.announceOwner(ctx, Governance{OptIns: from}, Governance{OptIns: to}); err != nil {
		return OptInOutcome{Held: from}, err
	}
	return s.changeOptIns(ctx, from, to, func(o OptIn) bool { return s.claimed(o.key()) })
}

// ClaimOptIns keeps ReconcileOptIns, in this process, from deleting them.
func (s *Service) ClaimOptIns(optIns []OptIn) {
	for _, o := range optIns {
		s.claims.Store(o.key(), true)
	}
}

// RecheckOptIns is to opt-ins what RecheckGrants is to grants.
func (s *Service) RecheckOptIns(ctx context.Context, from, to []OptIn) []OptIn {
	s.ClaimOptIns(to)
	kept := CommonOptIns(from, to)
	for _, set := range OptInSets(kept) {
		s.optIns.forget(set.Target.Key())
	}
	held, err := s.OptedIn(ctx, kept)
	if err != nil {
		return from
	}
	lapsed := keyed(slices.DeleteFunc(kept, keyed(held).has))
	return slices.DeleteFunc(slices.Clone(from), lapsed.has)
}

// optInChange is the progress of one change of opt-ins.
type optInChange struct {
	*Service
	skipDelete func(OptIn) bool
	held       keyedOptIns
	// replies has AWS's answer to each write whose effect a read has yet to show.
	replies map[rowID]error
	errs    []error
}

func (s *Service) changeOptIns(ctx context.Context, from, to []OptIn, skipDelete func(OptIn) bool) (OptInOutcome, error) {
	c := &optInChange{Service: s, skipDelete: skipDelete, held: keyed(from), replies: map[rowID]error{}}
	add := slices.DeleteFunc(slices.Clone(to), c.held.has)
	drop := slices.DeleteFunc(slices.Clone(from), keyed(to).has)

	// AWS has no error of its own for an opt-in that exists, or for one that does not, so look first.
	before, err := s.listOptIns(ctx, slices.Concat(add, drop))
	if err != nil && !errors.Is(err, ErrHidden) {
		return OptInOutcome{Held: from}, err
	}
	unconfirmed := c.add(ctx, add, before)
	// A new opt-in may be the one that takes over from an old, also another principal's, as a group's does.
	if len(c.errs) == 0 {
		c.drop(ctx, drop, before, err != nil)
	}

	held := slices.DeleteFunc(slices.Concat(from, add), func(o OptIn) bool { return !c.held.has(o) })
	return OptInOutcome{Held: held, Unconfirmed: unconfirmed}, s.joinErrors(ctx, c.errs)
}

func (c *optInChange) add(ctx context.Context, add []OptIn, before keyedOptIns) (unconfirmed error) {
	var sent []OptIn
	lagEnds := time.Now().Add(consistency.ListingLag)
	for _, o := range add {
		// A late listing can show the opt-ins of a table that has since been
		// replaced, so the create is sent even for one that seems to exist.
		tracked, attempts := consistency.TrackAttempts(ctx)
		err := retry(tracked, c.writeRetryLimit, func(ctx context.Context) error { return c.writeOptIn(ctx, o, true) })
		// A duplicate is an InvalidInputException like any other, so only a read can tell.
		maybeDuplicate := fault.Is(err, codeInvalidInput, codeExists)
		if maybeDuplicate && (before.has(o) || c.shows(ctx, o, time.Until(lagEnds))) {
			err = nil
		}
		if err == nil || attempts.MayHaveLanded() {
			c.held[o.key()] = o
		}
		if err == nil || (maybeDuplicate && attempts.MayHaveLanded()) {
			sent, c.replies[o.key()] = append(sent, o), err
			continue
		}
		c.errs = append(c.errs, fmt.Errorf("opting in %s: %w", o, err))
		if fault.AccessDenied(err) || ctx.Err() != nil {
			break
		}
	}
	missing, err := c.await(ctx, sent, true)
	for _, o := range missing {
		if reply := c.replies[o.key()]; reply != nil {
			c.errs = append(c.errs, fmt.Errorf("opting in %s: %w", o, reply))
		}
	}
	if err == nil && len(missing) > 0 {
		err = fmt.Errorf("ListLakeFormationOptIns does not show %s", List(missing))
	}
	return err
}

// shows waits for an opt-in that another resource may just have made.
func (c *optInChange) shows(ctx context.Context, o OptIn, lag time.Duration) bool {
	shown, _ := consistency.Await(ctx, lag, func(ctx context.Context) (bool, error) {
		now, err := c.listOptIns(ctx, []OptIn{o})
		return now.has(o), err
	})
	return shown
}

func (c *optInChange) drop(ctx context.Context, drop []OptIn, before keyedOptIns, blind bool) {
	var sent []OptIn
	for _, o := range drop {
		// A listing that lags, or is cut down, can lack an opt-in that exists, so the delete is sent regardless.
		err := retry(ctx, c.readRetryLimit, func(ctx context.Context) error { return c.writeOptIn(ctx, o, false) })
		absent := fault.Is(err, codeInvalidInput, codeNotFound)
		switch {
		case c.skipDelete(o), blind && err == nil,
			!blind && !before.has(o) && err != nil && (absent || c.isGone(ctx, o.Target)):
			delete(c.held, o.key())
		case err == nil || absent:
			sent, c.replies[o.key()] = append(sent, o), err
		default:
			c.errs = append(c.errs, fmt.Errorf("deleting the opt-in of %s: %w", o, err))
		}
	}
	lingering, err := c.await(ctx, sent, false)
	for _, o := range sent {
		delete(c.held, o.key())
	}
	for _, o := range lingering {
		// Once the target is out of sight, as when its share has ended, AWS's answer is all that there is to go by.
		if errors.Is(err, ErrHidden) && c.replies[o.key()] == nil {
			continue
		}
		c.held[o.key()] = o
		why := errors.Join(errors.New("ListLakeFormationOptIns still shows it"), c.replies[o.key()])
		if err != nil {
			why = fmt.Errorf("the delete was sent, but could not be confirmed: %w", err)
		}
		c.errs = append(c.errs, fmt.Errorf("deleting the opt-in of %s: %w", o, why))
	}
}

func (c *optInChange) writeOptIn(ctx context.Context, o OptIn, create bool) error {
	key := o.Target.Key()
	unlock, err := c.lock(ctx, key)
	if err != nil {
		return err
	}
	defer unlock()
	defer c.optIns.forget(key)
	principal, resource, condition := principalToAWS(o.Principal), o.Target.resource(c.scope), conditionToAWS(o.Condition)
	if create {
		_, err = c.api.CreateLakeFormationOptIn(ctx, &lf.CreateLakeFormationOptInInput{
			Principal: principal,
			Resource:  resource,
			Condition: condition,
		})
	} else if !c.skipDelete(o) {
		_, err = c.api.DeleteLakeFormationOptIn(ctx, &lf.DeleteLakeFormationOptInInput{
			Principal: principal,
			Resource:  resource,
			Condition: condition,
		})
	}
	return err
}

// await reads until optIns are all present or all absent, and returns those that are not.
func (c *optInChange) await(ctx context.Context, optIns []OptIn, present bool) ([]OptIn, error) {
	waiting := slices.Clone(optIns)
	_, err := consistency.Await(ctx, c.timeout, func(ctx context.Context) (bool, error) {
		listed, err := c.listOptIns(ctx, waiting)
		if err != nil {
			return false, err
		}
		waiting = slices.DeleteFunc(waiting, func(o OptIn) bool {
			return listed.has(o) == present || (!present && c.skipDelete(o))
		})
		return len(waiting) == 0, nil
	})
	return waiting, err
}

// listOptIns reads afresh the opt-ins on the targets of interest.
func (s *Service) listOptIns(ctx context.Context, interest []OptIn) (keyedOptIns, error) {
	listed, seen := keyedOptIns{}, map[string]bool{}
	for _, o := range interest {
		if key := o.Target.Key(); !seen[key] {
			seen[key] = true
			rows, err := s.OptInsOn(ctx, o.Target)
			if err != nil && !errors.Is(err, fault.ErrNotFound) {
				return listed, err
			}
			maps.Copy(listed, keyed(rows))
		}
	}
	return listed, nil
}
