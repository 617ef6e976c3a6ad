package embedded

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.temporal.io/server/temporal"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

// listListeningPorts returns the TCP ports on which a process listens.
func listListeningPorts(t *testing.T, pid int) (ports []int) {
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	requireNoError(t, err)
	isOwned := map[string]bool{}
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		isOwned[target] = true
	}
	for _, name := range []string{"tcp", "tcp6"} {
		table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, name))
		for line := range strings.Lines(string(table)) {
			const listening = "0A"
			if fields := strings.Fields(line); fields[3] == listening && isOwned["socket:["+fields[9]+"]"] {
				var port int
				_, err := fmt.Sscanf(strings.Split(fields[1], ":")[1], "%X", &port)
				requireNoError(t, err)
				ports = append(ports, port)
			}
		}
	}
	return ports
}

func TestEveryPortRequiresTheCredential(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := startServerProcess(t, dir)
	info, err := os.Stat(getCredentialPath(dir))
	requireNoError(t, err)
	assertEqual(t, "the credential's mode", info.Mode(), 0o600)

	own := loadClientOptions(t, dir).ConnectionOptions.TLS
	otherPath := getCredentialPath(t.TempDir())
	requireNoError(t, ensureCredential(otherPath))
	other, err := tls.LoadX509KeyPair(otherPath, otherPath)
	requireNoError(t, err)
	ports := listListeningPorts(t, server.cmd.Process.Pid)
	if len(ports) < 3 || len(ports) > len(temporal.DefaultServices) {
		t.Errorf("the server listens on the ports %v", ports)
	}
	for _, port := range ports {
		isServed := map[string]bool{}
		for name, transport := range map[string]credentials.TransportCredentials{
			"plain text":     insecure.NewCredentials(),
			"no certificate": credentials.NewTLS(&tls.Config{RootCAs: own.RootCAs}),
			"another home":   credentials.NewTLS(&tls.Config{RootCAs: own.RootCAs, Certificates: []tls.Certificate{other}}),
			"this home":      credentials.NewTLS(own),
		} {
			conn, err := grpc.NewClient(formatLoopbackAddress(port), grpc.WithTransportCredentials(transport))
			requireNoError(t, err)
			_, err = grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
			isServed[name] = status.Code(err) != codes.Unavailable
			requireNoError(t, conn.Close())
		}
		assertEqual(t, fmt.Sprint("clients served on port ", port), isServed, map[string]bool{"plain text": false, "no certificate": false, "another home": false, "this home": true})
	}
}
