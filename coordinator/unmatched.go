package coordinator

import (
	"context"
	"time"

	"github.com/handover-dev/handover/internal/controller"
	"github.com/handover-dev/handover/internal/handovers/protected"
	"github.com/handover-dev/handover/internal/output/status"
)

func (c *coordinator) wakeRules() {
	select {
	case c.rulesDue <- struct{}{}:
	default:
	}
}

// reportUnmatchedRules reports the rules that match nothing, until ctx ends. A standby
// does so too, and so has waited out the patience by the time that it leads.
func (c *coordinator) reportUnmatchedRules(ctx context.Context) {
	var known unmatchedRules
	for ctx.Err() == nil {
		began := time.Now()
		var due <-chan time.Time
		if wake := c.reviewRules(&known, began); !wake.IsZero() {
			due = time.After(time.Until(wake))
		}
		select {
		case <-time.After(controller.RestAfter(time.Since(began))):
		case <-ctx.Done():
		}
		select {
		case <-c.rulesDue:
		case <-due:
		case <-ctx.Done():
		}
	}
}

// unmatchedRules is what the last review found, by the rule's identity.
type unmatchedRules map[string]unmatchedRule

type unmatchedRule struct {
	since    time.Time
	reported bool
}

// reviewRules returns when the patience with a rule ends next, or zero.
func (c *coordinator) reviewRules(known *unmatchedRules, now time.Time) (wake time.Time) {
	patience, found := c.catalog.Config().Guards.Wait(), unmatchedRules{}
	var findings []status.Finding
	for _, miss := range append(c.catalog.Unmatched(c.Namespaces), protected.Unmatched(c.cache, c.catalog.Config())...) {
		rule, seen := (*known)[miss.Rule]
		log := c.Log.With().Str("rule", miss.Name).Str("namespace", miss.Namespace).Logger()
		if !seen {
			rule.since = now
			log.Warn().Str("cause", miss.Message).Msg("the rule matches no Deployment yet")
		}
		if due := rule.since.Add(patience); now.Before(due) {
			if wake.IsZero() || due.Before(wake) {
				wake = due
			}
		} else {
			if findings = append(findings, miss.Finding); !rule.reported {
				log.Warn().Str("reason", miss.Finding.Finding).Msg(miss.Message + " Cure: " + miss.Cure)
			}
			rule.reported = true
		}
		found[miss.Rule] = rule
	}
	*known = found
	c.latest.PutRuleFindings(findings)
	return wake
}
