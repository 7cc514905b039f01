// Flux runs Flux's own applier and health check for the scenarios. It is a module of its own,
// so that their dependencies stay out of Handover's.
//
// It answers each JSON request on its input with one JSON answer.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/jsondiff"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type request struct {
	Apply, Judge []*unstructured.Unstructured
	Ignore       []jsondiff.IgnoreRule
}

type answer struct {
	// Changed names the objects that were written, and Health has a status for each judged one.
	Changed, Health []string
	Error           string
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: flux KUBECONFIG")
	}
	if err := serve(os.Args[1]); !errors.Is(err, io.EOF) {
		log.Fatal(err)
	}
}

func serve(kubeconfig string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	cluster, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	applier := ssa.NewResourceManager(cluster, nil, ssa.Owner{Field: "kustomize-controller", Group: "kustomize.toolkit.fluxcd.io"})
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var r request
		if err := in.Decode(&r); err != nil {
			return err
		}
		a, err := r.answer(applier)
		if err != nil {
			a.Error = err.Error()
		}
		if err := out.Encode(a); err != nil {
			return err
		}
	}
}

func (r request) answer(applier *ssa.ResourceManager) (a answer, err error) {
	for _, object := range r.Judge {
		result, err := status.Compute(object)
		if err != nil {
			return a, err
		}
		a.Health = append(a.Health, result.Status.String())
	}
	options := ssa.DefaultApplyOptions()
	options.DriftIgnoreRules = r.Ignore
	changes, err := applier.ApplyAll(context.Background(), r.Apply, options)
	if err != nil {
		return a, err
	}
	for _, change := range changes.Entries {
		if change.Action != ssa.UnchangedAction {
			a.Changed = append(a.Changed, change.Subject)
		}
	}
	return a, nil
}
