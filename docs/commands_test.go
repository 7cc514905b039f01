package docs

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/handover-dev/handover/internal/cli"
)

func namesOf(flags *pflag.FlagSet) (names []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, "--"+flag.Name)
		}
	})
	return names
}

func TestCommandsAndTheirFlags(t *testing.T) {
	documented := map[string][]string{}
	var documentedNames, names []string
	for _, r := range rows(t, "reference.md", "Command") {
		name, _, _ := strings.Cut(r.code("Command")[0], " ")
		documentedNames, documented[name] = append(documentedNames, name), r.code("Its own flags")
	}
	documented["run"] = listed(t, "reference.md", "Flag")

	root := cli.Tree()
	common := listed(t, "reference.md", "Common flag")
	mustAgree(t, "the common flags in reference.md", common, namesOf(root.PersistentFlags()))
	for _, command := range root.Commands() {
		name := command.Name()
		names = append(names, name)
		want := slices.Concat(documented[name], common)
		if command.Flags().Lookup("address") != nil {
			want = append(want, listed(t, "reference.md", "Shared flag")...)
		}
		mustAgree(t, "the row of "+name+" in reference.md", want, append(namesOf(command.LocalFlags()), common...))
	}
	mustAgree(t, "the commands in reference.md", documentedNames, names)
}

func TestDefaultsOfRun(t *testing.T) {
	run, _, err := cli.Tree().Find([]string{"run"})
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range rows(t, "reference.md", "Flag") {
		flag := run.Flags().Lookup(strings.TrimPrefix(r.code("Flag")[0], "--"))
		if stated := r.code("Default"); flag != nil && stated != nil && stated[0] != flag.DefValue {
			t.Errorf("reference.md says that --%s is %s by default, but it is %s", flag.Name, stated[0], flag.DefValue)
		}
	}
}

var (
	// typed finds a command at the start of a line, of a code span or of a pipe's stage.
	typed     = regexp.MustCompile("(?m)(?:^|^\\$ |`|\\| )handover ([a-z]+(?: [^`|#&\n]*)?)")
	typedFlag = regexp.MustCompile(` --?([a-zA-Z][\w-]*)`)
	// Prose may begin a line with the word "handover" too.
	anyCode = regexp.MustCompile("(?s)(```.*?```|`[^`\n]+`)")
)

func TestEachCommandThatAPageShowsExists(t *testing.T) {
	root := cli.Tree()
	root.InitDefaultCompletionCmd()
	for _, page := range append(files(t, "docs", ".md"), "../README.md") {
		for _, line := range matches(typed, strings.Join(matches(anyCode, read(t, page)), "\n")) {
			command, _, err := root.Find(strings.Fields(line)[:1])
			if err != nil {
				t.Errorf("%s: handover %s: %v", page, line, err)
				continue
			}
			command.InitDefaultHelpFlag()
			for _, name := range matches(typedFlag, line) {
				if flags := command.Flags(); flags.Lookup(name) == nil && (len(name) > 1 || flags.ShorthandLookup(name) == nil) {
					t.Errorf("%s: handover %s: there is no flag %s", page, line, name)
				}
			}
		}
	}
}
