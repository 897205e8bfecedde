# run.sh fills in the words between @ signs.
version: 1
branch: main
people:
  dev1: {email: dev1@example.com, keys: ["@DEV1_KEY@"]}
  lead1: {email: lead1@example.com, keys: ["@LEAD1_KEY@"]}
teams:
  platform: [dev1, lead1]
rules: {owner: platform}
environments:
  prod: {production: true}
units:
  - path: infra/*
    kind: tofu
    environment: prod
    owner: platform
approvals:
  # pandu blocks the deletion of a real database by itself. This one is a
  # stand-in that needs no cloud, so the rules say what it is worth.
  - {class: destroy, unit: infra/db, effect: block}
