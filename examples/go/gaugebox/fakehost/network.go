//go:build !wasm

package fakehost

import (
	"strings"

	"example.com/plugin/bindings"
	"example.com/plugin/gaugebox"
	wit "go.bytecodealliance.org/pkg/wit/types"
)

var (
	refused = bindings.MakeIoErrorUnreachable("connection refused")
	broken  = bindings.MakeIoErrorUnreachable("broken pipe")
)

type stream struct {
	address string
	serve   func(written string) string
	unread  string
	closed  bool
}

// HangUp closes the server's end of every stream to an address, as a restart of it would.
func (h *Host) HangUp(address string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, stream := range h.streams {
		stream.closed = stream.closed || stream.address == address
	}
}

// Connections counts the streams that the plugin has ever opened.
func (h *Host) Connections() int {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return len(h.streams)
}

func (c calls) SendRequest(
	request bindings.HttpRequest,
) wit.Result[bindings.HttpResponse, bindings.IoError] {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.Requests = append(c.Requests, request)
	return answer(c, c.Replies, request.Url, refused, same)
}

func (c calls) GetPeer(address string, _ uint32) wit.Result[bindings.Peer, bindings.IoError] {
	return answer(c, c.Peers, address, refused, func(peer gaugebox.Peer) bindings.Peer {
		distrust := wit.None[string]()
		if peer.Distrust != "" {
			distrust = wit.Some(peer.Distrust)
		}
		return bindings.Peer{Certificates: peer.Certificates, Distrust: distrust}
	})
}

func (c calls) Connect(address string, _ uint32) wit.Result[uint32, bindings.IoError] {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	address = strings.TrimPrefix(address, "unix:")
	return answer(c, c.Servers, address, refused, func(serve func(string) string) uint32 {
		c.streams = append(c.streams, &stream{address: address, serve: serve})
		return uint32(len(c.streams) - 1)
	})
}

// Read times out at once if the server has said nothing.
func (c calls) Read(id, mostBytes, _ uint32) wit.Result[[]byte, bindings.IoError] {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	stream := c.streams[id]
	if fault, found := c.Faults[stream.address]; found {
		return wit.Err[[]byte](fault)
	}
	if stream.unread == "" && !stream.closed {
		return wit.Err[[]byte](TimedOut)
	}
	received := stream.unread[:min(int(mostBytes), len(stream.unread))]
	stream.unread = stream.unread[len(received):]
	return ok([]byte(received))
}

func (c calls) Write(id uint32, bytes []byte, _ uint32) wit.Result[wit.Unit, bindings.IoError] {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	stream := c.streams[id]
	if fault, found := c.Faults[stream.address]; found {
		return wit.Err[wit.Unit](fault)
	}
	if stream.closed {
		return wit.Err[wit.Unit](broken)
	}
	stream.unread += stream.serve(string(bytes))
	return ok(wit.Unit{})
}

// FinishWriting does nothing, as the fake servers answer each write.
func (calls) FinishWriting(uint32) {}

func (c calls) Close(id uint32) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.streams[id].closed = true
}
