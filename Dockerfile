ARG GO_IMAGE=golang:1.26
ARG BASE_IMAGE=scratch

# Go cross-compiles, so neither stage runs under emulation.
FROM --platform=$BUILDPLATFORM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
      -ldflags "-s -w -X github.com/handover-dev/handover/internal/process/version.stamped=$VERSION" \
      -o /out/handover ./cmd/handover \
 && mkdir -p /out/state/handover

FROM ${BASE_IMAGE}
# For a Prometheus that checks reach over HTTPS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /out/state/ /var/lib/
COPY --from=build /out/handover /handover
COPY LICENSE /LICENSE
# A number, since the kubelet cannot verify runAsNonRoot for a name.
USER 65532:65532
ENV XDG_STATE_HOME=/var/lib
EXPOSE 9847
ENTRYPOINT ["/handover"]
CMD ["run"]
