// Package embedded holds the servers that Waybill starts when none are configured: a private
// PostgreSQL cluster, the Temporal server and its web UI. It is large, so only a program's main
// package imports it.
package embedded

import (
	"context"

	"github.com/waybill-etl/waybill/internal/cluster"
	"github.com/waybill-etl/waybill/internal/home"
)

const loopback = "127.0.0.1"

// Servers starts the embedded servers.
type Servers struct{}

var _ home.Servers = Servers{}

// Postgres starts the private cluster in dir, or joins it if it is running.
func (Servers) Postgres(ctx context.Context, dir string) (home.Database, error) {
	database, err := cluster.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	return database, nil
}
