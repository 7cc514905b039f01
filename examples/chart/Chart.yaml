apiVersion: v2
name: web
description: A sample app with two slots, whose values declare the active one
version: 0.1.0
