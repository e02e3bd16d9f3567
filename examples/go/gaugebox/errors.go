package gaugebox

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"example.com/plugin/bindings"
	wit "go.bytecodealliance.org/pkg/wit/types"
)

// Error is a failed call to the host. Where they apply, errors.Is matches it with fs.ErrNotExist,
// fs.ErrPermission, os.ErrDeadlineExceeded and net.ErrClosed. It is a net.Error.
type Error struct {
	// Subject is the path, address or URL. A URL is without its user, password and query.
	Subject string
	Cause   string
	kind    error
}

func (e *Error) Error() string { return e.Subject + ": " + e.Cause }
func (e *Error) Unwrap() error { return e.kind }

// Timeout says whether time ran out.
func (e *Error) Timeout() bool { return e.kind == os.ErrDeadlineExceeded }

// Temporary is [Error.Timeout], for net.Error.
func (e *Error) Temporary() bool { return e.Timeout() }

func timedOut(subject string) *Error {
	return &Error{subject, "no answer in time", os.ErrDeadlineExceeded}
}

func unwrap[T any](subject string, result wit.Result[T, bindings.IoError]) (none T, _ error) {
	if result.IsOk() {
		return result.Ok(), nil
	}
	switch cause := result.Err(); cause.Tag() {
	case bindings.IoErrorNotFound:
		return none, &Error{subject, "not found", fs.ErrNotExist}
	case bindings.IoErrorDenied:
		return none, &Error{subject, cause.Denied(), fs.ErrPermission}
	case bindings.IoErrorTooLarge:
		const tooLarge = "over a size limit, which `gaugebox status` names"
		return none, &Error{subject, tooLarge, nil}
	case bindings.IoErrorTimedOut:
		return none, timedOut(subject)
	case bindings.IoErrorUnreachable:
		return none, &Error{subject, cause.Unreachable(), nil}
	default:
		return none, &Error{subject, cause.Other(), nil}
	}
}

// describe words an error for the operator.
func describe(err error) string {
	text := err.Error()
	if failed := new(url.Error); errors.As(err, &failed) {
		safe := url.Error{Op: failed.Op, URL: redact(failed.URL), Err: failed.Err}
		wording := safe.Error()
		if cause, ok := failed.Err.(*Error); ok {
			wording = cause.Error() // It names the URL already.
		}
		text = strings.Replace(text, failed.Error(), wording, 1)
	}
	// Only package net words an error so. Many libraries keep its text and drop its type.
	if strings.Contains(text, "dial tcp") || strings.Contains(text, "dial unix") {
		text += " (net.Dial reaches nothing from a plugin: use gaugebox.Dial or" +
			" gaugebox.DialContext as the dialer, and http.DefaultTransport for HTTP)"
	}
	return text
}

// redact drops the parts of a URL or an address that may be secret, even if it does not parse.
func redact(address string) string {
	start := 0
	if scheme, _, found := strings.Cut(address, "://"); found {
		start = len(scheme + "://")
	}
	rest := address[start:]
	user := strings.LastIndexByte(rest, '@') + 1
	if start > 0 && strings.ContainsAny(rest[:user], "/?#") {
		return "a request" // The @ may end a password that holds one of those.
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	authority, _, _ := strings.Cut(rest, "/")
	return address[:start] + rest[strings.LastIndexByte(authority, '@')+1:]
}

// valid repairs text, as the host traps on a string that is not UTF-8.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
