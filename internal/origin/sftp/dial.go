package sftp

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/waybill-etl/waybill/internal/fault"
	"github.com/waybill-etl/waybill/internal/origin"
)

// The environment variables, each of which can be given per host.
const (
	keyFileVariable       = "WAYBILL_SFTP_KEY_FILE"
	keyPassphraseVariable = "WAYBILL_SFTP_KEY_PASSPHRASE"
	passwordVariable      = "WAYBILL_SFTP_PASSWORD"
	knownHostsVariable    = "WAYBILL_SFTP_KNOWN_HOSTS"
)

// dialSSH verifies the host, and then logs in. It adds the bytes that the connection receives to receivedBytes.
func dialSSH(ctx context.Context, address origin.Address, receivedBytes *atomic.Int64) (*ssh.Client, error) {
	hostPort := net.JoinHostPort(address.Host, cmp.Or(address.Port, "22"))
	config := &ssh.ClientConfig{User: address.User}
	if err := requireKnownHost(config, address, hostPort); err != nil {
		return nil, err
	}
	closeAgent, err := addAuthMethods(ctx, config, address)
	if err != nil {
		return nil, err
	}
	defer closeAgent()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", hostPort)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	sshConn, channels, requests, err := ssh.NewClientConn(countingConn{conn, receivedBytes}, hostPort, config)
	if err != nil {
		return nil, translateHandshakeError(err, address)
	}
	return ssh.NewClient(sshConn, channels, requests), nil
}

type countingConn struct {
	net.Conn
	receivedBytes *atomic.Int64
}

func (c countingConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	c.receivedBytes.Add(int64(n))
	return n, err
}

// translateHandshakeError makes a refused login permanent, since more attempts may lock the account.
func translateHandshakeError(err error, address origin.Address) error {
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return refusal
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok && mismatch.What == "host key" {
		return fault.NonRetryable("the server has no host key of a type that known_hosts lists for it; if the partner confirms a new key, update that file")
	}
	if message := err.Error(); strings.Contains(message, "unable to authenticate") || strings.Contains(message, "authentication failures") {
		return fault.NonRetryable("the server refused the login of %q; check the worker's %s, %s or SSH agent", address.User, passwordVariable, keyFileVariable)
	}
	return err
}

func requireKnownHost(config *ssh.ClientConfig, address origin.Address, hostPort string) error {
	home, _ := os.UserHomeDir() // without one, the file is reported as missing
	file := cmp.Or(address.GetSetting(knownHostsVariable), filepath.Join(home, "/.ssh/known_hosts"))
	verify, err := knownhosts.New(file)
	if err != nil {
		return fault.NonRetryable("the host cannot be verified: %v; set %s to a known_hosts file that has its key", err, knownHostsVariable)
	}
	// The server must present a type of key that the file has. The mismatch of a dummy key lists them.
	dummyKey, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)) // it fails only for another size
	if mismatch, ok := errors.AsType[*knownhosts.KeyError](verify(hostPort, &net.TCPAddr{}, dummyKey)); ok {
		for _, known := range mismatch.Want {
			if known.Key.Type() == ssh.KeyAlgoRSA {
				config.HostKeyAlgorithms = append(config.HostKeyAlgorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
			}
			config.HostKeyAlgorithms = append(config.HostKeyAlgorithms, known.Key.Type())
		}
	}
	config.HostKeyCallback = func(host string, remote net.Addr, key ssh.PublicKey) error {
		err := verify(host, remote, key)
		subject := fmt.Sprintf("the host key %s %s", key.Type(), ssh.FingerprintSHA256(key))
		switch mismatch, isMismatch := errors.AsType[*knownhosts.KeyError](err); {
		case isMismatch && len(mismatch.Want) == 0:
			return fault.NonRetryable("%s is not in %s; confirm it with the partner, and add it there", subject, file)
		case isMismatch:
			return fault.NonRetryable("%s differs from the one in %s:%d; replace that only if the partner confirms the new key", subject, file, mismatch.Want[0].Line)
		case err != nil:
			return fault.NonRetryable("%s is refused: %v", subject, err)
		}
		return nil
	}
	return nil
}

// addAuthMethods offers the key file and the password or, if there is neither, the keys of the agent.
// A server allows few attempts, which the agent's keys could use up. A host with a credential of its own gets no other.
func addAuthMethods(ctx context.Context, config *ssh.ClientConfig, address origin.Address) (closeAgent func(), err error) {
	keyFile, hasKeyFile := address.LookupHostSetting(keyFileVariable)
	password, hasPassword := address.LookupHostSetting(passwordVariable)
	if password = cmp.Or(address.GetCredentials().Password, password); !hasKeyFile && !hasPassword && password == "" {
		keyFile, password = os.Getenv(keyFileVariable), os.Getenv(passwordVariable)
	}
	if keyFile != "" {
		signer, err := readKey(keyFile, address.GetSetting(keyPassphraseVariable))
		if err != nil {
			return nil, fault.NonRetryable("%s cannot be used: %v", keyFileVariable, err)
		}
		config.Auth = append(config.Auth, ssh.PublicKeys(signer))
	}
	if password != "" {
		config.Auth = append(config.Auth, ssh.Password(password), ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{password}, len(questions)), nil
		}))
	}
	socket := address.GetSetting("SSH_AUTH_SOCK")
	switch {
	case len(config.Auth) > 0:
		return func() {}, nil
	case socket == "":
		return nil, fault.NonRetryable("the worker has no credentials for it; set %s or %s, or start an SSH agent", keyFileVariable, passwordVariable)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, fault.NonRetryable("the SSH agent cannot be reached: %v", err)
	}
	config.Auth = append(config.Auth, ssh.PublicKeysCallback(agent.NewClient(conn).Signers))
	return func() { _ = conn.Close() }, nil
}

func readKey(file, passphrase string) (ssh.Signer, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		// The variable may hold the key itself by mistake, so its value is not quoted.
		return nil, errors.Unwrap(err)
	}
	signer, err := ssh.ParsePrivateKey(text)
	if _, isEncrypted := errors.AsType[*ssh.PassphraseMissingError](err); !isEncrypted {
		return signer, err
	}
	if passphrase == "" {
		return nil, errors.New("the key is encrypted, and " + keyPassphraseVariable + " is not set")
	}
	return ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase))
}
