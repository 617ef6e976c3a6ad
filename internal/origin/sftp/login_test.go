package sftp_test

import (
	"cmp"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/waybill-etl/waybill/internal/origin/origintest"
	"github.com/waybill-etl/waybill/internal/origin/remote"
	"github.com/waybill-etl/waybill/internal/origin/sftp"
)

func TestLogin(t *testing.T) {
	server := origintest.StartSFTP(t)
	server.WriteFile("a.csv", "text")
	keyText, readErr := os.ReadFile(server.KeyFile)
	key, parseErr := ssh.ParseRawPrivateKey(keyText)
	encryptedKey, encryptErr := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("key-secret"))
	home, keyring := t.TempDir(), agent.NewKeyring()
	encryptedKeyFile, agentSocket := filepath.Join(home, "key"), filepath.Join(home, "agent")
	listener, listenErr := net.Listen("unix", agentSocket)
	if err := cmp.Or(readErr, parseErr, encryptErr, listenErr, keyring.Add(agent.AddedKey{PrivateKey: key}),
		os.WriteFile(encryptedKeyFile, pem.EncodeToMemory(encryptedKey), 0o600), os.Mkdir(home+"/.ssh", 0o700)); err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = agent.ServeAgent(keyring, conn) // it ends when the client disconnects
		}
	}()
	otherKeyFile, otherKey := origintest.NewSSHKey(t)

	const password = "WAYBILL_SFTP_PASSWORD=" + origintest.SFTPPassword
	for name, test := range map[string]struct {
		general, perHost []string
		// knownHosts is "" for the server's key in a file of its own.
		knownHosts, expectedError string
	}{
		"password":             {general: []string{password}},
		"password of the host": {general: []string{"WAYBILL_SFTP_PASSWORD=wrong-secret", "WAYBILL_SFTP_KEY_FILE=/nonexistent"}, perHost: []string{password}},
		"key file":             {general: []string{"WAYBILL_SFTP_KEY_FILE=" + server.KeyFile}},
		"encrypted key file":   {perHost: []string{"WAYBILL_SFTP_KEY_FILE=" + encryptedKeyFile, "WAYBILL_SFTP_KEY_PASSPHRASE=key-secret"}},
		"agent":                {general: []string{"SSH_AUTH_SOCK=" + agentSocket}},
		"default known_hosts":  {general: []string{password}, knownHosts: "home"},

		"no credentials":        {expectedError: "has no credentials"},
		"wrong password":        {general: []string{"WAYBILL_SFTP_PASSWORD=wrong-secret"}, expectedError: `refused the login of "partner"`},
		"wrong key of the host": {general: []string{password}, perHost: []string{"WAYBILL_SFTP_KEY_FILE=" + otherKeyFile}, expectedError: "refused the login"},
		"no passphrase":         {general: []string{"WAYBILL_SFTP_KEY_FILE=" + encryptedKeyFile}, expectedError: "WAYBILL_SFTP_KEY_PASSPHRASE is not set"},
		"key in its variable":   {general: []string{"WAYBILL_SFTP_KEY_FILE=secret"}, expectedError: "no such file"},
		"wrong host key":        {general: []string{password}, knownHosts: "wrong", expectedError: "differs from the one in"},
		"unknown host":          {general: []string{password, "WAYBILL_SFTP_KNOWN_HOSTS=" + os.DevNull}, knownHosts: "none", expectedError: "is not in /dev/null"},
		"no known_hosts":        {general: []string{password, "HOME=/nonexistent"}, knownHosts: "none", expectedError: "cannot be verified"},
	} {
		t.Run(name, func(t *testing.T) {
			s := server.WithNewPort(t)
			for _, variable := range append([]string{"SSH_AUTH_SOCK=", "WAYBILL_SFTP_PASSWORD=", "WAYBILL_SFTP_KEY_FILE=", "WAYBILL_SFTP_KNOWN_HOSTS=", "HOME=" + home}, test.general...) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			for _, variable := range test.perHost {
				name, value, _ := strings.Cut(variable, "=")
				origintest.Setenv(t, s.FormatVariable(name, value))
			}
			switch knownHosts := s.ListVariables()[0]; test.knownHosts {
			case "":
				origintest.Setenv(t, knownHosts)
			case "wrong":
				origintest.Setenv(t, s.WriteKnownHosts(otherKey))
			case "home":
				if _, file, _ := strings.Cut(knownHosts, "="); os.Rename(file, home+"/.ssh/known_hosts") != nil {
					t.Fatal("cannot move known_hosts")
				}
			}
			object, err := remote.Stat(t.Context(), sftp.Storage{}, s.URL+"/a.csv")
			if test.expectedError == "" && (err != nil || object.Size != 4) ||
				test.expectedError != "" && (err == nil || !strings.Contains(err.Error(), test.expectedError) || strings.Contains(err.Error(), "secret")) {
				t.Errorf("Stat gives %+v and the error %v, expected %q", object, err, test.expectedError)
			}
		})
	}
}
