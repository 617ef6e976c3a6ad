package s3

import "testing"

// SetPartBytes changes the size of a part until the test ends.
func SetPartBytes(t *testing.T, size int64) {
	previous := partBytes
	partBytes = size
	t.Cleanup(func() { partBytes = previous })
}

// ForgetClients makes the next request read the environment again.
func ForgetClients() { clients.Clear() }
