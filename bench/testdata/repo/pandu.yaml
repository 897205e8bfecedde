version: 1
branch: main
selfApproval: true
people:
  dev1:
    email: dev1@example.com
    keys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAILABYDEa1x6PkuSrhmD1mMk0ZE5qBYnRYO0p1DLQZvP/"]
teams:
  platform: [dev1]
rules: {owner: platform}
units:
  - path: units/*
    kind: tofu
    owner: platform
    tofu: {engine: opentofu}
