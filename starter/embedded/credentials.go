package embedded

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/server/common/config"

	"github.com/waybill-etl/waybill/internal/home"
)

// getCredentialPath returns the file with the private key and the self-signed certificate that every service and
// every client presents and requires. Temporal's internal services support no other authentication than mutual TLS.
func getCredentialPath(dir string) string { return filepath.Join(dir, "credential.pem") }

// ensureCredential creates the credential unless it exists, so that clients that outlive a restart can reconnect.
func ensureCredential(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: clusterName},
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), // RFC 5280's value for no expiry
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.ParseIP(loopback)},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey})), 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

func newServerTLS(credentialPath string) config.RootTLS {
	group := config.GroupTLS{
		Server: config.ServerTLS{CertFile: credentialPath, KeyFile: credentialPath, ClientCAFiles: []string{credentialPath}, RequireClientAuth: true},
		Client: config.ClientTLS{ServerName: loopback, RootCAFiles: []string{credentialPath}},
	}
	return config.RootTLS{Internode: group, Frontend: group}
}

// writeClientConfig writes the address and the credential's path in the format of Temporal's CLI and SDKs.
func writeClientConfig(dir, address string) error {
	path := getCredentialPath(dir)
	settings := envconfig.ClientConfig{Profiles: map[string]*envconfig.ClientConfigProfile{envconfig.DefaultConfigFileProfile: {
		Address:   address,
		Namespace: namespace,
		TLS:       &envconfig.ClientConfigTLS{ClientCertPath: path, ClientKeyPath: path, ServerCACertPath: path},
	}}}
	text, err := settings.ToTOML(envconfig.ClientConfigToTOMLOptions{})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, home.ClientConfigName), text, 0o600)
}
