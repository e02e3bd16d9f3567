package gaugebox

import (
	"sync"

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
	return unwrap(redact(url), bindings.SendRequest(newRequest(method, url, headers, body)))
}

// Pending is a request that is under way. It ends with the call.
type Pending struct{ wait func() (Response, error) }

// Wait gives what [Request] would have, and the same each time.
func (p Pending) Wait() (Response, error) { return p.wait() }

// StartGet is [StartRequest] for the method GET.
func StartGet(url string, headers map[string]string) Pending {
	return StartRequest("GET", url, headers, nil)
}

// StartRequest is a [Request] that returns at once. Start several and then wait for each, and
// together they take only as long as the slowest.
func StartRequest(method, url string, headers map[string]string, body []byte) Pending {
	subject := redact(url)
	id, err := unwrap(subject, bindings.StartRequest(newRequest(method, url, headers, body)))
	return Pending{sync.OnceValues(func() (Response, error) {
		if err != nil {
			return Response{}, err
		}
		finished := bindings.WaitForTask([]uint32{id})
		if finished.IsNone() {
			return Response{}, &Error{subject, "the request ended with an earlier call", nil}
		}
		answer, err := unwrap(subject, finished.Some().Outcome)
		if err != nil {
			return Response{}, err
		}
		return answer.Response(), nil
	})}
}

func newRequest(method, url string, headers map[string]string, body []byte) bindings.HttpRequest {
	request := bindings.HttpRequest{Method: valid(method), Url: valid(url), Body: body}
	for name, value := range headers {
		request.Headers = append(request.Headers, Header{Name: valid(name), Value: valid(value)})
	}
	return request
}
