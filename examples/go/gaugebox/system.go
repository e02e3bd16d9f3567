package gaugebox

import "example.com/plugin/bindings"

type (
	Certificate = bindings.Certificate
	ClockStatus = bindings.ClockStatus
)

// Peer is what a TLS server showed of itself.
type Peer struct {
	// Certificates has the server's own first.
	Certificates []Certificate
	// Distrust says why a connection to it would be refused. It is empty for a trusted server.
	Distrust string
}

// GetPeer fetches the certificates of HOST:PORT, which must be granted in allow.tcp or allow.http.
func GetPeer(address string) (Peer, error) {
	peer, err := unwrap(redact(address), bindings.GetPeer(valid(address), 0))
	if err != nil {
		return Peer{}, err
	}
	return Peer{peer.Certificates, peer.Distrust.SomeOr("")}, nil
}

// GetClockStatus tells how well the kernel keeps time. It needs allow.kernel = ["clock"].
func GetClockStatus() (ClockStatus, error) { return unwrap("clock", bindings.GetClockStatus()) }

// KeepNextTick has the next scheduled call made on time, where that of a refresh source may wait
// for a reader. Call it in each Collect while you follow things that can end unseen between calls.
func KeepNextTick() { bindings.KeepNextTick() }
