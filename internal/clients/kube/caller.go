package kube

import (
	"context"
	"os/user"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Caller is who the API server takes us for. Before Kubernetes 1.28 it is the local user's name.
func (c *Client) Caller(ctx context.Context) string {
	if review, err := c.Typed.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{}); err == nil {
		return plaintext.Clip(review.Status.UserInfo.Username)
	}
	if local, err := user.Current(); err == nil {
		return plaintext.Clip(local.Username) + " (local user)"
	}
	return "an unknown user"
}
