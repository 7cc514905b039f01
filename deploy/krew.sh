#!/bin/sh
# Prints the krew manifest for archives that will be served under BASE_URL. dist.sh runs it.
# Usage: krew.sh VERSION BASE_URL CHECKSUMS
set -eu
version=$1 base=${2%/} checksums=$3

cat <<END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: handover
spec:
  version: v$version
  shortDescription: Move replicas between twin Deployments
  description: |
    Shows, steers and waits for handovers, which move a workload's replicas from
    one Deployment to its twin without losing capacity or autoscaling.
    It also finds faults between operators and autoscalers, with nothing installed.
  platforms:
END

grep ' kubectl-handover_' "$checksums" | while read -r sum archive; do
	platform=${archive#"kubectl-handover_${version}_"}
	platform=${platform%.tar.gz}
	os=${platform%_*} arch=${platform#*_}
	cat <<END
  - selector:
      matchLabels: {os: $os, arch: "$arch"}
    uri: "$base/$archive"
    sha256: "$sum"
    bin: kubectl-handover$(GOOS=$os GOARCH=$arch go env GOEXE)
END
done
