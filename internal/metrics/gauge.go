package metrics

import (
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// family is a gauge of workloads, with the names of its labels.
type family struct {
	*prometheus.Desc
	labels []string
}

// labelPairs lets the series of one workload share their labels. Constant metrics each have their own,
// which for 10,000 workloads is most of a scrape's memory.
type labelPairs []*dto.LabelPair

func (known *labelPairs) gauge(f family, value float64, labels []string) prometheus.Metric {
	g := gauge{f.Desc, value, make([]*dto.LabelPair, len(labels))}
	for i, text := range labels {
		at := slices.IndexFunc(*known, func(pair *dto.LabelPair) bool { return pair.GetName() == f.labels[i] && pair.GetValue() == text })
		if at < 0 {
			at, *known = len(*known), append(*known, &dto.LabelPair{Name: &f.labels[i], Value: new(text)})
		}
		g.labels[i] = (*known)[at]
	}
	slices.SortFunc(g.labels, func(a, b *dto.LabelPair) int { return strings.Compare(a.GetName(), b.GetName()) })
	return g
}

type gauge struct {
	desc   *prometheus.Desc
	value  float64
	labels []*dto.LabelPair
}

func (g gauge) Desc() *prometheus.Desc { return g.desc }

func (g gauge) Write(out *dto.Metric) error {
	out.Label, out.Gauge = g.labels, &dto.Gauge{Value: new(g.value)}
	return nil
}
