package store_test

import (
	"reflect"
	"testing"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/pipeline"
)

// Without a tag, renaming a field would silently read the stored rows as zero values.
func TestStoredFieldsHaveJSONTags(t *testing.T) {
	visited := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(current reflect.Type) {
		if visited[current] {
			return
		}
		visited[current] = true
		switch current.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(current.Elem())
		case reflect.Struct:
			for field := range current.Fields() {
				if field.IsExported() && !field.Anonymous && field.Tag.Get("json") == "" {
					t.Errorf("%s.%s has no json tag", current, field.Name)
				}
				if field.IsExported() && field.Tag.Get("json") != "-" {
					visit(field.Type)
				}
			}
		}
	}
	visit(reflect.TypeFor[store.Job]())
	visit(reflect.TypeFor[store.StepSummary]())
	visit(reflect.TypeFor[store.Task]())
}

func TestSaveJobReplacesAndDeleteJobRemoves(t *testing.T) {
	s, ctx, job := newStore(t), t.Context(), newJob(t, "shop")
	requireNoError(t, s.SaveJob(ctx, job))
	job.Paths, job.Out, job.Force, job.Reading = []string{"/in"}, "/out", true, store.Reading{DateOrder: pipeline.DayFirst}
	job.Replay = &store.Replay{File: "/fix.csv", Fixes: []store.Fix{{Reject: 3, Line: 2, Cells: store.Cells{"id": {Text: "7", Typed: true}}}}}
	requireNoError(t, s.SaveJob(ctx, job))
	stored, err := s.GetJob(ctx, "shop")
	requireNoError(t, err)
	assertEqual(t, "stored job", stored, job)

	requireNoError(t, s.DeleteJob(ctx, "shop"))
	if _, err := s.GetJob(ctx, "shop"); fault.AsNonRetryable(err) == nil {
		t.Errorf("GetJob of a deleted job returned %v, expected a non-retryable error", err)
	}
}

func TestGetJobRejectsNewerDefinitionVersion(t *testing.T) {
	s, job := newStore(t), newJob(t, "shop")
	job.Spec.Version = pipeline.Version + 1
	requireNoError(t, s.SaveJob(t.Context(), job))
	_, err := s.GetJob(t.Context(), "shop")
	assertEqual(t, "error", fault.AsNonRetryable(err), fault.NonRetryable(`the job "shop" was stored by a newer Waybill; upgrade this one`))
}

func TestListScheduledJobs(t *testing.T) {
	s := newStore(t)
	weekly, daily := newJob(t, "weekly"), newJob(t, "daily")
	weekly.Schedule, daily.Schedule = "every 168h", "every 24h"
	for _, job := range []store.Job{weekly, newJob(t, "unscheduled"), daily} {
		requireNoError(t, s.SaveJob(t.Context(), job))
	}
	jobs, err := s.ListScheduledJobs(t.Context())
	requireNoError(t, err)
	assertEqual(t, "scheduled jobs", jobs, []store.Job{daily, weekly})
}

func TestGetLastPublishedJobPrefersTheNamedPipeline(t *testing.T) {
	s := newStore(t)
	for _, run := range [][2]string{{"older", "shop"}, {"newer", "shop"}, {"other", "other"}, {"unpublished", "shop"}} {
		job := newJob(t, "shared")
		job.Name, job.Spec.Name = run[0], run[1]
		beginRun(t, s, job, job.Name)
	}
	executeSQL(t, s, "UPDATE waybill.runs SET published = name <> 'unpublished'")
	for _, test := range []struct{ schema, pipeline, expectedJob string }{
		{"shared", "shop", "newer"}, {"shared", "unknown", "other"}, {"empty", "shop", ""},
	} {
		job, found, err := s.GetLastPublishedJob(t.Context(), test.schema, test.pipeline)
		requireNoError(t, err)
		assertEqual(t, "job name", job.Name, test.expectedJob)
		assertEqual(t, "found", found, test.expectedJob != "")
	}
}
