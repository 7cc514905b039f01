package workload

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/input/config"
)

func missesInAShop(t *testing.T, rules string, watched ...string) []Miss {
	t.Helper()
	cfg, err := config.Parse("handover.yaml", []byte("workloads: ["+rules+"]"))
	if err != nil {
		t.Fatal(err)
	}
	var deployments []*kube.Deployment
	for name, set := range map[string]kube.Labels{
		"blue": "handover.dev/workload=web", "green": "handover.dev/workload=web",
		"cart-a": "app=cart,tenant=one", "cart-b": "app=cart,tenant=one",
	} {
		deployments = append(deployments, &kube.Deployment{Meta: kube.Meta{Namespace: "shop", Name: name}, Labels: set})
	}
	// All of them are another shard's, which must make no difference.
	return indexRules(cfg, labels.Nothing()).unmatched(deployments, watched)
}

func TestARuleThatMissesSaysWhy(t *testing.T) {
	const none, part = "workloads[0] in the config has no effect: ", "workloads[0] in the config matches only in part: "
	for rules, want := range map[string]string{
		"{name: web}, {name: cart, selector: app=cart}":        "",
		"{name: cart, namespace: shop, deployments: [cart-a]}": "",
		"{name: wbe}":                                               none + `no Deployment has the label handover.dev/workload=wbe; did you mean "web"?`,
		"{name: Web}":                                               none + `no Deployment has the label handover.dev/workload=Web; did you mean "web"?`,
		"{name: api}":                                               none + `no Deployment has the label handover.dev/workload=api.`,
		"{name: web2}, {name: web}":                                 none + `no Deployment has the label handover.dev/workload=web2.`,
		"{name: web, namespace: shpo}":                              none + `the namespace "shpo" has no Deployments; did you mean "shop"?`,
		"{name: web, namespace: staging}":                           none + `the namespace "staging" has no Deployments.`,
		"{name: web, deployments: [blue, gren]}":                    part + `there is no Deployment "gren"; did you mean "green"?`,
		"{name: cart, deployments: [cart-a, cart-c]}":               part + `there is no Deployment "cart-c"; did you mean "cart-b"?`,
		"{name: cart, deployments: [left, right]}":                  none + `there is no Deployment "left".`,
		"{name: cart, selector: app=crat}":                          none + `no Deployment matches the selector "app=crat"; did you mean "cart"?`,
		"{name: cart, selector: 'app=cart,tenent=one'}":             none + `no Deployment matches the selector "app=cart,tenent=one"; did you mean "tenant"?`,
		"{name: cart, selector: app=search}":                        none + `no Deployment matches the selector "app=search".`,
		"{selector: app=cart, groupBy: [tenent]}":                   none + `the Deployment cart-a lacks the groupBy label "tenent"; did you mean "tenant"?`,
		"{name: web}, {name: front, deployments: [blue, green]}":    none + `another rule takes the Deployment blue first, for the workload front.`,
		"{name: a, selector: app}, {name: b, deployments: [green]}": "",
	} {
		var got string
		for _, miss := range missesInAShop(t, rules) {
			got += miss.Message
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", rules, got, want)
		}
	}
}

func TestAMistypedNamespaceShowsBesideTheWorkloadThatWasMeant(t *testing.T) {
	miss := missesInAShop(t, "{name: web, namespace: shpo}", "shop")[0]
	got := fmt.Sprintf("%s/%s: %s", miss.Namespace, miss.Workload, miss.Message)
	if want := `shop/web: workloads[0] in the config has no effect: this coordinator does not watch the namespace "shpo"; did you mean "shop"?`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestARuleThatMissesIsKnownByItsPlaceInTheFile(t *testing.T) {
	miss := missesInAShop(t, "{name: blue, protect: true}, {selector: app=search, groupBy: [tenant]}")[0]
	if miss.Name != "workloads[1]" || !strings.HasPrefix(miss.Message, "workloads[1] ") {
		t.Errorf("got %s: %s", miss.Name, miss.Message)
	}
}
