package coordinator

import (
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/handovers/protected"
	"github.com/handover-dev/handover/internal/keys"
)

// A protection and a pair may come to have one name, and with it one place in the status.
func TestANameThatPassesBetweenAProtectionAndAPairStaysListed(t *testing.T) {
	c := standby(t, Options{})
	end, over := beginTerm(t, c)
	defer func() { end(); <-over }()
	work := func() {
		for c.queue.Len() > 0 {
			key, _ := c.queue.Get()
			if err := c.reconcile(t.Context(), key); err != nil {
				t.Fatal(err)
			}
			c.queue.Done(key)
		}
	}
	put := func(name string, d kube.Deployment) {
		d.Meta = kube.Meta{Namespace: "shop", Name: name, UID: name}
		c.handlers().Deployment(c.cache.Deployments.Put(&d), &d)
	}
	hpa := &kube.HPA{Meta: kube.Meta{Namespace: "shop", Name: "web", UID: "hpa"}}
	hpa.Spec.ScaleTargetRef = autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "web"}
	c.cache.HPAs.Put(hpa)
	put("web", kube.Deployment{Annotations: map[string]string{keys.Protect: "true"}})
	work()

	put("blue", kube.Deployment{Labels: keys.Workload + "=web"})
	put("green", kube.Deployment{Labels: keys.Workload + "=web"})
	work()
	c.enqueue(protected.KeyOf(hpa))
	work()
	if pair := c.latest.Workload("shop", "web"); pair == nil || pair.IsProtection() || c.latest.Workload("shop", "deployment.web") == nil {
		t.Errorf("the pair and the protection are not both listed; web is %v", pair)
	}
}
