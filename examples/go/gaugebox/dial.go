package gaugebox

import (
	"context"
	"io"
	"math"
	"net"
	"runtime"
	"strings"
	"sync"
	"time"

	"example.com/plugin/bindings"
)

// Dial is [DialContext] with the host's own time limit.
func Dial(network, address string) (net.Conn, error) {
	return DialContext(context.Background(), network, address)
}

// DialContext connects through the host. Give it to a client library as its dialer. The network is
// "tcp" or "unix", and the address must be granted in allow.tcp or allow.unix. With "tcp" it may be
// HOST:PORT, tls://HOST:PORT, for which the host does TLS, or a socket's path.
//
// The connection stays open from call to call. No other goroutine runs while one waits for the
// host, so a wait ends at its deadline and cannot be cancelled. With no deadline, it times out
// after a part of the call's time.
func DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	remote := streamAddr{network, redact(address)}
	switch network {
	case "tcp", "tcp4", "tcp6":
	case "unix":
		address = "unix:" + strings.TrimPrefix(address, "unix:")
	default:
		return nil, &Error{remote.address, "the network must be tcp or unix, not " + network, nil}
	}
	timeout, err := contextTimeoutMs(ctx, remote.address)
	if err != nil {
		return nil, err
	}
	id, err := unwrap(remote.address, bindings.Connect(valid(address), timeout))
	if err != nil {
		return nil, err
	}
	return &stream{id: id, remote: remote}, nil
}

// stream is one of the host's streams as a net.Conn.
type stream struct {
	id     bindings.StreamId
	remote streamAddr

	mutex                       sync.Mutex
	readDeadline, writeDeadline time.Time
	closed                      bool
}

func (s *stream) Read(buffer []byte) (int, error) {
	// The wait stops every goroutine, and another may be about to write what this one awaits.
	runtime.Gosched()
	timeout, err := s.timeoutUntil(&s.readDeadline)
	if err != nil || len(buffer) == 0 {
		return 0, err
	}
	received, err := unwrap(s.remote.address, bindings.Read(s.id, uint32(len(buffer)), timeout))
	if err == nil && len(received) == 0 {
		return 0, io.EOF
	}
	return copy(buffer, received), err
}

func (s *stream) Write(data []byte) (int, error) {
	timeout, err := s.timeoutUntil(&s.writeDeadline)
	if err != nil {
		return 0, err
	}
	if _, err := unwrap(s.remote.address, bindings.Write(s.id, data, timeout)); err != nil {
		return 0, err
	}
	return len(data), nil
}

// CloseWrite tells the other side that nothing more will be written, as that of a net.TCPConn does.
func (s *stream) CloseWrite() error {
	bindings.FinishWriting(s.id)
	return nil
}

func (s *stream) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.closed = true
	bindings.Close(s.id)
	return nil
}

// LocalAddr is empty, as the host does not tell it.
func (s *stream) LocalAddr() net.Addr  { return streamAddr{network: s.remote.network} }
func (s *stream) RemoteAddr() net.Addr { return s.remote }

func (s *stream) SetDeadline(deadline time.Time) error {
	return s.set(deadline, &s.readDeadline, &s.writeDeadline)
}

func (s *stream) SetReadDeadline(deadline time.Time) error {
	return s.set(deadline, &s.readDeadline)
}

func (s *stream) SetWriteDeadline(deadline time.Time) error {
	return s.set(deadline, &s.writeDeadline)
}

func (s *stream) set(deadline time.Time, fields ...*time.Time) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, field := range fields {
		*field = deadline
	}
	return nil
}

func (s *stream) timeoutUntil(deadline *time.Time) (uint32, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed {
		return 0, &Error{s.remote.address, net.ErrClosed.Error(), net.ErrClosed}
	}
	return timeoutMs(*deadline, s.remote.address)
}

type streamAddr struct{ network, address string }

func (a streamAddr) Network() string { return a.network }
func (a streamAddr) String() string  { return a.address }

// timeoutMs gives the time that is left, or for no deadline 0, which asks for the host's default.
func timeoutMs(deadline time.Time, subject string) (uint32, error) {
	if deadline.IsZero() {
		return 0, nil
	}
	left := time.Until(deadline)
	if left <= 0 {
		return 0, timedOut(subject)
	}
	return uint32(min(left.Milliseconds()+1, math.MaxUint32)), nil
}

func contextTimeoutMs(ctx context.Context, subject string) (uint32, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	deadline, _ := ctx.Deadline()
	return timeoutMs(deadline, subject)
}
