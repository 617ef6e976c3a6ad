package origintest

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Proxy forwards TCP connections to a test's server, and can disturb them.
type Proxy struct {
	Address string
	// ByteCount counts what the server has sent.
	ByteCount atomic.Int64
	// ConnectionCount counts the connections that it has accepted.
	ConnectionCount atomic.Int64

	mu          sync.Mutex
	connections map[net.Conn]bool
	isDown      bool
	threshold   int64
	action      func()
}

// StartProxy forwards to the address target until the test ends.
func StartProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener := listen(t)
	p := &Proxy{Address: listener.Addr().String(), connections: map[net.Conn]bool{}}
	t.Cleanup(func() {
		_ = listener.Close()
		p.SetDown(true)
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.forward(client, target)
		}
	}()
	return p
}

func (p *Proxy) forward(client net.Conn, target string) {
	defer client.Close()
	p.ConnectionCount.Add(1)
	p.mu.Lock()
	isDown := p.isDown
	p.connections[client] = true
	p.mu.Unlock()
	if isDown {
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, responseReader{server, p})
}

type responseReader struct {
	server net.Conn
	proxy  *Proxy
}

func (r responseReader) Read(buffer []byte) (int, error) {
	n, err := r.server.Read(buffer)
	p := r.proxy
	p.mu.Lock()
	var action func()
	if p.ByteCount.Add(int64(n)) >= p.threshold {
		action, p.action = p.action, nil
	}
	p.mu.Unlock()
	if action != nil {
		action()
	}
	return n, err
}

// CallAfter calls action once, when the server has sent byteCount more bytes and before the last of them are forwarded.
func (p *Proxy) CallAfter(byteCount int64, action func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.threshold, p.action = p.ByteCount.Load()+byteCount, action
}

// DropConnections closes the open connections.
func (p *Proxy) DropConnections() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for connection := range p.connections {
		_ = connection.Close()
	}
	clear(p.connections)
}

// SetDown closes the open connections and, while isDown, each new one.
func (p *Proxy) SetDown(isDown bool) {
	p.mu.Lock()
	p.isDown = isDown
	p.mu.Unlock()
	p.DropConnections()
}
