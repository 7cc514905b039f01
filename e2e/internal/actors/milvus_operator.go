package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/handover-dev/handover/e2e/internal/plane"
)

// milvusOperator is both the operator's managed-by label and its field manager.
const milvusOperator = "milvus-operator"

// Behaviour is what a version of the operator does in a rollout with replicas: -1.
type Behaviour int

const (
	// Stalls is versions up to 1.3.5: one new pod, and then a wait for ever.
	Stalls Behaviour = iota
	// MovesReplicas is 1.3.6 on: it raises the new slot to the old one's count, empties the old one
	// when that many are ready, and leaves the HPA where it was.
	MovesReplicas
)

// OperatorOptions tune a simulated Milvus operator.
type OperatorOptions struct {
	Behaviour Behaviour
	// MinReadySeconds goes on each slot. The real operator sets 30.
	MinReadySeconds int32
	// Requeue is the wait after a write, or for pods to settle. The default is 300ms, for a real 15s.
	Requeue time.Duration
	// Resync is the time between passes with no cause. The default is 2s. It stands for the real
	// 10-minute resync, and for the status updates, 30s apart, that wake the real one sooner.
	Resync time.Duration
	// NoPolling drops every requeue and resync once the operator has no scaling of its own left to
	// do. It then notices the end of a rollout only when the Milvus object changes.
	NoPolling bool
}

// MilvusOperator is a simulated operator for one namespace. Like the real one it watches only
// Milvus objects. It writes no status, and does not remove deployment groups that were dropped.
type MilvusOperator struct {
	lifetime
	options     OperatorOptions
	milvuses    dynamic.ResourceInterface
	deployments appsclient.DeploymentInterface
	pods        coreclient.PodInterface
	queue       workqueue.TypedDelayingInterface[cache.ObjectName]

	mu     sync.Mutex
	passes int
	err    error
}

// StartMilvusOperator starts an operator. The CRD must be installed.
func StartMilvusOperator(ctx context.Context, p *plane.Plane, namespace string, options OperatorOptions) (*MilvusOperator, error) {
	options.Requeue = cmp.Or(options.Requeue, 300*time.Millisecond)
	options.Resync = cmp.Or(options.Resync, 2*time.Second)
	o := &MilvusOperator{
		options:     options,
		milvuses:    p.Dynamic.Resource(MilvusResource).Namespace(namespace),
		deployments: p.Client.AppsV1().Deployments(namespace),
		pods:        p.Client.CoreV1().Pods(namespace),
		queue:       workqueue.NewTypedDelayingQueue[cache.ObjectName](),
	}
	ctx = o.begin(ctx)
	context.AfterFunc(ctx, o.queue.ShutDown)
	informer := dynamicinformer.NewFilteredDynamicInformer(p.Dynamic, MilvusResource, namespace, 0, nil, nil).Informer()
	if err := o.follow(ctx, informer, o.queue.Add); err != nil {
		o.Stop()
		return nil, fmt.Errorf("start the Milvus operator in %s (is the CRD installed?): %w", namespace, err)
	}
	o.running.Go(func() { o.work(ctx) })
	return o, nil
}

// Err returns the error of the latest pass, to explain a test that waits in vain.
func (o *MilvusOperator) Err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

// AwaitPasses waits for that many more passes, to show that the operator looked and did nothing.
func (o *MilvusOperator) AwaitPasses(ctx context.Context, count int) error {
	passes := func() int {
		o.mu.Lock()
		defer o.mu.Unlock()
		return o.passes
	}
	for start := passes(); passes() < start+count; {
		if !pause(ctx, 20*time.Millisecond) {
			return fmt.Errorf("the Milvus operator made %d passes, not %d; does it poll? %w", passes()-start, count, ctx.Err())
		}
	}
	return nil
}

// outcome is what a pass leaves to do.
type outcome struct {
	requeue bool // The real operator would come back soon.
	busy    bool // It has writes of its own to come, other than noting the end of a rollout.
}

func (o *MilvusOperator) work(ctx context.Context) {
	for {
		name, stopped := o.queue.Get()
		if stopped {
			return
		}
		next, err := o.reconcile(ctx, name.Name)
		switch {
		case errors.Is(err, errMilvusGone):
			err = nil
		case err != nil:
			o.queue.AddAfter(name, retryDelay)
		case o.options.NoPolling && !next.busy:
		case next.requeue:
			o.queue.AddAfter(name, o.options.Requeue)
		default:
			o.queue.AddAfter(name, o.options.Resync)
		}
		o.mu.Lock()
		o.passes, o.err = o.passes+1, err
		o.mu.Unlock()
		o.queue.Done(name)
	}
}

var errMilvusGone = errors.New("the Milvus object is gone")

func (o *MilvusOperator) reconcile(ctx context.Context, name string) (outcome, error) {
	raw, err := o.milvuses.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && raw.GetDeletionTimestamp() != nil {
		return outcome{}, errMilvusGone
	}
	if err != nil {
		return outcome{}, fmt.Errorf("get Milvus %s: %w", name, err)
	}
	if raw.GetAnnotations()["milvus.io/pause-reconcile"] == "true" {
		return outcome{}, nil
	}
	object, err := parseMilvus(raw)
	if err != nil {
		return outcome{}, err
	}
	var all outcome
	var errs []error
	for _, spec := range object.pairs() {
		next, err := (&pairPass{operator: o, milvus: raw, pairSpec: spec}).run(ctx)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s of Milvus %s: %w", spec.key(), name, err))
		}
		all = outcome{requeue: all.requeue || next.requeue, busy: all.busy || next.busy}
	}
	return all, errors.Join(errs...)
}
