apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
# Its port is forwarded to loopback alone.
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
# The guest has no disk, no iptables and no DNS, and could not pull an image again.
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
clusterDNS: [127.0.0.1]
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 16Mi}
runtimeRequestTimeout: 10m
