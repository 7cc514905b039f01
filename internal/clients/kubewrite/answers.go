package kubewrite

import (
	"errors"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Denied says that the API server has judged a write and turned it down: for a missing
// right, by a policy, or as invalid. The object is surely as it was read.
func Denied(err error) bool {
	return answeredWith(err, http.StatusBadRequest, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity)
}

// Outdated says that a write changed nothing because its object had changed first.
func Outdated(err error) bool { return answeredWith(err, http.StatusConflict, http.StatusNotFound) }

func answeredWith(err error, codes ...int32) bool {
	var answer apierrors.APIStatus
	return errors.As(err, &answer) && slices.Contains(codes, answer.Status().Code)
}
