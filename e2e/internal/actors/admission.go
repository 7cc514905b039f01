package actors

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/plane"
)

// SlowAdmission is a webhook that keeps new pods waiting, until its Stop lets them in.
// Meanwhile they are in the making, and no list or watch shows them.
type SlowAdmission struct {
	admission
	waiting atomic.Int64
}

// Waiting returns how many pods it has kept waiting.
func (a *SlowAdmission) Waiting() int { return int(a.waiting.Load()) }

// DelayPods returns once the API server sends a namespace's new pods to the webhook.
func DelayPods(ctx context.Context, p *plane.Plane, namespace string) (*SlowAdmission, error) {
	a := &SlowAdmission{}
	ctx = a.begin(ctx)
	return a, a.admit(ctx, p, namespace, ruleFor(registrationv1.Create, "pods"), func(ctx context.Context) error { return probePod(ctx, p, namespace) },
		func(*admissionv1.AdmissionRequest) (refusal string) {
			a.waiting.Add(1)
			<-ctx.Done()
			return ""
		})
}

// Policy is a webhook that refuses some updates, until its Stop.
type Policy struct{ admission }

// Refuse returns once the API server asks the webhook about updates of a resource in a namespace.
// The probe must make such an update as a dry run. The webhook sees each new object as JSON.
func Refuse(ctx context.Context, p *plane.Plane, namespace, resource, message string, refuses func(object string) bool, probe func(context.Context) error) (*Policy, error) {
	policy := &Policy{}
	return policy, policy.admit(policy.begin(ctx), p, namespace, ruleFor(registrationv1.Update, resource), probe, func(request *admissionv1.AdmissionRequest) string {
		if refuses(string(request.Object.Raw)) {
			return message
		}
		return ""
	})
}

type admission struct {
	lifetime
	dryRuns atomic.Int64
}

// admit serves a webhook, and waits until a probe has reached it.
func (a *admission) admit(ctx context.Context, p *plane.Plane, namespace string, rule registrationv1.RuleWithOperations,
	probe func(context.Context) error, judge func(*admissionv1.AdmissionRequest) (refusal string)) error {
	server := httptest.NewTLSServer(a.handler(judge))
	a.running.Go(func() {
		<-ctx.Done()
		server.Close()
	})
	_, err := p.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(ctx, webhook(namespace, rule, server), metav1.CreateOptions{})
	if err == nil {
		err = await(ctx, "the webhook to be in force", func(ctx context.Context) error {
			if err := probe(ctx); err != nil || a.dryRuns.Load() > 0 {
				return err
			}
			return errors.New("a request was admitted without it")
		})
	}
	if err != nil {
		a.Stop()
	}
	return err
}

func (a *admission) handler(judge func(*admissionv1.AdmissionRequest) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		var refusal string
		if *review.Request.DryRun {
			a.dryRuns.Add(1)
		} else {
			refusal = judge(review.Request)
		}
		review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: refusal == "", Result: &metav1.Status{Message: refusal}}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review) // With no answer the request is admitted too.
	}
}

func probePod(ctx context.Context, p *plane.Plane, namespace string) error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe"}}}}
	_, err := p.Client.CoreV1().Pods(namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

func webhook(namespace string, rule registrationv1.RuleWithOperations, server *httptest.Server) *registrationv1.ValidatingWebhookConfiguration {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: namespace},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name:                    "policy.example.com",
			ClientConfig:            registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: authority},
			NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
			Rules:                   []registrationv1.RuleWithOperations{rule},
			FailurePolicy:           new(registrationv1.Ignore),
			SideEffects:             new(registrationv1.SideEffectClassNone),
			TimeoutSeconds:          new(int32(30)),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}
}

func ruleFor(operation registrationv1.OperationType, resource string) registrationv1.RuleWithOperations {
	return registrationv1.RuleWithOperations{
		Operations: []registrationv1.OperationType{operation},
		Rule:       registrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{resource}},
	}
}
