package embedded

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
)

var errPortTaken = errors.New("another program bound its port")

// ports holds the loopback port of each of the server's services.
type ports map[primitives.ServiceName]int

// choosePorts finds free ports. The frontend keeps its last one if it can, so that clients that
// outlive a restart find it again.
func choosePorts(dir string) (ports, error) {
	portFile := filepath.Join(dir, "port")
	lastPort, _ := os.ReadFile(portFile)
	chosen := ports{}
	// The frontend is first in the list, so the saved port is not given to another service.
	for _, name := range temporal.DefaultServices {
		service, preferredPort := primitives.ServiceName(name), 0
		if service == primitives.FrontendService {
			preferredPort, _ = strconv.Atoi(string(lastPort))
		}
		listener, err := net.Listen("tcp", formatLoopbackAddress(preferredPort))
		if err != nil {
			listener, err = net.Listen("tcp", formatLoopbackAddress(0))
		}
		if err != nil {
			return nil, err
		}
		defer listener.Close() // only once all are chosen, so that they differ
		chosen[service] = listener.Addr().(*net.TCPAddr).Port
	}
	return chosen, os.WriteFile(portFile, []byte(strconv.Itoa(chosen[primitives.FrontendService])), 0o600)
}

func (p ports) getFrontendAddress() string {
	return formatLoopbackAddress(p[primitives.FrontendService])
}

// buildStaticHosts lists the address of each service, so that no membership protocol is needed.
func (p ports) buildStaticHosts() map[primitives.ServiceName]static.Hosts {
	hosts := map[primitives.ServiceName]static.Hosts{}
	for service, port := range p {
		hosts[service] = static.SingleLocalHost(formatLoopbackAddress(port))
	}
	return hosts
}

func (p ports) buildServiceConfigs() map[string]config.Service {
	services := map[string]config.Service{}
	for service, port := range p {
		services[string(service)] = config.Service{RPC: config.RPC{GRPCPort: port, BindOnIP: loopback}}
	}
	return services
}

func formatLoopbackAddress(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }
