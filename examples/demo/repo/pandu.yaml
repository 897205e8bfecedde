# run.sh fills in the words between @ signs.
version: 1
branch: main
people:
  alice: {email: alice@example.com, keys: ["@ALICE_KEY@"]}
  bob: {email: bob@example.com, keys: ["@BOB_KEY@"]}
teams:
  platform: [alice, bob]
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
