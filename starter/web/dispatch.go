package web

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/upload"
)

// dispatchInterval is how often the queue is read, for the uploads of other processes and after an error.
const dispatchInterval = 2 * time.Second

func (s *Server) wakeDispatcher() {
	select {
	case s.uploadQueued <- struct{}{}:
	default:
	}
}

// DispatchUploads loads the queued uploads until ctx ends, each schema's one at a time and in the order of their arrival.
// An upload's run name is stored with it, so a restart or a second process follows that run and starts no other.
func (s *Server) DispatchUploads(ctx context.Context) {
	var loads sync.WaitGroup
	defer loads.Wait()
	var busySchemas sync.Map
	for ctx.Err() == nil {
		uploads, err := s.Store.ListNextUploads(ctx)
		if err != nil && ctx.Err() == nil {
			slog.Error("cannot read the queue of uploads", "error", err)
		}
		for _, u := range uploads {
			if _, isBusy := busySchemas.LoadOrStore(u.Schema, true); isBusy {
				continue
			}
			loads.Go(func() {
				err := s.loadUpload(ctx, u)
				if busySchemas.Delete(u.Schema); err == nil {
					s.wakeDispatcher()
				} else if ctx.Err() == nil {
					slog.Error("cannot load an upload yet", "upload", u.ID, "error", err)
				}
			})
		}
		select {
		case <-s.uploadQueued:
		case <-time.After(dispatchInterval):
		case <-ctx.Done():
		}
	}
}

func (s *Server) loadUpload(ctx context.Context, u store.Upload) error {
	job, err := upload.BuildJob(ctx, s.Store, u)
	if refusal, isRefused := errors.AsType[upload.RefusedError](err); isRefused {
		return s.Store.FinishUpload(ctx, u, refusal.Error())
	} else if err != nil {
		return err
	}
	if err := s.Store.SaveJob(ctx, job); err != nil {
		return err
	}
	handle, err := s.Runs.StartStoredJob(ctx, job, u.RunName)
	if err != nil {
		return err
	}
	run, err := s.Runs.WaitForRun(ctx, handle)
	if err != nil {
		return err
	}
	var runError string
	if !run.Published {
		runError = cmp.Or(run.Error, "its run was "+string(run.Status))
	}
	if err := s.Store.FinishUpload(ctx, u, runError); err != nil {
		return err
	}
	return s.Store.DeleteJob(ctx, job.Name)
}
