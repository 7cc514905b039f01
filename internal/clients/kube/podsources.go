package kube

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// notEnded is a field selector for the pods that take up room.
const notEnded = "status.phase!=Failed,status.phase!=Succeeded"

// PodReports is the source of the pods that a selector matches, leftovers included.
func (c *Client) PodReports(selector string) Source[*PodReport] {
	return sourceOf(c, "pods", c.Typed.CoreV1().Pods, trimPodReport, func(options *metav1.ListOptions) { options.LabelSelector = selector })
}

// livePods reads only metadata, which is enough to count.
func (c *Client) livePods(selector string) Source[*PodReport] {
	trim := func(p *metav1.PartialObjectMetadata) *PodReport {
		r := ownedPod(p)
		if p.DeletionTimestamp != nil {
			r.Detail = &PodDetail{GraceEnds: p.DeletionTimestamp.Time}
		}
		return r
	}
	return sourceOf(c, "pods", c.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace, trim, func(options *metav1.ListOptions) {
		options.LabelSelector, options.FieldSelector = selector, notEnded
	})
}

// PodReportsFromServerCache is PodReports with a list that may be a moment old. It spares etcd,
// from which an API server before Kubernetes 1.31 reads a whole namespace for any selector.
//
// Such a list has no pages, and client-go would hold all of it at once. So it is decoded
// here pod by pod. BenchmarkFailedPods measures the difference.
func (c *Client) PodReportsFromServerCache(selector string) Source[*PodReport] {
	source := c.PodReports(selector)
	source.listAtOnce = func(ctx context.Context, namespace string) ([]*PodReport, string, error) {
		body, err := c.Typed.CoreV1().RESTClient().Get().Namespace(namespace).Resource("pods").SetHeader("Accept", runtime.ContentTypeJSON).
			VersionedParams(&metav1.ListOptions{LabelSelector: selector, ResourceVersion: "0"}, scheme.ParameterCodec).Stream(ctx)
		if err != nil {
			return nil, "", err
		}
		defer func() { _ = body.Close() }()
		return decodePodList(json.NewDecoder(body))
	}
	return source
}

// decodePodList fails on a list that is cut off.
func decodePodList(text *json.Decoder) (pods []*PodReport, version string, err error) {
	var list metav1.ListMeta
	err = eachMember(text, func() error {
		switch key, err := text.Token(); {
		case err != nil:
			return err
		case key == "metadata":
			return text.Decode(&list)
		case key != "items":
			return text.Decode(new(json.RawMessage))
		}
		return eachMember(text, func() error {
			var pod corev1.Pod
			err := text.Decode(&pod)
			pods = append(pods, trimPodReport(&pod))
			return err
		})
	})
	if err != nil {
		return nil, "", fmt.Errorf("cannot decode the API server's list of pods: %w", err)
	}
	return pods, list.ResourceVersion, nil
}

// eachMember calls read for each member of the object or array that comes next. Null has none.
func eachMember(text *json.Decoder, read func() error) error {
	if opening, err := text.Token(); err != nil || opening == nil {
		return err
	}
	for text.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := text.Token()
	return err
}
