package manifest

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/handover-dev/handover/internal/guards/guard"
)

// utilizations lists the targets of an HPA that are shares of a request.
func utilizations(hpa *yaml.Node) (found []guard.Utilization) {
	metrics := items(at(hpa, "spec", "metrics"))
	// autoscaling/v1 keeps its other metrics in an annotation. With none at all, the default is CPU.
	if at(hpa, "spec", "targetCPUUtilizationPercentage") != nil ||
		len(metrics) == 0 && at(hpa, "metadata", "annotations", "autoscaling.alpha.kubernetes.io/metrics") == nil {
		return []guard.Utilization{{Resource: "cpu"}}
	}
	for _, metric := range metrics {
		for _, source := range []string{"resource", "containerResource"} {
			if at(metric, source, "target", "averageUtilization") != nil {
				found = append(found, guard.Utilization{Resource: textAt(metric, source, "name"), Container: textAt(metric, source, "container")})
			}
		}
	}
	return found
}

// containers lists those that run for a pod's whole life.
func containers(pod *yaml.Node) (found []guard.Container) {
	for _, list := range []string{"containers", "initContainers"} {
		for _, c := range items(at(pod, list)) {
			if list == "containers" || textAt(c, "restartPolicy") == "Always" {
				found = append(found, guard.Container{Name: textAt(c, "name"), Line: c.Line, Partial: at(c, "image") == nil, Requests: requests(c)})
			}
		}
	}
	return found
}

// requests counts limits too: the API server makes one the request where that is absent.
func requests(holder *yaml.Node) []string {
	return keysUnder(at(holder, "resources"), "requests", "limits")
}

// defaultRequests are those that a LimitRange gives. The API server fills defaultRequest from any of the others.
func defaultRequests(limitRange *yaml.Node) (found []string) {
	for _, limit := range items(at(limitRange, "spec", "limits")) {
		if textAt(limit, "type") == "Container" {
			found = append(found, keysUnder(limit, "defaultRequest", "default", "max", "min")...)
		}
	}
	return found
}

func keysUnder(node *yaml.Node, mappings ...string) (found []string) {
	for _, mapping := range mappings {
		found = slices.AppendSeq(found, maps.Keys(fields(at(node, mapping))))
	}
	return found
}
