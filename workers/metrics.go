package workers

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.temporal.io/sdk/client"

	"github.com/waybill-etl/waybill/activities"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/report/summary"
	"github.com/waybill-etl/waybill/internal/store"
)

type metrics struct {
	registry   *prometheus.Registry
	steps      *prometheus.HistogramVec
	runs       *prometheus.CounterVec
	rows, held *prometheus.CounterVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	newCounter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &metrics{
		registry: registry,
		steps: promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
			Name: "waybill_step_seconds", Help: "Time taken by attempts at steps.", Buckets: prometheus.ExponentialBuckets(0.01, 4, 9),
		}, []string{"step", "outcome"}),
		runs: newCounter("waybill_runs_total", "Runs that this worker finished.", "pipeline", "status"),
		rows: newCounter("waybill_rows_total", "Rows of the published runs that this worker finished.", "pipeline", "table", "fate"),
		held: newCounter("waybill_held_files_total", "Files held in the runs that this worker finished.", "pipeline"),
	}
	for method := range reflect.TypeFor[*activities.Activities]().Methods() {
		m.steps.WithLabelValues(method.Name, "done")
		m.steps.WithLabelValues(method.Name, "failed")
	}
	return m
}

// initializeCounters exports a pipeline's counters before they change, since Prometheus's increase() misses a series' first value.
func (m *metrics) initializeCounters(pipeline store.PipelineTables) {
	for _, status := range []ledger.Status{ledger.Succeeded, ledger.Failed, ledger.Cancelled} {
		m.runs.WithLabelValues(pipeline.Pipeline, string(status))
	}
	m.held.WithLabelValues(pipeline.Pipeline)
	for _, table := range pipeline.Tables {
		for _, status := range summary.ListRowStatuses(ledger.Counts{}) {
			m.rows.WithLabelValues(pipeline.Pipeline, table, status.Name)
		}
	}
}

func (w *Worker) serveMetrics(response http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithTimeout(request.Context(), 2*time.Second)
	defer cancel()
	pipelines, err := w.Store.ListActivePipelines(ctx)
	if err != nil {
		slog.Warn("cannot read the pipelines for /metrics", "error", err)
	}
	for _, pipeline := range pipelines {
		w.metrics.initializeCounters(pipeline)
	}
	promhttp.HandlerFor(w.metrics.registry, promhttp.HandlerOpts{}).ServeHTTP(response, request)
}

func (m *metrics) countStep(step string, duration time.Duration, err error) {
	outcome := "done"
	if err != nil {
		outcome = "failed"
	}
	m.steps.WithLabelValues(step, outcome).Observe(duration.Seconds())
}

func (m *metrics) countRun(run activities.Result) {
	m.runs.WithLabelValues(run.Pipeline, string(run.Status)).Inc()
	m.held.WithLabelValues(run.Pipeline).Add(float64(run.HeldFiles))
	if !run.Published {
		return
	}
	for table, counts := range run.Tables {
		for _, status := range summary.ListRowStatuses(counts) {
			m.rows.WithLabelValues(run.Pipeline, table, status.Name).Add(float64(status.Rows))
		}
	}
}

// Handler serves /metrics for Prometheus, and /healthz, which returns 200 while PostgreSQL and Temporal respond.
func (w *Worker) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", w.serveMetrics)
	mux.HandleFunc("GET /healthz", func(response http.ResponseWriter, request *http.Request) {
		ctx, cancel := context.WithTimeout(request.Context(), 3*time.Second)
		defer cancel()
		if w.Store.Pool.Ping(ctx) != nil {
			http.Error(response, "PostgreSQL does not respond", http.StatusServiceUnavailable)
		} else if _, err := w.Temporal.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
			http.Error(response, "Temporal does not respond", http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(response, "ok")
		}
	})
	return mux
}
