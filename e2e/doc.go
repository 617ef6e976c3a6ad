// Package e2e tests the built binary against real PostgreSQL and Temporal servers.
package e2e
