// Package gitops has the scenarios with real GitOps tools: Flux's applier and health check, and Helm.
package gitops
