version: "2"

run:
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nilerr
    - revive
    - unconvert
  settings:
    depguard:
      # Imports run one way. From the bottom:
      #   keys and process, fsm, store, input, output, metrics, clients, handovers,
      #   controller, guards and rollouts, coordinator and commands, cli
      # A rule named for a group keeps those beneath it, and beside it, from importing it.
      rules:
        pure-fsm:
          list-mode: strict
          files: ["${base-path}/fsm/**", "${base-path}/internal/fsm/**", "!$test"]
          # It only decides: no client, no I/O, and nothing of ours but the keys and the cleaning of text.
          allow:
            - bytes
            - cmp
            - context
            - encoding/json
            - errors
            - fmt
            - hash
            - iter
            - maps
            - math
            - reflect
            - regexp
            - slices
            - sort
            - strconv
            - strings
            - sync
            - time
            - unicode
            - github.com/looplab/fsm
            # Types alone, for the judge of load.
            - k8s.io/api
            - k8s.io/apimachinery/pkg/util/sets
            - k8s.io/metrics/pkg/apis
            - k8s.io/utils/ptr
            - github.com/handover-dev/handover/internal/fsm
            - github.com/handover-dev/handover/internal/keys
            - github.com/handover-dev/handover/internal/process/plaintext
        bottom:
          list-mode: lax
          files: ["${base-path}/internal/{keys,process}/**"]
          allow: [github.com/handover-dev/handover/internal/keys, github.com/handover-dev/handover/internal/process]
          deny: [{pkg: github.com/handover-dev/handover/, desc: &upward "imports run one way, in the order that .golangci.yml gives"}]
        store:
          files: ["${base-path}/fsm/**", "${base-path}/internal/fsm/**"]
          deny: [{pkg: github.com/handover-dev/handover/store, desc: *upward}]
        input:
          files: ["${base-path}/{fsm,store}/**", "${base-path}/internal/fsm/**"]
          deny: [{pkg: github.com/handover-dev/handover/internal/input, desc: *upward}]
        output:
          files: ["${base-path}/{fsm,store}/**", "${base-path}/internal/{fsm,input}/**"]
          deny: [{pkg: github.com/handover-dev/handover/internal/output, desc: *upward}]
        metrics:
          files: ["${base-path}/{fsm,store}/**", "${base-path}/internal/{fsm,input,output}/**"]
          deny: [{pkg: github.com/handover-dev/handover/metrics, desc: *upward}, {pkg: github.com/handover-dev/handover/internal/metrics, desc: *upward}]
        clients:
          files: ["${base-path}/{fsm,store,metrics}/**", "${base-path}/internal/{fsm,input,output,metrics}/**"]
          deny: [{pkg: github.com/handover-dev/handover/internal/clients, desc: *upward}]
        handovers:
          # The simulation runs the real driver.
          files: ["${base-path}/{fsm,store,metrics}/**", "${base-path}/internal/{fsm,input,output,metrics,clients}/**", "!${base-path}/internal/fsm/simulation/**"]
          deny: [{pkg: github.com/handover-dev/handover/internal/handovers, desc: *upward}]
        controller:
          files: ["${base-path}/{fsm,store,metrics}/**", "${base-path}/internal/{fsm,input,output,metrics,clients,handovers}/**"]
          deny: [{pkg: github.com/handover-dev/handover/internal/controller, desc: *upward}]
        guards:
          files: ["${base-path}/{fsm,store,metrics}/**", "${base-path}/internal/{fsm,input,output,metrics,clients,handovers,controller,rollouts}/**"]
          deny: [{pkg: github.com/handover-dev/handover/internal/guards, desc: *upward}]
        rollouts:
          files: ["${base-path}/{fsm,store,metrics}/**", "${base-path}/internal/{fsm,input,output,metrics,clients,handovers,controller,guards}/**"]
          deny: [{pkg: github.com/handover-dev/handover/internal/rollouts, desc: *upward}]
        coordinator:
          files: ["${base-path}/{fsm,store,metrics}/**", "${base-path}/internal/{fsm,input,output,metrics,clients,handovers,controller,guards,rollouts,commands}/**"]
          deny: [{pkg: github.com/handover-dev/handover/coordinator, desc: *upward}]
        commands:
          files: ["${base-path}/{fsm,store,metrics,coordinator}/**", "${base-path}/internal/{fsm,input,output,metrics,clients,handovers,controller,guards,rollouts}/**"]
          deny: [{pkg: github.com/handover-dev/handover/internal/commands, desc: *upward}]
        flags:
          files: ["${base-path}/internal/commands/**"]
          deny: [{pkg: github.com/spf13, desc: "flags belong in internal/cli"}]
        cli:
          files: ["${base-path}/{fsm,store,metrics,coordinator}/**", "${base-path}/internal/{fsm,input,output,metrics,clients,handovers,controller,guards,rollouts,commands}/**"]
          deny: [{pkg: github.com/handover-dev/handover/internal/cli$, desc: *upward}]

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
