# Judges the plan.json that an earlier job made with `tofu show -json`, and kept as
# an artifact. A plan that needs approval shows as a warning; a blocked one fails.
pandu-review:
  stage: test
  image: golang:1.26
  variables:
    PANDU_VERSION: latest
  before_script:
    - go install "github.com/pandu-ops/pandu/cmd/pandu@$PANDU_VERSION"
  script:
    - pandu review --format markdown plan.json > review.md || true
    - pandu review plan.json
  allow_failure:
    exit_codes: [2]
  artifacts:
    when: always
    expose_as: pandu review
    paths: [review.md]
