package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/guards/manifest"
	"github.com/handover-dev/handover/internal/guards/scan"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/text"
)

type checkFlags struct {
	files   []string
	ignore  []string
	config  string
	observe time.Duration
	output  format
}

func checkCommand(t *target) *cobra.Command {
	var f checkFlags
	command := &cobra.Command{
		Use:   "check [-f FILE|DIR|-]...",
		Short: "Look for faults between operators and autoscalers, in a cluster or in files",
		Long: `Run the guards once. With -f they read manifests and need no cluster. Without it they
read the cluster, in all namespaces unless -n names one, and need only the right to list.

The exit code is 0 for no finding, 1 for findings, and 2 if something could not be read.`,
		Example: `  handover check
  handover check -n shop --observe 5m
  handover check -f deploy/ -o json
  helm template shop ./chart | handover check -f -`,
		Annotations: verdicts,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("files go after -f, as in `%s -f %s`", command.CommandPath(), args[0])
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			c := t.view()
			report, err := f.check(command, c)
			if err == nil {
				report.Findings = slices.DeleteFunc(report.Findings, func(found scan.Finding) bool { return slices.Contains(f.ignore, found.Finding.Finding) })
				if len(f.files) == 0 && len(report.Findings) == 0 {
					report.Notes = append(report.Notes, c.IfEmpty(command.Context(), c.Namespace)...)
				}
				err = write(command.OutOrStdout(), f.output, report, renderReport(report))
			}
			return cmp.Or(err, verdictOf(report))
		},
	}
	flags := command.Flags()
	flags.StringArrayVarP(&f.files, "filename", "f", nil, "A file, a folder, or - for standard input; may be repeated")
	flags.StringVar(&f.config, "config", "", "The coordinator's config file, to know the slots that it names")
	flags.StringSliceVar(&f.ignore, "ignore", nil, "Findings to leave out, such as AutoscalerAtMaximum; may be repeated")
	flags.DurationVar(&f.observe, "observe", 0, "Watch the cluster this long, to see fights and churn too")
	flags.VarP(&f.output, "output", "o", "json or yaml")
	flags.BoolP("all-namespaces", "A", false, "All namespaces, which is the default")
	flags.BoolP("recursive", "R", true, "Folders are always read with their subfolders")
	flags.Lookup("recursive").Hidden = true
	return command
}

func (f *checkFlags) check(command *cobra.Command, c *view.Cluster) (scan.Report, error) {
	for _, name := range f.ignore {
		if !slices.Contains(guard.Findings, name) {
			return scan.Report{}, fmt.Errorf("--ignore: %q is no finding; choose from %s", name, strings.Join(guard.Findings, ", "))
		}
	}
	cfg, err := config.Load(f.config)
	switch {
	case err != nil:
		return scan.Report{}, err
	case f.observe < 0:
		return scan.Report{}, errors.New("--observe cannot be negative")
	case len(f.files) > 0 && f.observe > 0:
		return scan.Report{}, errors.New("--observe watches a cluster; leave it out, or leave out -f")
	case len(f.files) > 0:
		// Not the kubeconfig's namespace: the answer must not depend on who asks.
		return scan.Files(manifest.Read(f.files, command.InOrStdin(), cmp.Or(c.Namespace, "default")), cfg), nil
	}
	client, err := c.Client()
	if err != nil {
		return scan.Report{}, fmt.Errorf("%w; to check files, pass -f", err)
	}
	cluster := scan.Cluster{Client: client, Namespace: c.Namespace, Config: cfg}
	if f.observe > 0 {
		return cluster.Observe(command.Context(), f.observe)
	}
	return cluster.Check(command.Context())
}

func verdictOf(report scan.Report) error {
	switch {
	case len(report.Errors) > 0:
		var errs []error
		for _, text := range report.Errors {
			errs = append(errs, errors.New(text))
		}
		return commands.AllOf(errs...)
	case len(report.Findings) > 0:
		return commands.Failed(errors.New(text.Counted(len(report.Findings), "finding")))
	}
	return nil
}

func renderReport(report scan.Report) string {
	var p text.Page
	for _, f := range report.Findings {
		var place string
		if f.File != "" {
			place = fmt.Sprintf("%s:%d: ", f.File, f.Line)
		}
		p.Finding(place, f.Finding)
		p.Line("")
	}
	for _, note := range report.Notes {
		p.Line("Note: " + note)
	}
	if len(report.Notes) > 0 {
		p.Line("")
	}
	if len(report.Findings) == 0 && len(report.Errors) == 0 {
		p.Line("No findings in " + text.Counted(report.Autoscalers, "HPA") + ".")
	}
	return p.String()
}
