apiVersion: v2
name: guarded
version: 0.1.0
