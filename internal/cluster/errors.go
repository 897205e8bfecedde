package cluster

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// ErrUnknownKind says that the cluster does not serve a kind in that version.
var ErrUnknownKind = errors.New("the cluster does not serve this kind")

// Transient reports whether an error may pass by itself.
func Transient(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return Unreachable(err)
	}
	switch code := status.Status().Code; {
	case code >= http.StatusInternalServerError:
		return !Malformed(err)
	case code == http.StatusForbidden:
		return apierrors.HasStatusCause(err, "NamespaceTerminating") || strings.Contains(err.Error(), "status unknown for quota")
	}
	return isConflict(err) || apierrors.IsTooManyRequests(err)
}

// Unreachable reports whether a request got no answer at all.
func Unreachable(err error) bool {
	_, isNetwork := errors.AsType[net.Error](err)
	return !errors.Is(err, context.Canceled) && (isNetwork || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err))
}

// Malformed reports whether the server refused an object for its own form, and
// not by a policy that might depend on who sends it or where.
func Malformed(err error) bool {
	if err == nil || strings.Contains(err.Error(), "admission webhook") || strings.Contains(err.Error(), "AdmissionPolicy") {
		return false
	}
	// Server-side apply answers an unknown field, or a wrong type, with a 500.
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || strings.Contains(err.Error(), "failed to create typed patch object")
}

// Immutable reports whether the server refused to change a field that is set for good.
func Immutable(err error) bool {
	if !Malformed(err) {
		return false
	}
	for _, phrase := range []string{"immutable", "cannot change", "may not change", "can not change", "updates to", "may not be changed"} {
		if strings.Contains(err.Error(), phrase) {
			return true
		}
	}
	return false
}

// NotFound reports whether an object, or its whole kind, is not there.
func NotFound(err error) bool { return apierrors.IsNotFound(err) || errors.Is(err, ErrUnknownKind) }

func isConflict(err error) bool { return apierrors.IsConflict(err) }
