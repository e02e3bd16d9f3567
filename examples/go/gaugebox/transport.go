// net/http adds megabytes, so gaugebox.mk sets this tag only for a plugin that imports it anyway.
//go:build gaugebox_http || !wasm

package gaugebox

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"example.com/plugin/bindings"
)

// The default transport stays an *http.Transport, as libraries assert that in order to clone it.
// A clone loses the registered protocols but keeps the dialers, which lead to the host too.
func init() {
	transport := http.DefaultTransport.(*http.Transport)
	for _, scheme := range []string{"http", "https", "unix"} {
		transport.RegisterProtocol(scheme, hostTransport{})
	}
	transport.DialContext = relayDialer("http", ":80")
	transport.DialTLSContext = relayDialer("https", ":443")
	transport.Proxy = nil
	transport.ForceAttemptHTTP2 = false
	transport.DisableCompression = true
}

// hostTransport is an http.RoundTripper over the host's send-request.
type hostTransport struct{}

func (hostTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	raw, err := toHostRequest(request)
	if err != nil {
		return nil, err
	}
	reply, err := unwrap(redact(raw.Url), bindings.SendRequest(raw))
	if err != nil {
		return nil, err
	}
	response := &http.Response{
		Status:     fmt.Sprint(reply.Status, " ", http.StatusText(int(reply.Status))),
		StatusCode: int(reply.Status),
		Proto:      "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header:        http.Header{},
		Body:          io.NopCloser(bytes.NewReader(reply.Body)),
		ContentLength: int64(len(reply.Body)),
		Request:       request,
	}
	for _, header := range reply.Headers {
		response.Header.Add(header.Name, header.Value)
	}
	if request.Method == http.MethodHead {
		length := response.Header.Get("Content-Length")
		if response.ContentLength, err = strconv.ParseInt(length, 10, 64); err != nil {
			response.ContentLength = -1 // To net/http this means unknown.
		}
	}
	return response, nil
}

func toHostRequest(request *http.Request) (raw bindings.HttpRequest, err error) {
	if request.Body != nil {
		defer request.Body.Close()
		if raw.Body, err = io.ReadAll(request.Body); err != nil {
			return raw, err
		}
	}
	url := *request.URL
	url.User, url.Fragment = nil, "" // http.Client has made a header of the user.
	raw.Method, raw.Url = valid(cmp.Or(request.Method, http.MethodGet)), valid(url.String())
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		for _, value := range request.Header[name] {
			raw.Headers = append(raw.Headers, Header{Name: valid(name), Value: valid(value)})
		}
	}
	if request.Host != "" && request.Host != url.Host {
		// The host refuses it and says why, where leaving it out would ask another site.
		raw.Headers = append(raw.Headers, Header{Name: "Host", Value: valid(request.Host)})
	}
	raw.TimeoutMs, err = contextTimeoutMs(request.Context(), redact(raw.Url))
	return raw, err
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// relayDialer makes connections that take one request each, and pass it to the host.
func relayDialer(scheme, defaultPort string) dialFunc {
	return func(_ context.Context, _, address string) (net.Conn, error) {
		client, server := net.Pipe()
		replies, replyWriter := io.Pipe()
		go func() {
			defer server.Close()
			host := strings.TrimSuffix(address, defaultPort)
			replyWriter.CloseWithError(relay(scheme, host, server, replyWriter))
		}()
		return relayConn{client, replies}, nil
	}
}

func relay(scheme, host string, from io.Reader, to io.Writer) error {
	request, err := http.ReadRequest(bufio.NewReader(from))
	if err != nil {
		return err
	}
	request.URL.Scheme, request.URL.Host = scheme, host
	response, err := hostTransport{}.RoundTrip(request)
	if err != nil {
		return err
	}
	response.Close = true
	return response.Write(to)
}

// relayConn reads from an io.Pipe, which unlike a net.Pipe can carry the host's error.
type relayConn struct {
	net.Conn
	replies *io.PipeReader
}

func (c relayConn) Read(buffer []byte) (int, error) { return c.replies.Read(buffer) }

func (c relayConn) Close() error {
	c.replies.Close()
	return c.Conn.Close()
}
