package mv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// RefreshRequest asks for one refresh of a view.
type RefreshRequest struct {
	View catalog.Table
	Full bool
	// Progress, if set, is told of each state that a run enters.
	Progress func(message string)
}

// Refresh is a refresh that succeeded.
type Refresh struct {
	RunID  string
	Status string
	// Type is FULL or INCREMENTAL.
	Type           string
	DPUSeconds     float64
	ProcessedBytes int64
	// Warnings has one entry if AWS ran in full without being asked to.
	Warnings []Warning
}

// Refresh waits for any run in flight, which may have missed the latest rows,
// then starts its own and follows it to the end. If ctx ends, its run is stopped.
func (s *Service) Refresh(ctx context.Context, req RefreshRequest) (Refresh, error) {
	if req.Progress == nil {
		req.Progress = func(string) {}
	}
	unlock, err := s.locks.Lock(ctx, req.View)
	if err != nil {
		return Refresh{}, err
	}
	defer unlock()

	var view View
	notFound := func(err error) bool { return errors.Is(err, fault.ErrNotFound) }
	err = consistency.Retry(ctx, s.lagAfterWrite("Glue"), notFound, func(ctx context.Context) (err error) {
		view, err = s.Get(ctx, req.View)
		return err
	})
	if gone(err) {
		return Refresh{}, fault.Needing(fmt.Errorf("%w; check catalog, database and name", err), fault.NeedsCreatingFirst)
	}
	// The view is read only to explain the outcome, so other errors can pass.

	takeBack := s.lend(ctx, view, lakeformation.Insert)
	result, err := s.refresh(ctx, req, view)
	return result, errors.Join(err, takeBack())
}

func (s *Service) refresh(ctx context.Context, req RefreshRequest, view View) (Refresh, error) {
	id, err := s.startRefresh(ctx, req)
	if err != nil {
		return Refresh{}, err
	}
	run, err := s.awaitRefresh(ctx, req, id)
	if err != nil {
		return Refresh{}, errors.Join(fmt.Errorf("following run %s: %w", id, err), s.stopRefresh(ctx, req, id))
	}
	if run.Status != types.MaterializedViewRefreshStateSucceeded {
		reason := cmp.Or(aws.ToString(run.ErrorMessage), "AWS gave no reason")
		return Refresh{}, fault.WithCure(fmt.Errorf("run %s ended %s: %s", id, run.Status, reason),
			runCure(reason, cmp.Or(view.Definer, "the definer")))
	}
	result := Refresh{
		RunID:          id,
		Status:         string(run.Status),
		Type:           string(run.RefreshType),
		DPUSeconds:     run.DPUSeconds,
		ProcessedBytes: aws.ToInt64(run.ProcessedBytes),
	}
	if !req.Full && run.RefreshType == types.MaterializedViewRefreshTypeFull {
		result.Warnings = append(result.Warnings, ranInFull(req.View, IncrementalBlockers(view.Query)))
	}
	return result, nil
}

// lagAfterWrite is how much longer reads may miss this process's last write to a service.
func (s *Service) lagAfterWrite(service string) time.Duration {
	return s.clients.LagLeft(consistency.ListingLag, service)
}

func ranInFull(view catalog.Table, blockers []string) Warning {
	why := "Nothing in the query rules that out. AWS also runs in full when a source is a Hive table, " +
		"when snapshots since the last refresh have expired, or when much has changed."
	if len(blockers) > 0 {
		why = "The query rules that out:\n  - " + strings.Join(blockers, "\n  - ")
	}
	return Warning{
		Summary: "AWS ran a FULL refresh",
		Detail: fmt.Sprintf("An incremental refresh of %s was asked for. %s\n\nThe view is up to date, "+
			"at the cost of recomputing all of it. Set full_refresh = true if that is expected.",
			view, why),
	}
}

func (s *Service) startRefresh(ctx context.Context, req RefreshRequest) (string, error) {
	name := req.View
	list := func(ctx context.Context) ([]string, error) {
		ids, _, err := s.refreshRuns(ctx, name)
		return ids, err
	}
	start := func(ctx context.Context) (string, error) {
		out, err := s.clients.Glue.StartMaterializedViewRefreshTaskRun(ctx, &glue.StartMaterializedViewRefreshTaskRunInput{
			CatalogId:    aws.String(name.Catalog.Glue()),
			DatabaseName: aws.String(name.Database),
			TableName:    aws.String(name.Name),
			FullRefresh:  aws.Bool(req.Full),
		})
		if err != nil {
			return "", err
		}
		return aws.ToString(out.MaterializedViewRefreshTaskRunId), nil
	}
	var id string
	// A scheduled run can slip in between the wait and the start.
	err := consistency.Until(ctx, func(ctx context.Context) (bool, string, error) {
		known, active, err := s.refreshRuns(ctx, name)
		if err != nil {
			return false, "", fmt.Errorf("listing the view's refreshes: %w", err)
		}
		for _, other := range active {
			req.Progress("waiting for run " + other + ", which is already in flight")
			if _, err := s.awaitRefresh(ctx, req, other); err != nil {
				return false, "", fmt.Errorf("waiting for run %s, which was already in flight: %w", other, err)
			}
		}
		id, err = startRun(ctx, known, list, start)
		if fault.Is(err, "MaterializedViewRefreshTaskRunningException", "ResourceNumberLimitExceededException",
			"ConcurrentModificationException") {
			return false, fault.Code(err) + ": " + fault.Message(err), nil
		}
		return true, "", err
	})
	return id, err
}

// refreshRuns returns the ids of all the view's runs, and of those in flight.
func (s *Service) refreshRuns(ctx context.Context, name catalog.Table) (all, active []string, err error) {
	runs, err := s.listRuns(ctx, name)
	for _, run := range runs {
		id := aws.ToString(run.MaterializedViewRefreshTaskRunId)
		all = append(all, id)
		if refreshing(run.Status) {
			active = append(active, id)
		}
	}
	return all, active, err
}

// LastRefresh is how a view's latest refresh that has ended went. It is zero if there is none.
type LastRefresh struct {
	Status, Type, Error string
	Ended               time.Time
}

// FailedRefresh is the Status of a refresh that failed.
const FailedRefresh = string(types.MaterializedViewRefreshStateFailed)

// LastRefresh is zero also for a caller who may not list refreshes, which managing a view does not take.
func (s *Service) LastRefresh(ctx context.Context, view View) (last LastRefresh, err error) {
	runs, err := s.listRuns(ctx, view.Table)
	if fault.AccessDenied(err) || fault.Is(err, "EntityNotFoundException") {
		return last, nil
	}
	for _, run := range runs {
		ended := aws.ToTime(cmp.Or(run.EndTime, run.LastUpdated, run.StartTime))
		// The listing goes by the name, which an earlier view may have had.
		if !refreshing(run.Status) && !ended.Before(view.created) && !ended.Before(last.Ended) {
			last = LastRefresh{string(run.Status), string(run.RefreshType), aws.ToString(run.ErrorMessage), ended}
		}
	}
	return last, err
}

func (s *Service) listRuns(ctx context.Context, name catalog.Table) (runs []types.MaterializedViewRefreshTaskRun, err error) {
	in := &glue.ListMaterializedViewRefreshTaskRunsInput{
		CatalogId:    aws.String(name.Catalog.Glue()),
		DatabaseName: aws.String(name.Database),
		TableName:    aws.String(name.Name),
		MaxResults:   aws.Int32(1000),
	}
	pages := glue.NewListMaterializedViewRefreshTaskRunsPaginator(s.clients.Glue, in)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		runs = append(runs, page.MaterializedViewRefreshTaskRuns...)
	}
	return runs, nil
}

func refreshing(state types.MaterializedViewRefreshState) bool {
	return !slices.Contains([]types.MaterializedViewRefreshState{
		types.MaterializedViewRefreshStateSucceeded,
		types.MaterializedViewRefreshStateFailed,
		types.MaterializedViewRefreshStateStopped,
	}, state)
}

func (s *Service) getRefresh(
	ctx context.Context, name catalog.Table, id string,
) (*types.MaterializedViewRefreshTaskRun, error) {
	out, err := s.clients.Glue.GetMaterializedViewRefreshTaskRun(ctx, &glue.GetMaterializedViewRefreshTaskRunInput{
		CatalogId:                        aws.String(name.Catalog.Glue()),
		MaterializedViewRefreshTaskRunId: aws.String(id),
	})
	if err != nil {
		return nil, err
	}
	if out.MaterializedViewRefreshTaskRun == nil {
		return nil, errors.New("the reply to GetMaterializedViewRefreshTaskRun has no run")
	}
	return out.MaterializedViewRefreshTaskRun, nil
}

func (s *Service) awaitRefresh(
	ctx context.Context, req RefreshRequest, id string,
) (*types.MaterializedViewRefreshTaskRun, error) {
	var run *types.MaterializedViewRefreshTaskRun
	var last types.MaterializedViewRefreshState
	err := consistency.Watch(ctx, func(ctx context.Context) (done bool, status string, err error) {
		run, err = s.getRefresh(ctx, req.View, id)
		if err != nil {
			return false, "", err
		}
		if run.Status != last {
			last = run.Status
			req.Progress(fmt.Sprintf("run %s: %s", id, last))
		}
		return !refreshing(last), string(last), nil
	})
	return run, err
}

// stopRefresh stops our run after Ctrl-C or a time-out. Stop takes the view's
// name and not a run's id, so it is sent only while our run is the one in flight.
func (s *Service) stopRefresh(ctx context.Context, req RefreshRequest, id string) error {
	if ctx.Err() == nil {
		return nil
	}
	ctx, cancel := consistency.Detached(ctx)
	defer cancel()
	name := req.View
	if run, err := s.getRefresh(ctx, name, id); err == nil && !refreshing(run.Status) {
		return nil
	}
	_, err := s.clients.Glue.StopMaterializedViewRefreshTaskRun(ctx, &glue.StopMaterializedViewRefreshTaskRunInput{
		CatalogId:    aws.String(name.Catalog.Glue()),
		DatabaseName: aws.String(name.Database),
		TableName:    aws.String(name.Name),
	})
	if err != nil && !fault.Is(err,
		"MaterializedViewRefreshTaskNotRunningException", "MaterializedViewRefreshTaskStoppingException") {
		return fmt.Errorf("the run could not be stopped, and goes on: %w", err)
	}
	if _, err := s.awaitRefresh(ctx, req, id); err != nil {
		return fmt.Errorf("the run was told to stop, and may still be going: %w", err)
	}
	return nil
}
