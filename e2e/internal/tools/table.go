package tools

import "strings"

// Tool is the name of a program.
type Tool string

// The programs that the tests, the demo and the Makefile run.
const (
	Etcd                  Tool = "etcd"
	KubeAPIServer         Tool = "kube-apiserver"
	KubeControllerManager Tool = "kube-controller-manager"
	KubeScheduler         Tool = "kube-scheduler"
	Kubelet               Tool = "kubelet"
	Kubectl               Tool = "kubectl"
	Helm                  Tool = "helm"
	Kustomize             Tool = "kustomize"
	Prometheus            Tool = "prometheus"
	Alertmanager          Tool = "alertmanager"
	GolangciLint          Tool = "golangci-lint"
)

// DefaultKubernetes is the version of Kubernetes unless HANDOVER_KUBERNETES names another.
const DefaultKubernetes = "1.34.3"

// source says where one program comes from.
type source struct {
	conda string // package on conda-forge, if it has one
	// debian is a package, and the program in it, for a tool that conda-forge lacks.
	debian  string
	version string
	// kubernetes marks the programs whose version follows HANDOVER_KUBERNETES.
	kubernetes bool
	// major, if set, must be in the output of "PROGRAM version" for a copy on PATH to be used.
	major   string
	release release
}

// release is a maker's download. Its addresses may hold {version}, {os}, {arch} and {archive}.
type release struct {
	url, checksums string
	version        string // where it differs from conda-forge's
	zipOnMac       bool
	linuxOnly      bool
}

var table = map[Tool]source{
	Etcd: {conda: "etcd", version: "3.4.16", release: release{
		// conda-forge stops at 3.4, for which the makers have no build for Apple silicon.
		version:   "3.5.21",
		url:       "https://github.com/etcd-io/etcd/releases/download/v{version}/etcd-v{version}-{os}-{arch}.{archive}",
		checksums: "https://github.com/etcd-io/etcd/releases/download/v{version}/SHA256SUMS",
		zipOnMac:  true,
	}},
	KubeAPIServer:         kubernetesSource("kubernetes-server", KubeAPIServer),
	KubeControllerManager: kubernetesSource("kubernetes-server", KubeControllerManager),
	KubeScheduler:         kubernetesSource("kubernetes-server", KubeScheduler),
	Kubelet:               kubernetesSource("kubernetes-server", Kubelet),
	Kubectl:               kubernetesSource("kubernetes-client", Kubectl),
	Helm: {conda: "kubernetes-helm", version: "4.2.0", major: `Version:"v4.`, release: release{
		url:       "https://get.helm.sh/helm-v{version}-{os}-{arch}.{archive}",
		checksums: "https://get.helm.sh/helm-v{version}-{os}-{arch}.{archive}.sha256sum",
	}},
	Kustomize: {conda: "kustomize", version: "5.8.1", release: release{
		url:       "https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv{version}/kustomize_v{version}_{os}_{arch}.{archive}",
		checksums: "https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv{version}/checksums.txt",
	}},
	Prometheus: {conda: "prometheus", version: "2.34.0", release: release{
		url:       "https://github.com/prometheus/prometheus/releases/download/v{version}/prometheus-{version}.{os}-{arch}.{archive}",
		checksums: "https://github.com/prometheus/prometheus/releases/download/v{version}/sha256sums.txt",
	}},
	Alertmanager: {debian: "prometheus-alertmanager", version: "0.25.0", release: release{
		url:       "https://github.com/prometheus/alertmanager/releases/download/v{version}/alertmanager-{version}.{os}-{arch}.{archive}",
		checksums: "https://github.com/prometheus/alertmanager/releases/download/v{version}/sha256sums.txt",
	}},
	GolangciLint: {conda: "golangci-lint", version: "2.12.2", major: "version 2.", release: release{
		url:       "https://github.com/golangci/golangci-lint/releases/download/v{version}/golangci-lint-{version}-{os}-{arch}.{archive}",
		checksums: "https://github.com/golangci/golangci-lint/releases/download/v{version}/golangci-lint-{version}-checksums.txt",
	}},
}

func kubernetesSource(conda string, tool Tool) source {
	url := "https://dl.k8s.io/release/v{version}/bin/{os}/{arch}/" + string(tool)
	return source{conda: conda, version: DefaultKubernetes, kubernetes: true, release: release{
		url:       url,
		checksums: url + ".sha256",
		linuxOnly: strings.HasSuffix(conda, "-server"),
	}}
}
