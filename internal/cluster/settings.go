package cluster

import "fmt"

const settingsFile = `# Waybill rewrites this file at every start. Use ALTER SYSTEM for settings of your own.

# Only a socket, inside this directory.
listen_addresses = ''
port = %s
unix_socket_directories = '.'
unix_socket_permissions = 0700
max_connections = 200

shared_buffers = %dMB
effective_cache_size = %dMB
work_mem = %dMB
maintenance_work_mem = %dMB
dynamic_shared_memory_type = %s
max_locks_per_transaction = 128

# More processes than cores would only slow the steps that run beside a parallel query.
max_parallel_workers_per_gather = %[7]d
max_parallel_maintenance_workers = %[7]d

# Commits are durable. With no replica to feed, a table that is created and filled in one
# transaction skips the log. max_wal_size also bounds the recovery after a crash.
fsync = on
synchronous_commit = on
wal_level = minimal
max_wal_senders = 0
max_wal_size = 2GB
checkpoint_timeout = 15min

# The log is written in large pieces and in the background, so a commit finds little left to do.
wal_buffers = 64MB
wal_writer_delay = 10ms

# Compiling a query costs more than it saves on statements that run once.
jit = off
random_page_cost = 1.1
client_connection_check_interval = 2s

timezone = 'UTC'
log_timezone = 'UTC'
lc_messages = 'C'
log_checkpoints = off
`

// formatSettings sizes the server for bulk loads on a machine with that many bytes of memory and cores.
func formatSettings(memory uint64, cores int) []byte {
	megabytes := func(divisor, lowerBound, upperBound uint64) uint64 {
		return min(max((memory>>20)/divisor, lowerBound), upperBound)
	}
	return fmt.Appendf(nil, settingsFile, port,
		megabytes(8, 128, 1024), megabytes(2, 256, 65536), megabytes(128, 8, 128), megabytes(32, 64, 512), sharedMemoryType, min(cores-1, 4))
}
