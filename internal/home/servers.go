package home

import (
	"context"
	"path/filepath"
)

// ClientConfigName is the file in which the embedded Temporal tells its clients its address and their credential.
const ClientConfigName = "client.toml"

// GetTemporalDir returns the embedded Temporal's directory.
func (h *Home) GetTemporalDir() string { return h.path("temporal") }

// GetClientConfigPath returns the path of ClientConfigName.
func (h *Home) GetClientConfigPath() string {
	return filepath.Join(h.GetTemporalDir(), ClientConfigName)
}

// Servers starts the servers that Waybill uses when none are configured. It is an interface so that
// only a program that wants them pays for linking them.
type Servers interface {
	// Postgres starts the private cluster in dir, or joins it if it is running.
	Postgres(ctx context.Context, dir string) (Database, error)
	// Temporal starts a server on loopback with its history and ClientConfigName in dir. The caller holds the home's lock.
	Temporal(ctx context.Context, dir string) (Server, error)
	// UI serves Temporal's web UI on a loopback port, to clients that have service.UIToken. Port 0 is any free one.
	UI(ctx context.Context, temporalDir string, service Service, port int) (Server, error)
}

// Database is one process's reference to the private PostgreSQL cluster.
type Database interface {
	// URL is the connection string, for pgx and psql alike.
	URL() string
	// Ensure starts the cluster again if it has died.
	Ensure(ctx context.Context) error
	// Close releases the reference, and stops the cluster if no one else holds it.
	Close() error
}

// Server is a server inside this process.
type Server interface {
	// Address is the host and port that it listens on.
	Address() string
	Stop()
}
