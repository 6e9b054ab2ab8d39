package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	lf "github.com/aws/aws-sdk-go-v2/service/lakeformation"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation/types"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/principal"
)

// Settings is the account's data lake settings, kept in the SDK's shape so that a write loses no field.
type Settings = types.DataLakeSettings

// AdminRole is a principal's place in the data lake settings.
type AdminRole int

// AWS lets nobody be both kinds of administrator.
const (
	NotAdmin AdminRole = iota
	ReadOnlyAdmin
	Admin
)

const (
	settingsLock = "settings"
	// settingsRounds bounds how often a write that another writer undid is made again.
	settingsRounds = 8
)

// ErrUnverified means that AWS accepted a write, and the read that should confirm it failed.
var ErrUnverified = errors.New("AWS accepted the change, but it could not be read back")

// DeletedAdminError means that the settings cannot be written while they list a principal that no longer exists:
// https://github.com/aws/aws-cdk/issues/19492.
type DeletedAdminError struct {
	Principal principal.ID
	err       error
}

func deletedAdmin(p principal.ID, err error) *DeletedAdminError {
	return &DeletedAdminError{Principal: p, err: fault.WithCure(err, fault.Cure{
		Text: fmt.Sprintf("%s is listed as a data lake administrator but no longer exists, and AWS refuses every "+
			"change to the settings until it is off the list. Nothing was changed. "+
			"It can be removed in the Lake Formation console.", p),
		Needs: fault.NeedsDeletedAdminRemoved,
	})}
}

func (e *DeletedAdminError) Error() string { return e.err.Error() }
func (e *DeletedAdminError) Unwrap() error { return e.err }

// CheckAdmin says why text cannot name an administrator.
func CheckAdmin(text string) error {
	p, err := principal.Parse(text)
	if err == nil && (p == principal.IAMAllowed || catalog.IsAccountID(string(p))) {
		return fmt.Errorf("%s cannot be an administrator; give the ARN of an IAM role or user", p)
	}
	return err
}

// RoleOf is p's place in settings. A session counts as its role.
func RoleOf(settings Settings, p principal.ID) AdminRole {
	is := func(listed types.DataLakePrincipal) bool { return p.SameIdentity(PrincipalFromAWS(&listed)) }
	switch {
	case slices.ContainsFunc(settings.DataLakeAdmins, is):
		return Admin
	case slices.ContainsFunc(settings.ReadOnlyAdmins, is):
		return ReadOnlyAdmin
	}
	return NotAdmin
}

// Settings reads the data lake settings.
func (s *Service) Settings(ctx context.Context) (Settings, error) {
	settings, err := s.readSettings(ctx)
	return settings, s.Explain(ctx, err)
}

func (s *Service) readSettings(ctx context.Context) (settings Settings, err error) {
	err = retry(ctx, s.readRetryLimit, func(ctx context.Context) error {
		out, err := s.api.GetDataLakeSettings(ctx, &lf.GetDataLakeSettingsInput{})
		if err != nil {
			return err
		}
		if out.DataLakeSettings == nil {
			return errors.New("GetDataLakeSettings returned no settings")
		}
		settings = *out.DataLakeSettings
		return nil
	})
	return settings, err
}

func (s *Service) sharedSettings(ctx context.Context) (Settings, error) {
	return s.settings.Get(ctx, struct{}{}, s.readSettings)
}

// CachedSettings is Settings, but shares its read.
func (s *Service) CachedSettings(ctx context.Context) (Settings, error) {
	settings, err := s.sharedSettings(ctx)
	return settings, s.Explain(ctx, err)
}

// AdminRoleOf is p's place in the settings. It shares its read.
func (s *Service) AdminRoleOf(ctx context.Context, p principal.ID) (AdminRole, error) {
	settings, err := s.CachedSettings(ctx)
	return RoleOf(settings, p), err
}

// Options reads the settings' Options. It shares its read.
func (s *Service) Options(ctx context.Context) (Options, error) {
	settings, err := s.CachedSettings(ctx)
	return OptionsOf(settings), err
}

// RequireAdmin returns the cure if the caller is certainly no data lake administrator. It shares its read.
func (s *Service) RequireAdmin(ctx context.Context) error {
	if settings, err := s.sharedSettings(ctx); err == nil {
		return s.RequireAdminIn(settings)
	}
	return nil
}

// RequireAdminIn is RequireAdmin for settings that have been read already.
func (s *Service) RequireAdminIn(settings Settings) error {
	if RoleOf(settings, principal.ID(s.clients.CallerARN)) == Admin {
		return nil
	}
	cure := s.adminCure(true)
	return fault.Needing(errors.New(cure.Text), cure.Needs)
}

func (s *Service) callerIsAdmin(ctx context.Context, readOnlyWillDo bool) (admin, known bool) {
	settings, err := s.sharedSettings(ctx)
	role := RoleOf(settings, principal.ID(s.clients.CallerARN))
	return role == Admin || (readOnlyWillDo && role == ReadOnlyAdmin), err == nil
}

// UpdateSettings reads the settings, lets edit change them, and writes them back.
// edit reports whether it changed anything, and must find nothing to change in
// its own result: it is called again to verify the write.
//
// AWS replaces the settings whole and has no version token, so a writer who read
// before our write can undo it. The write is therefore checked again after a
// pause longer than such a writer's round trip, and repeated if it was undone.
func (s *Service) UpdateSettings(ctx context.Context, edit func(*Settings) (changed bool)) error {
	defer s.settings.Forget(struct{}{})
	for round := range settingsRounds {
		wrote, took, err := s.mergeSettings(ctx, edit)
		if err != nil || (!wrote && round == 0) {
			return err
		}
		pause := min(max(s.timeout/40, 3*took), s.timeout/4)
		err = consistency.Sleep(ctx, pause+rand.N(pause/2)) //nolint:gosec // jitter needs no secrecy
		var now Settings
		if err == nil {
			now, err = s.Settings(ctx)
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrUnverified, err)
		}
		if !edit(&now) {
			return nil
		}
	}
	return fmt.Errorf("the data lake settings were written %d times, and another writer undid the change each time; "+
		"check for an aws_lakeformation_data_lake_settings resource or a script that replaces them", settingsRounds)
}

func (s *Service) mergeSettings(
	ctx context.Context, edit func(*Settings) bool,
) (wrote bool, took time.Duration, err error) {
	unlock, err := s.lock(ctx, settingsLock)
	if err != nil {
		return false, 0, err
	}
	defer unlock()
	defer s.settings.Forget(struct{}{})

	limit := func(ctx context.Context, err error) time.Duration {
		if _, deleted := errors.AsType[*DeletedAdminError](err); deleted {
			return 0
		}
		if fault.Ambiguous(err) || fault.Throttled(err) {
			return 3 * s.timeout
		}
		return s.writeRetryLimit(ctx, err)
	}
	err = retry(ctx, limit, func(ctx context.Context) error {
		start := time.Now()
		settings, err := s.readSettings(ctx)
		if err != nil {
			return err
		}
		before := Settings{
			DataLakeAdmins: slices.Clone(settings.DataLakeAdmins),
			ReadOnlyAdmins: slices.Clone(settings.ReadOnlyAdmins),
		}
		if !edit(&settings) {
			return nil
		}
		// Every attempt merges afresh: the SDK's own retry would write back what has aged meanwhile.
		_, err = s.api.PutDataLakeSettings(client.OnlyIfRefused(ctx),
			&lf.PutDataLakeSettingsInput{DataLakeSettings: &settings},
			func(o *lf.Options) { o.Retryer = aws.NopRetryer{} })
		wrote, took = wrote || err == nil || fault.Ambiguous(err), time.Since(start)
		if named, invalid := invalidPrincipal(err); invalid && RoleOf(before, named) != NotAdmin {
			return deletedAdmin(named, err)
		}
		return err
	})
	if _, deleted := errors.AsType[*DeletedAdminError](err); deleted {
		return wrote, took, err
	}
	if err != nil || !wrote {
		return wrote, took, s.Explain(ctx, err)
	}
	// The next writer in this process must not merge into a read that lags this write.
	_, err = consistency.Await(ctx, s.timeout/10, func(ctx context.Context) (bool, error) {
		now, err := s.Settings(ctx)
		return err == nil && !edit(&now), err
	})
	if err != nil {
		err = fmt.Errorf("%w: %w", ErrUnverified, err)
	}
	return true, took, err
}

// SetAdmin gives p its place in the settings, and keeps everything else. With
// removeDeleted it also drops the administrators that AWS refuses as no longer
// existing, and returns them; without, one of those is a *DeletedAdminError.
func (s *Service) SetAdmin(
	ctx context.Context, p principal.ID, role AdminRole, removeDeleted bool,
) (removed []principal.ID, err error) {
	for {
		err = s.UpdateSettings(ctx, func(settings *Settings) bool {
			changed := setRole(settings, p, role)
			for _, deleted := range removed {
				changed = setRole(settings, deleted, NotAdmin) || changed
			}
			return changed
		})
		deleted, ok := errors.AsType[*DeletedAdminError](err)
		if !ok || !removeDeleted || deleted.Principal == p || slices.Contains(removed, deleted.Principal) {
			break
		}
		removed = append(removed, deleted.Principal)
	}
	if err != nil && !errors.Is(err, ErrUnverified) {
		return nil, err
	}
	if role == Admin && p.SameIdentity(principal.ID(s.clients.CallerARN)) {
		now := time.Now()
		s.adminAdded.Store(&now)
	}
	return removed, err
}

// setRole puts p on the list of role, and on no other.
func setRole(settings *Settings, p principal.ID, role AdminRole) (changed bool) {
	if RoleOf(*settings, p) == role {
		return false
	}
	is := func(listed types.DataLakePrincipal) bool { return p.SameIdentity(PrincipalFromAWS(&listed)) }
	settings.DataLakeAdmins = slices.DeleteFunc(settings.DataLakeAdmins, is)
	settings.ReadOnlyAdmins = slices.DeleteFunc(settings.ReadOnlyAdmins, is)
	switch role {
	case Admin:
		settings.DataLakeAdmins = append(settings.DataLakeAdmins, *principalToAWS(p))
	case ReadOnlyAdmin:
		settings.ReadOnlyAdmins = append(settings.ReadOnlyAdmins, *principalToAWS(p))
	case NotAdmin:
	}
	return true
}
