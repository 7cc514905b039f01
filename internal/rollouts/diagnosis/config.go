package diagnosis

import (
	"regexp"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// The kubelet's words for a Secret or a ConfigMap that is missing, and for a key that one lacks.
var (
	missingObject = regexp.MustCompile(`(secret|configmap)s? "[a-z0-9.-]+" not found`)
	missingKey    = regexp.MustCompile(`couldn't find key \S+ in (Secret|ConfigMap) [a-z0-9-]+/([a-z0-9.-]+)`)
)

func (q *inquiry) badConfig(pod *kube.PodReport, c kube.ContainerReport) trouble {
	if c.Waiting.Reason != "CreateContainerConfigError" && c.Waiting.Reason != "CreateContainerError" {
		return trouble{}
	}
	return trouble{Cause: BadConfig, Hard: true, Since: q.firstFailure(pod), Next: q.showMissing(c.Waiting.Message), Message: sentence(subject(pod, c)+" cannot be created", c.Waiting.Message)}
}

// showMissing is the command that shows which names or keys there are, or empty if the message is about something else.
func (q *inquiry) showMissing(message string) string {
	if found := missingObject.FindStringSubmatch(message); found != nil {
		return q.command("get", found[1]+"s", "")
	}
	if found := missingKey.FindStringSubmatch(message); found != nil {
		return q.command("describe", found[1], found[2])
	}
	return ""
}
