// Command dashboards writes the Grafana dashboards as JSON into the chart.
// Run it with `go generate ./deploy/dashboards`.
package main

//go:generate go run .

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// folder is relative to this package, where go generate and go test both run.
const folder = "../helm/handover/files/dashboards"

func main() {
	if err := write(); err != nil {
		fmt.Fprintln(os.Stderr, "dashboards:", err)
		os.Exit(1)
	}
}

func write() error {
	files, err := render()
	if err != nil {
		return err
	}
	for path, text := range files {
		if err := os.WriteFile(path, text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// render returns the text of each file by its path.
func render() (map[string][]byte, error) {
	files := map[string][]byte{}
	for name, builder := range map[string]*board{fleetUID: fleet(), workloadUID: workload(), rolloutsUID: rollouts()} {
		built, err := builder.Build()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		// Grafana's links to one panel need ids that are the same at each load.
		for i, item := range built.Panels {
			if id := uint32(i + 1); item.Panel != nil {
				item.Panel.Id = &id
			} else {
				item.RowPanel.Id = id
			}
		}
		text, err := json.MarshalIndent(built, "", "  ")
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		files[filepath.Join(folder, name+".json")] = append(text, '\n')
	}
	return files, nil
}
