package diagnosis

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// sentence ends our words with another program's, which may be anything.
func sentence(ours, theirs string) string {
	if theirs = strings.TrimRight(strings.TrimSpace(plaintext.Clip(theirs)), "."); theirs != "" {
		ours += ": " + theirs
	}
	return plaintext.Printable(ours) + "."
}

func subject(pod *kube.PodReport, c kube.ContainerReport) string {
	if c.Init {
		return fmt.Sprintf("Init container %s of pod %s", c.Name, pod.Name)
	}
	return fmt.Sprintf("Container %s of pod %s", c.Name, pod.Name)
}

// command makes one for kubectl, in the rollout's namespace. Name may be empty.
func (q *inquiry) command(verb, kind, name string) string {
	return strings.TrimSpace(fmt.Sprintf("kubectl %s %s %s", verb, strings.ToLower(kind), name)) + " -n " + q.Namespace
}

// shownByLog points to the log of a container's run.
func (q *inquiry) shownByLog(t trouble, pod *kube.PodReport, c kube.ContainerReport, run status.LogRun) trouble {
	t.Container, t.Log, t.Next = c.Name, run, fmt.Sprintf("kubectl logs %s -c %s -n %s", pod.Name, c.Name, q.Namespace)
	if run == status.PreviousRun {
		t.Next += " --previous"
	}
	return t
}

// curedBy suggests a command that changes something, and keeps one that only looks.
func (q *inquiry) curedBy(t trouble, pod *kube.PodReport, cure string) trouble {
	t.Look, t.Next = cmp.Or(t.Look, t.Next, q.command("describe", "pod", pod.Name)), cure
	return t
}
