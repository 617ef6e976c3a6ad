package origintest

import (
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// SFTPPassword is the password of the user "partner".
const SFTPPassword = "sftp-secret-password"

// directoryCacheTime is how long the server may miss a write to its directory. With 0 it would spin.
const directoryCacheTime = 10 * time.Millisecond

// SFTP is `rclone serve sftp`, behind a Proxy.
type SFTP struct {
	*Proxy
	t testing.TB
	// URL is that of Directory, and has no final slash.
	URL, Directory string
	// KeyFile has a private key that may log in.
	KeyFile string
	hostKey ssh.PublicKey
	server  string
}

// writeKey stores a private key in OpenSSH's format, and returns its file and its public key.
func writeKey[Key any](t testing.TB, key Key) (string, ssh.PublicKey) {
	t.Helper()
	block, err := ssh.MarshalPrivateKey(key, "")
	requireNoError(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	requireNoError(t, err)
	return writeTemporaryFile(t, pem.EncodeToMemory(block)), signer.PublicKey()
}

// NewSSHKey returns the file of a new private key, and its public key.
func NewSSHKey(t testing.TB) (string, ssh.PublicKey) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	requireNoError(t, err)
	return writeKey(t, key)
}

func writeTemporaryFile(t testing.TB, data []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file")
	requireNoError(t, os.WriteFile(file, data, 0o600))
	return file
}

// StartSFTP serves an empty directory until the test ends. The server has two host keys, and known_hosts
// gets the one that a client does not prefer by default.
func StartSFTP(t testing.TB) *SFTP {
	t.Helper()
	s := &SFTP{t: t, Directory: t.TempDir(), server: "127.0.0.1:" + findFreePorts(t, 1)[0]}
	preferredKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	requireNoError(t, err)
	preferredKeyFile, _ := writeKey(t, preferredKey)
	var hostKeyFile string
	var userKey ssh.PublicKey
	hostKeyFile, s.hostKey = NewSSHKey(t)
	s.KeyFile, userKey = NewSSHKey(t)
	startServer(t, nil, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.server)
		if err == nil {
			err = conn.Close()
		}
		return err
	}, "rclone", "serve", "sftp", s.Directory, "--addr", s.server, "--user", "partner", "--pass", SFTPPassword, "--key", preferredKeyFile, "--key", hostKeyFile,
		"--authorized-keys", writeTemporaryFile(t, ssh.MarshalAuthorizedKey(userKey)), "--dir-cache-time", directoryCacheTime.String(), "--config", os.DevNull)
	return s.WithNewPort(t)
}

// WithNewPort returns the same server behind another Proxy. To a client that is another origin, with its own variables.
func (s *SFTP) WithNewPort(t testing.TB) *SFTP {
	t.Helper()
	other := *s
	other.t, other.Proxy = t, StartProxy(t, s.server)
	other.URL = "sftp://partner@" + other.Address
	return &other
}

// FormatVariable returns NAME=value for this server alone.
func (s *SFTP) FormatVariable(name, value string) string {
	return name + "_" + strings.NewReplacer(".", "_", ":", "_").Replace(s.Address) + "=" + value
}

// WriteKnownHosts returns the variable for a new known_hosts file that lists the server with key.
func (s *SFTP) WriteKnownHosts(key ssh.PublicKey) string {
	return s.FormatVariable("WAYBILL_SFTP_KNOWN_HOSTS", writeTemporaryFile(s.t, []byte(knownhosts.Line([]string{s.Address}, key)+"\n")))
}

// ListVariables returns the variable by which a client verifies the server, and then that of its password.
func (s *SFTP) ListVariables() []string {
	return []string{s.WriteKnownHosts(s.hostKey), s.FormatVariable("WAYBILL_SFTP_PASSWORD", SFTPPassword)}
}

// WriteFile stores a file whose upload ended a minute ago, so that no run waits for it.
func (s *SFTP) WriteFile(name, text string) {
	s.t.Helper()
	path, modTime := filepath.Join(s.Directory, name), time.Now().Add(-time.Minute)
	requireNoError(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	requireNoError(s.t, os.WriteFile(path, []byte(text), 0o644))
	requireNoError(s.t, os.Chtimes(path, modTime, modTime))
	time.Sleep(directoryCacheTime)
}

// ReadFiles returns the content of each file below directory, by its relative path.
func ReadFiles(t testing.TB, directory string) map[string]string {
	t.Helper()
	files, root := map[string]string{}, os.DirFS(directory)
	requireNoError(t, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(root, path)
		files[path] = string(text)
		return err
	}))
	return files
}
