#!/bin/sh
# Builds dist/: an archive for each platform, the chart, and their checksums. `make dist` runs it.
# With BASE_URL, where the files will be served, it adds a krew manifest and its archives.
set -eu
cd "$(dirname "$0")/.."
: "${PLATFORMS:?}" "${HELM:?}"
chart=deploy/helm/handover

# Helm wants a semantic version, so an untagged commit is a pre-release of the chart's.
if [ -z "${VERSION:-}" ]; then
	VERSION=$(git describe --tags --exact-match --match 'v[0-9]*' --dirty 2>/dev/null) ||
		VERSION=$(sed -n 's/^version: //p' $chart/Chart.yaml)-dev$(git describe --always --exclude '*' --dirty 2>/dev/null | sed 's/^/.g/')
fi
version=${VERSION#v}

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/dist"
# First, since it refuses a bad version at once.
"$HELM" package $chart --version "$version" --app-version "$version" --destination "$stage/dist" >/dev/null

for platform in $PLATFORMS; do
	os=${platform%/*} arch=${platform#*/}
	name=handover_${version}_${os}_$arch
	suffix=$(GOOS=$os GOARCH=$arch go env GOEXE)
	echo "building $name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -o "$stage/$name/handover$suffix" \
		-ldflags "-s -w -X github.com/handover-dev/handover/internal/process/version.stamped=$version" ./cmd/handover
	# A hard link takes no room in the archive, and still works when it is copied alone.
	ln "$stage/$name/handover$suffix" "$stage/$name/kubectl-handover$suffix"
	cp LICENSE README.md deploy/kubectl_complete-handover "$stage/$name/"
	tar -czf "$stage/dist/$name.tar.gz" -C "$stage" "$name"
	if [ -n "${BASE_URL:-}" ]; then
		# krew refuses an archive that has a link in it.
		tar -czf "$stage/dist/kubectl-$name.tar.gz" -C "$stage/$name" "kubectl-handover$suffix" LICENSE
	fi
done

sum=sha256sum
command -v $sum >/dev/null || sum='shasum -a 256'
(cd "$stage/dist" && $sum -- *gz >checksums.txt)
if [ -n "${BASE_URL:-}" ]; then
	deploy/krew.sh "$version" "$BASE_URL" "$stage/dist/checksums.txt" >"$stage/dist/handover.yaml"
fi
rm -rf dist
mv "$stage/dist" dist
ls dist
