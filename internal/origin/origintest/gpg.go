package origintest

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/testenv"
)

// PGPPassphrase protects the key "receiver".
const PGPPassphrase = "pgp-secret-passphrase"

// GnuPG is a key ring with the keys "receiver", "partner" and "stranger".
type GnuPG struct {
	t    testing.TB
	home string
	// KeyFile has the private key of the receiver, and SignersFile the public key of the partner.
	KeyFile, SignersFile string
}

// NewGnuPG creates the keys, and stops GnuPG's agent when the test ends.
func NewGnuPG(t testing.TB) *GnuPG {
	t.Helper()
	// The path of the agent's socket must be short.
	home, err := os.MkdirTemp("", "gpg-")
	requireNoError(t, err)
	g, gpgconf := &GnuPG{t: t, home: home}, testenv.Program(t, "gpgconf")
	t.Cleanup(func() {
		requireNoError(t, exec.Command(gpgconf, "--homedir", home, "--kill", "all").Run())
		_ = os.RemoveAll(home)
	})
	requireNoError(t, os.WriteFile(home+"/gpg-agent.conf", []byte("s2k-count 65536\n"), 0o600))
	for name, passphrase := range map[string]string{"receiver": PGPPassphrase, "partner": "", "stranger": ""} {
		g.Run("", "--passphrase", passphrase, "--quick-generate-key", name, "future-default", "default", "never")
	}
	g.KeyFile = writeTemporaryFile(t, []byte(g.Run("", "--passphrase", PGPPassphrase, "--armor", "--export-secret-keys", "receiver")))
	g.SignersFile = writeTemporaryFile(t, []byte(g.Run("", "--armor", "--export", "partner")))
	return g
}

// Run runs gpg on input, and returns its output.
func (g *GnuPG) Run(input string, args ...string) string {
	g.t.Helper()
	command := exec.Command(testenv.Program(g.t, "gpg"), append([]string{"--homedir", g.home, "--batch", "--pinentry-mode", "loopback", "--trust-model", "always",
		"--disable-dirmngr", "--no-auto-key-locate"}, args...)...)
	var stderr bytes.Buffer
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		g.t.Fatalf("gpg %v: %v\n%s", args, err, &stderr)
	}
	return string(output)
}

// Encrypt encrypts text for the receiver, and signs it unless signer is empty.
func (g *GnuPG) Encrypt(text, signer string, args ...string) string {
	g.t.Helper()
	if signer != "" {
		args = append(args, "--sign", "--local-user", signer)
	}
	return g.Run(text, append(args, "--encrypt", "--recipient", "receiver")...)
}
