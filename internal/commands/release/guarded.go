package release

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubewrite"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/await"
	"github.com/handover-dev/handover/internal/commands/steer"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/drift"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/output/status"
)

// single is a release or a rollback of a guarded Deployment.
type single struct {
	*view.Guarded
	cluster *view.Cluster
	client  *kube.Client
	out     commands.Output
	options await.Options
}

// onGuarded runs a command if the workload is a guarded Deployment, and says whether it is.
func onGuarded(ctx context.Context, c *view.Cluster, out commands.Output, workload status.Filter, options await.Options, run func(single) error) (isGuarded bool, err error) {
	err = exclusive.Retry(ctx, func() error {
		g, err := c.Guarded(ctx, workload)
		if isGuarded = g != nil || err != nil; g == nil {
			return err
		}
		client, _ := c.Client() // it has just read the Deployment
		return run(single{g, c, client, out, options})
	})
	return isGuarded, err
}

func (s single) tell(news string) { s.out.Say(s.Namespace + "/" + s.Name + ": " + news) }

func (s single) release(ctx context.Context, request Request) (err error) {
	if request.File != nil {
		if request.Template, err = request.File.templateOf(s.Namespace, []string{s.Name}, kube.Template.Equal); err != nil {
			return err
		}
	}
	template, err := request.Apply(s.Template())
	if err != nil {
		return err
	}
	next, err := tryTemplate(ctx, s.client, s.Deployment, template, template)
	if err != nil {
		return s.client.Explain(err)
	}
	revision, r := kube.RevisionOf(&next.Spec.Template), s.Record.Release
	switch same := next.Template().Equal(s.Template()); {
	case same && r.Back(), slices.ContainsFunc(s.Record.Rejected, func(rejected record.Revision) bool { return rejected.Version == revision.Version }):
		return fmt.Errorf("this very template was rejected; release another. %s shows why", s.Command("history"))
	case same && r == nil:
		return fmt.Errorf("%s already has this template, so there is nothing to release; to replace its pods all the same, run %s", s.Name, s.Command("release --restart"))
	case same:
		s.tell("this release is under way")
		return s.follow(ctx, revision.Template, false)
	}
	return s.write(ctx, record.VerbRelease, next)
}

func (s single) rollBack(ctx context.Context, further bool) error {
	rec := s.Record
	wanted := len(rec.Good) - 2
	if ended := len(rec.History); rec.Release != nil && (!further || !rec.Release.Back()) {
		return s.turnBack(ctx)
	} else if last := rec.History[max(0, ended-1):]; !further && ended > 0 && (last[0].Outcome != record.Completed || last[0].Asked.Verb == record.VerbRollback) {
		// Neither a job that is run again nor `release || rollback` may take production back by two versions.
		s.tell(fmt.Sprintf("the last release is undone already, and %s serves; nothing to do. To go back one more version, run %s", rec.LastGood().Images, s.Command("rollback --further")))
		return nil
	}
	sets, err := s.client.ListWholeReplicaSets(ctx, s.Deployment)
	if err != nil {
		return s.client.Explain(err)
	}
	at := slices.IndexFunc(sets, func(set kube.WholeReplicaSet) bool {
		return wanted >= 0 && kube.RevisionOf(&set.Spec.Template).Template == rec.Good[wanted].Template
	})
	if at < 0 {
		return fmt.Errorf("no earlier version of deployment/%s is on record; name one with %s", s.Name, s.Command("release --image IMAGE"))
	}
	next, err := tryTemplate(ctx, s.client, s.Deployment, sets[at].Template(), sets[at].Template())
	if err != nil {
		return s.client.Explain(err)
	}
	return s.write(ctx, record.VerbRollback, next)
}

// turnBack writes no template, so a tool that applies the Deployment sees no drift.
func (s single) turnBack(ctx context.Context) error {
	if s.options.DryRun {
		done, _, err := steer.AbortGuarded(s.Guarded)
		if err == nil {
			s.tell("dry run: " + done + ". Nothing was written.")
		}
		return err
	}
	if err := steer.RunGuarded(ctx, s.cluster, s.out, s.Guarded, steer.AbortGuarded, record.VerbRollback, s.options.Reason); err != nil {
		return err
	}
	return s.follow(ctx, s.Record.Template, s.Record.Template != s.Record.LastGood().Template)
}

func (s single) write(ctx context.Context, verb string, next kube.WholeDeployment) error {
	changed := strings.Join(drift.Difference(&s.Spec, &next.Spec), ", ")
	if s.options.DryRun {
		s.tell("would change " + changed + ". Nothing was written.")
		return nil
	}
	writes := exclusive.Command{Client: s.client}
	objects := exclusive.Deployments(s.Deployment)
	writes.Look(objects...)
	statement := exclusive.Stating(writes.Statements(), exclusive.Sign(ctx, s.client, writes.Statements(), verb, s.options.Reason))
	template, err := writes.WriteTemplate(ctx, s.Deployment, next.Template(), []machine.Annotate{statement})
	if err != nil {
		return err
	}
	// The next upgrade by the tool that applies it must meet no conflict.
	if written, err := s.client.Metadata.Resource(kube.DeploymentResource).Namespace(s.Namespace).Get(ctx, s.Name, metav1.GetOptions{}); err == nil {
		objects[0].Owners = s.ManagedFields
		kubewrite.GiveBackFields(ctx, s.client, objects[0].Target, kube.CommandManager, written, false)
	}
	s.tell(verb + " requested: " + changed)
	return s.follow(ctx, template, false)
}

func (s single) follow(ctx context.Context, template string, back bool) error {
	if s.options.NoWait {
		s.out.Say("To follow it: " + s.Command("wait"))
		return nil
	}
	ctx, cancel := commands.Within(ctx, s.options.Timeout)
	defer cancel()
	return await.Rollout(ctx, s.cluster, s.out, view.Deployment(s.Namespace, s.Name), await.Goal{Template: template, TurnedBack: back, Patience: s.options.Patience, NoLogs: s.options.NoLogs})
}
