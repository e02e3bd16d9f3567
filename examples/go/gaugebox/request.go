package gaugebox

import (
	"example.com/plugin/bindings"
)

type (
	Header   = bindings.Header
	Response = bindings.HttpResponse
)

// Get is [Request] for the method GET.
func Get(url string, headers map[string]string) (Response, error) {
	return Request("GET", url, headers, nil)
}

// Request sends an HTTP request to a URL granted in allow.http. Any status is a success.
func Request(method, url string, headers map[string]string, body []byte) (Response, error) {
	request := bindings.HttpRequest{Method: valid(method), Url: valid(url), Body: body}
	for name, value := range headers {
		request.Headers = append(request.Headers, Header{Name: valid(name), Value: valid(value)})
	}
	return unwrap(redact(url), bindings.SendRequest(request))
}
