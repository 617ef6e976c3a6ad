package workers

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/waybill-etl/waybill/internal/freshness"
	"github.com/waybill-etl/waybill/internal/store"
)

// The bounds of a scrape. Senders that are late or have held files are the last to be omitted.
const (
	maxExportedSenders = 10_000
	scrapeTimeout      = 5 * time.Second
)

var (
	senderLabels     = []string{"pipeline", "schema", "table", "sender"}
	lastDeliveryDesc = prometheus.NewDesc("waybill_sender_last_delivery_timestamp_seconds", "When the sender's last delivery loaded.", senderLabels, nil)
	lateDesc         = prometheus.NewDesc("waybill_sender_late", "1 if a sender that has a deadline is late, else 0.", senderLabels, nil)
)

// senderCollector reads the senders' statuses from PostgreSQL at each scrape.
type senderCollector struct {
	store *store.Store
	// mutex limits concurrent scrapes to one connection.
	mutex sync.Mutex
}

func (c *senderCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- lastDeliveryDesc
	descs <- lateDesc
}

// Collect omits the gauges if PostgreSQL does not respond, so that the other metrics are still served.
func (c *senderCollector) Collect(metrics chan<- prometheus.Metric) {
	statuses, err := c.listStatuses()
	if err != nil {
		slog.Warn("cannot read the senders for /metrics", "error", err)
	}
	for _, s := range statuses[:min(len(statuses), maxExportedSenders)] {
		send := func(desc *prometheus.Desc, value float64) {
			metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, s.Pipeline, s.Schema, s.Table, s.Name)
		}
		if s.LastDelivery != nil {
			send(lastDeliveryDesc, float64(s.LastDelivery.LoadedAt.Unix()))
		}
		if s.IsLate {
			send(lateDesc, 1)
		} else if !s.Due.IsZero() {
			send(lateDesc, 0)
		}
	}
}

func (c *senderCollector) listStatuses() (statuses []freshness.Status, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	err = pgx.BeginFunc(ctx, c.store.Pool, func(tx pgx.Tx) error {
		statuses, err = store.ListSenderStatuses(ctx, tx, store.SenderFilter{})
		return err
	})
	return statuses, err
}
